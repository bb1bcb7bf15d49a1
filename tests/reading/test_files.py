"""An ordinary file gives the clean file's result, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fsteps import FstepsError, read_table

CLEAN = pd.DataFrame(
    {
        "sample": list("pqrs"),
        "größe": [1.5, 2.25, np.nan, 1000.5],
        "n": [1.0, 2, 3, 4],
        "kind": ["None", "é", "None", None],
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
EUROPEAN = CLEAN.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")


@pytest.fixture
def read(tmp_path):
    def read(contents, **options):
        (path := tmp_path / "data.CSV").write_bytes(
            contents if isinstance(contents, bytes) else contents.encode()
        )
        return read_table(path, **options)

    return read


@pytest.mark.parametrize(
    "contents",
    [
        CSV,
        "\ufeff" + CSV,
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\n\n,,,\n"),
        ",,,\n" + CSV,
        CSV.replace("\n", ",\n"),
        CSV.replace(",", " , "),
        CSV.replace(",,", ",NA,"),
    ],
)
def test_harmless_differences(read, contents):
    assert_frame_equal(read(contents), CLEAN)


@pytest.mark.parametrize(
    ("contents", "message", "options"),
    [
        (CSV.replace(",", ";"), "semicolons", {"separator": ";"}),
        (CSV.replace(",", "\t"), "tabs", {"separator": "\t"}),
        (EUROPEAN, "separator", {"separator": ";", "decimal": ","}),
        (CLEAN.to_csv(index=False, decimal=","), "'1,5'.*decimal mark", {"decimal": ","}),
        (CSV.encode("cp1252"), "encoding", {"encoding": "cp1252"}),
        (CSV.encode("utf-16"), "encoding", {"encoding": "utf-16"}),
        ("Study 7\n\n" + CSV, "header row", {"header_row": 3}),
        ("Study 7,,,\n" + CSV, "header row", {"header_row": 2}),
        (CSV.replace(",,", ",?,"), r"'\?'.*missing marks", {"missing": ["?"]}),
    ],
)
def test_a_message_leads_to_the_setting_that_reads_it(read, contents, message, options):
    with pytest.raises(FstepsError, match=message):
        read(contents)
    assert_frame_equal(read(contents, **options), CLEAN)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "empty"),
        (CSV.replace("1000.5", '"1,000.5"'), "'1,000.5'"),
        (CSV.replace(",n,", ",kind,"), "more than one feature is called 'kind'"),
        (CSV + CSV, "repeated"),
        (CSV + "Total,1004.25,10,\n", "summary"),
        (CSV + "Measured in May\n", "note"),
        ("1.5,2\n2.5,3\n", "only numbers"),
    ],
)
def test_what_no_setting_can_mend(read, contents, message):
    with pytest.raises(FstepsError, match=message):
        read(contents)


def test_features_in_rows_excel_and_parquet(read, tmp_path):
    assert_frame_equal(read(CLEAN.T.to_csv(header=False), features_in_rows=True), CLEAN)
    CLEAN.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    CLEAN.set_index("sample").to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert_frame_equal(read_table(tmp_path / name), CLEAN)
