import io
import json
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fsteps
from fsteps import FstepsError, recipe
from tests.contract.examples import BUILT_IN, example_data, example_recipe, mixed
from tests.saving import stored
from tests.support import ROOT

SAVABLE = [name for name in BUILT_IN if name not in ("mutate", "transformer")]
# A file for every step, as format version 1 wrote them, and what they baked. Never regenerate it.
VERSION_1 = zipfile.Path(ROOT / "tests" / "saving" / "version-1.zip")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "recipe.fsteps"


@pytest.fixture(scope="module")
def good(path):
    rec = recipe("y ~ . - when", mixed()).step_dummy("kind").step_center("a")
    rec.step_select_ubayfs(
        top_p=2, n_resamples=2, constraints=[fsteps.must_link("a", "b")]
    ).prep().save(path)
    return path.read_bytes()


def edited(good, edit):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(good)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            new.writestr(
                name, edit(old.read(name).decode()) if name == "recipe.json" else old.read(name)
            )
    return result.getvalue()


@pytest.mark.parametrize(
    "name", [entry.stem for entry in VERSION_1.iterdir() if entry.suffix == ".fsteps"]
)
def test_version_1_files_keep_opening(name, path):
    path.write_bytes((VERSION_1 / f"{name}.fsteps").read_bytes())
    loaded = fsteps.load(path)
    new = pd.read_json(io.StringIO((VERSION_1 / "new.json").read_text()), orient="table")
    for suffix, found in (("bake", loaded.bake(new)), ("tidy", loaded.tidy(1))):
        expected = io.StringIO((VERSION_1 / f"{name}.{suffix}.csv").read_text())
        assert_frame_equal(pd.read_csv(io.StringIO(found.to_csv())), pd.read_csv(expected))


@pytest.mark.parametrize("name", stored.recipes())
def test_whole_version_1_recipes_keep_opening(name, path):
    path.write_bytes((VERSION_1 / "whole" / f"{name}.fsteps").read_bytes())
    found = stored.visible(fsteps.load(path), name)
    assert_same_views(found, json.loads((VERSION_1 / "whole" / f"{name}.json").read_text()))


def assert_same_views(found, views):
    for view, expected in views.items():
        if view.endswith(".csv"):
            assert_frame_equal(*(pd.read_csv(io.StringIO(t)) for t in (found[view], expected)))
        else:
            assert found[view] == expected


def test_every_step_round_trips_through_a_new_process(tmp_path):
    expected = {}
    for name in SAVABLE:
        prepped = example_recipe(name).prep()
        prepped.save(tmp_path / name)
        expected[name] = prepped.bake(example_data(name, seed=1)).to_csv()
    code = f"""
import json, pathlib, fsteps
from tests.contract.examples import example_data
files = pathlib.Path({str(tmp_path)!r}).iterdir()
print(json.dumps({{f.name: fsteps.load(f).bake(example_data(f.name, seed=1)).to_csv() for f in files}}))
"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT)) == expected


def test_unusual_levels_labels_and_zones_round_trip(path):
    when = pd.date_range("2020-03-28", periods=4, tz="Europe/Oslo")
    data = pd.DataFrame(
        {0: pd.cut([1, 2, 3, 4], 2), 1.5: when, "d": pd.Categorical(when), "m": [1, "a", True, 2.5]}
    )
    prepped = (
        recipe(data=data).step_time(1.5).step_dummy(0, "d", "m", keep_original_cols=True).prep()
    )
    prepped.save(path)
    assert_frame_equal(fsteps.load(path).bake(data), prepped.bake(), check_freq=False)


def test_ids_are_not_saved(path):
    data = mixed().assign(id=pd.Categorical([f"patient{i}" for i in range(80)]))
    recipe("y ~ .", data).update_role("id", role="id").step_center("a").prep().save(path)
    assert "patient" not in zipfile.Path(path, "recipe.json").read_text()


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (target := tmp_path / "file").write_text("old")
    monkeypatch.setattr(np, "save", lambda *args, **kwargs: open(tmp_path / "no" / "space"))  # noqa: SIM115
    with pytest.raises(FstepsError, match="Cannot save"):
        example_recipe("center").prep().save(target)
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: good[:-40], "truncated"),
        (lambda good: b"a,b\n1,2", "not written by"),
        (lambda good: edited(good, lambda text: "[]"), "not written by"),
        (
            lambda good: edited(good, lambda text: text.replace('"version": 2', '"version": 3')),
            "newer.*Upgrade",
        ),
        (
            lambda good: edited(good, lambda text: text.replace('["center",', '["os.system",')),
            "'os.system'.*not registered",
        ),
    ],
)
def test_bad_files_are_explained(good, path, spoil, message):
    path.write_bytes(spoil(good))
    with pytest.raises(FstepsError, match=message):
        fsteps.load(path)


@given(st.floats(0, 1, exclude_max=True), st.binary(min_size=1, max_size=4))
def test_damaged_bytes_are_refused_or_harmless(good, path, where, junk):
    path.write_bytes(good)
    expected, at = fsteps.load(path).bake(mixed()), int(where * len(good))
    path.write_bytes(good[:at] + junk + good[at + len(junk) :])
    with suppress(FstepsError):
        assert_frame_equal(fsteps.load(path).bake(mixed()), expected)


@given(
    st.data(), st.sampled_from([None, -1, 10**9, "x", [], {}, {"array": 0}, {"step": ["rm", {}]}])
)
def test_any_edit_of_the_document_loads_or_gets_our_error(good, path, data, junk):
    def edit(text):
        holder = document = json.loads(text)
        key = "recipe"
        for _ in range(data.draw(st.integers(0, 14))):
            if isinstance(holder[key], list | dict) and holder[key]:
                holder = holder[key]
                key = data.draw(
                    st.sampled_from(
                        list(holder if isinstance(holder, dict) else range(len(holder)))
                    )
                )
        holder[key] = junk
        return json.dumps(document)

    path.write_bytes(edited(good, edit))
    with suppress(FstepsError):
        assert "Operations" in str(fsteps.load(path))
