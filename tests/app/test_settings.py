import json
from pathlib import Path

import pandas as pd
import pytest

from fsteps import FstepsError
from fsteps.app.roles import Columns
from fsteps.app.settings import Voting, from_json
from fsteps.reading.tables import Opened

OLD = Path(__file__).with_name("settings-0.1.0.json").read_bytes()


def test_settings_of_version_0_1_0_load_whole():
    loaded = from_json(OLD)
    saved, again = json.loads(OLD), json.loads(loaded.to_json())
    for section in ("reading", "voting", "knowledge"):
        assert {name: again[section][name] for name in saved[section]} == saved[section]
    assert from_json(loaded.to_json().encode()) == loaded
    assert list(map(repr, loaded.knowledge.arguments()["constraints"])) == [
        "must_link('g2', 'g3')",
        "cannot_link('g1', block('rest'), rho=0.5)",
        "must_include('größe')",
        "linear_constraint({'g1': 1, 'g4': 1, block('panel'): 1}, 2)",
        "decorrelate(0.8, rho=0.1)",
        "max_blocks(1)",
    ]


@pytest.mark.parametrize(
    "contents",
    [b"", b"[]", b"{}", b"\xff\x00\xfe", OLD[:-9], OLD.replace(b'"size": 4', b'"size": null')],
    ids=len,
)
def test_other_files_are_refused_in_plain_words(contents):
    with pytest.raises(FstepsError, match=r"^This is not a settings file"):
        from_json(contents)


def test_newer_settings_are_refused():
    with pytest.raises(FstepsError, match="newer version"):
        from_json(OLD.replace(b'"version": 1', b'"version": 99'))


def test_saved_ids_are_not_added_to_by_guesses():
    frame = pd.DataFrame({"sample": "s", "year": range(1990, 2020), "state": ["a", "b"] * 15})
    columns = Columns(Opened(frame))
    assert columns.resolved(Voting()).ids == ("year",)
    assert columns.resolved(from_json(OLD).voting).ids == ("sample",)
