"""An ordinary file gives the clean file's result, or a message that names the cause."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fsteps import FstepsError, FstepsWarning, read_table

pytestmark = pytest.mark.filterwarnings("error::fsteps.FstepsWarning")

CLEAN = pd.DataFrame(
    {
        "sample": list("pqrs"),
        "größe": [1.5, 2.25, np.nan, 1000.5],
        "n": [1.0, 2, 3, 4],
        "kind": ["None", "é", "None", np.nan],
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
        CSV.replace("\n", "\r"),
        CSV.replace("\n", ",\n", 1),
        CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", "|"),
        EUROPEAN,
        CLEAN.to_csv(index=False, decimal=","),
    ],
)
def test_harmless_differences(read, contents):
    assert_frame_equal(read(contents), CLEAN)


@pytest.mark.parametrize(
    ("contents", "message", "options"),
    [
        (CSV.encode("cp1252"), "encoding", {"encoding": "cp1252"}),
        (CSV.encode("utf-16"), "encoding", {"encoding": "utf-16"}),
        ("Study 7\n\n" + CSV, "header row", {"header_row": 3}),
        ("Study 7,,,\n" + CSV, "header row", {"header_row": 2}),
        ("Study 7, May\n" + EUROPEAN, "header row", {"header_row": 2}),
        (CSV.replace(",", "::"), "separator", {"separator": "::"}),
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
        (CSV.replace(",n,", ",kind,"), "more than one feature is called 'kind'"),
        (CSV + "Measured in May\n", "line 6 .*note"),
        (CSV.replace("2.25,", ""), "line 3 has 3 cells"),
        (CSV.replace("1000.5", "1,000.5"), "line 5 has 5 cells"),
        (CSV[:-8], "line 5 has 2 cells"),
        (CSV.replace("é", '"é'), "quotation mark on line 3"),
        (CSV.replace("é", '"é') + CSV * 2000, "quotation mark on line 3"),
    ],
    ids=lambda text: text[-30:],
)
def test_what_no_setting_can_mend(read, contents, message):
    with pytest.raises(FstepsError, match=message):
        read(contents)


def test_features_in_rows_excel_and_parquet(read, tmp_path):
    assert_frame_equal(read(CLEAN.T.to_csv(header=False), features_in_rows=True), CLEAN)
    CLEAN.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    CLEAN.set_index("sample").to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert_frame_equal(
            read_table(tmp_path / name).fillna({"kind": "-"}), CLEAN.fillna({"kind": "-"})
        )


@pytest.mark.parametrize(
    "values",
    [
        ["24.10.2023", "03.01.2024", "17.02.2024"],
        ["arm", "control", "arm"],
        ["<40", ">60", "<40"],
        ["1.1.1", "1.1.2", "2.1.1"],
        ["250.0", "401.9", "V58.6"],
        ["1", "2", "X"],
        ["0012", "12", "013"],
        ["9007199254740993", "9007199254740992", "1"],
        ["average", "good", "average"],
    ],
)
def test_text_stays_as_written(read, values):
    table = read("arm,x\n" + "".join(f"{value},{i}\n" for i, value in enumerate(values)))
    assert table.to_dict("list") == {"arm": values, "x": [0, 1, 2]}


@pytest.mark.parametrize("odd", ["?", "<0.1", "#DIV/0!", "not done", "1,000.5", "2,5", "12%"])
def test_numbers_with_an_exception_are_text_and_warn(read, odd):
    contents = CSV.replace(",,", f',"{odd}",')
    with pytest.warns(FstepsWarning) as caught:
        assert read(contents)["größe"].tolist() == ["1.5", "2.25", odd, "1000.5"]
    assert f"'größe' looks like numbers, but holds {odd!r}" in str(caught[0].message)
    assert_frame_equal(read(contents, missing=[odd]), CLEAN)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (CSV + CSV, "holds 'größe'"),
        (CSV + "Total,1004.25,10,\n", "summary"),
        ("1.5,2\n2.5,3\n", "header row looks like data"),
        ("p,1.5,a\nq,2.5,a\nr,3.5,a\n", "header row looks like data"),
        ('a,b\n1.5,"1,234"\n2.5,"5,678"\n', "holds '1,234'"),
        ("gene,a,b,c,d,e\ng1" + ",1" * 5 + "\ng2" + ",2" * 5 + "\ny" + ",ill" * 5, "in_rows=True"),
    ],
)
def test_what_opens_with_a_warning(read, contents, message):
    with pytest.warns(FstepsWarning, match=message):
        read(contents)


@pytest.mark.parametrize(
    ("contents", "decimal"), [("a;b\n1.234;1\n5.678;2\n", "."), ("a\tb\n1,234\t1\n5,678\t2\n", ",")]
)
def test_decimals_or_thousands(read, contents, decimal):
    with pytest.raises(FstepsError, match="decimals or thousands"):
        read(contents)
    assert read(contents, decimal=decimal)["a"].tolist() == [1.234, 5.678]


def test_the_usual_mark_is_trusted(read):
    assert read("a,b\n1.234,1\n")["a"][0] == read("a;b\n1,234;1\n")["a"][0] == 1.234
    assert read("a;b\n1.234;1\n", separator=";")["a"][0] == 1.234


def test_two_decimal_marks_are_refused(read):
    with pytest.raises(FstepsError, match="'a' holds '1.5', but column 'b' holds '2,5'"):
        read("a;b\n1.5;2,5\n")


def test_a_numeric_missing_mark_matches_by_value(read):
    assert_frame_equal(read(EUROPEAN.replace(";;", ";-999,00;"), missing=["-999"]), CLEAN)


def test_a_patient_with_no_values(read):
    assert read(CSV + "t,,,\n")["sample"].tolist() == list("pqrst")


def test_other_separators_inside_a_very_long_header(read):
    names = [f"kingdom;phylum;class;order;species{j}" for j in range(600)]
    assert list(read(",".join(names) + "\n" + ",".join("1" * 600))) == names


def test_row_names_without_a_header_cell(read):
    assert read("a\tb\np\t1\t2\n").to_dict("list") == {"row name": ["p"], "a": [1], "b": [2]}


def test_numbered_samples_are_text(read):
    table = read("gene,1,2\nTP53,0.5,0.7\n", features_in_rows=True)
    assert table.to_dict("list") == {"gene": ["1", "2"], "TP53": [0.5, 0.7]}


def test_a_workbook_that_libreoffice_saved_in_german():
    path = Path(__file__).with_name("german.xlsx")
    with pytest.raises(FstepsError, match=r"Check the sheet.*2 \(Daten\)"):
        read_table(path)
    with pytest.raises(FstepsError, match="no sheet 3"):
        read_table(path, sheet=3)
    expected = {
        "Nr": ["0012", "0013", "0120"],
        "Besuch": ["2023-10-24", "2024-01-03", "2024-02-17"],
        "Dosis": [1.5, 1234.25, 0.75],
        "Anteil": [0.125, 0.5, 0.25],
        "Quote": [0.5, np.nan, 1.5],
        "getippt": [1.5, 2.5, 0.25],
        "Arm": ["Prüfung", "Kontrolle", "Prüfung"],
    }
    assert_frame_equal(read_table(path, sheet=2), pd.DataFrame(expected))


def test_a_hidden_sheet_is_read_only_by_its_number(tmp_path):
    book = openpyxl.Workbook()
    for sheet, name in ((book.active, "old"), (book.create_sheet(), "new")):
        sheet.append([name, "x"])
        sheet.append([1, 2])
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    book.save(path := tmp_path / "a.xlsx")
    assert [read_table(path, sheet=sheet).columns[0] for sheet in (None, 1)] == ["new", "old"]


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods", "a.parquet"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    (tmp_path / name).write_text(CSV, "utf-8")
    with pytest.raises(FstepsError, match=f"^Cannot read {name}: it is not a"):
        read_table(tmp_path / name)
