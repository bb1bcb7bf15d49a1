"""The format: its fixtures, its tables of records, users' classes, and exactness."""

import dataclasses
import datetime as dt
import io
import json
import os
import zipfile
from collections import defaultdict, namedtuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dateutil import tz
from hypothesis import example, given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fsteps as fs
from fsteps import FstepsError, recipe
from fsteps.adapter.predictors import TrainedCategories
from fsteps.core.declaring import is_built_in
from fsteps.core.step import STEPS
from fsteps.extend import Fitted, NumericStep
from fsteps.saving import archive, document, version_1
from fsteps.saving.records import FITTED, RECORDS
from tests.contract.examples import example_recipe
from tests.saving import later, stored
from tests.saving.test_saving import assert_same_views, edited
from tests.support import ROOT, planted

FIXTURES = {n: zipfile.ZipFile(ROOT / "tests" / "saving" / f"version-{n}.zip") for n in (1, 2)}
DATA = planted(30, 3)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "recipe.fsteps"


def entries(version):
    return [name[:-7] for name in FIXTURES[version].namelist() if name.endswith(".fsteps")]


def opened(version, entry, path):
    path.write_bytes(FIXTURES[version].read(f"{entry}.fsteps"))
    return fs.load(path)


def again(prepped, path):
    prepped.save(path)
    return fs.load(path)


@pytest.mark.parametrize("entry", entries(2))
def test_version_2_files_keep_opening(entry, path):
    loaded, (folder, name) = opened(2, entry, path), entry.split("/")
    if folder == "whole":
        found = stored.visible(loaded, name)
    else:
        found = later.visible_step(loaded, FIXTURES[2].read(f"{entry}.new"))
    assert_same_views(found, json.loads(FIXTURES[2].read(f"{entry}.json")))


def tags_in(version):
    def tags(value):
        if isinstance(value, dict):
            ((tag, contents),) = value.items()
            yield tag
            if tag in document.NODE_TAGS:
                yield tag, contents[0]
                contents = list(contents[1].values())
            yield from tags(contents)
        for item in value if isinstance(value, list) else ():
            yield from tags(item)

    files = (io.BytesIO(FIXTURES[version].read(f"{entry}.fsteps")) for entry in entries(version))
    return set(tags([json.loads(zipfile.ZipFile(f).read("recipe.json"))["recipe"] for f in files]))


def test_each_fixture_holds_every_tag():
    first = {
        *version_1.readers([]),
        *(("fitted", name) for name in version_1.FITTED_NAMES),
        *(("step", name) for name in version_1.STEP_NAMES - {"mutate"}),
    }
    second = {
        *document.readers([]),
        *document.NODE_TAGS,
        *(("record", name) for name in RECORDS),
        *(("fitted", name) for name in FITTED),
        *(("step", name) for name in STEPS.keys() - {"transformer"}),
    }
    assert (first - tags_in(1), second - tags_in(2)) == (set(), set())


def test_every_fitted_class_and_field_is_laid_out():
    def family(cls):
        return {cls}.union(*map(family, filter(is_built_in, cls.__subclasses__())))

    assert {layout.cls for layout in FITTED.values()} == family(Fitted) - {TrainedCategories}
    for layout in FITTED.values():
        kept = [f for f in dataclasses.fields(layout.cls) if not f.metadata.get("transient")]
        assert set(layout.fields.values()) == {field.name for field in kept}


@pytest.mark.parametrize("name", stored.recipes())
def test_a_version_1_file_can_be_saved_again(name, path):
    found = stored.visible(again(opened(1, f"whole/{name}", path), path), name)
    assert_same_views(found, json.loads(FIXTURES[1].read(f"whole/{name}.json")))


def test_version_1_steps_are_not_robust(path, monkeypatch):
    class Later(STEPS["select_relief"]):
        robust: bool = True
        novelty: int = 7

    monkeypatch.setitem(STEPS, "select_relief", Later)
    alone = opened(1, "select_relief", path).step(1).step
    member = opened(1, "whole/knowledge", path).step(1).step.members[1]
    assert [(step.robust, step.novelty) for step in (alone, member)] == [(False, 7)] * 2


def test_a_later_release_may_take_a_users_name(path, monkeypatch):
    monkeypatch.setitem(STEPS, "winsorize", STEPS["center"])
    for version in FIXTURES:
        assert type(opened(version, "whole/own", path).step(1).step).__name__ == "Winsorize"


def own_step(module, factor, name):
    namespace = {"__module__": module, "transform": lambda self, x, learned: x * factor}
    return type("Own", (NumericStep,), namespace, name=name)(columns="x0")


def test_a_file_is_never_loaded_into_the_wrong_step(path):
    class Shifted(STEPS["center"]):
        def transform(self, x, learned):
            return x + 1

    steps = [own_step("one", 2, "center"), own_step("two", 3, "center"), Shifted(columns="x0")]
    for step in [*steps, fs.step_center("x0")]:
        prepped = recipe(data=DATA).add(step).prep()
        assert_frame_equal(again(prepped, path).bake(DATA), prepped.bake())
    recipe(data=DATA).add(steps[0]).prep().save(path)
    good = path.read_bytes()
    path.write_bytes(edited(good, lambda text: text.replace('"one"', '"moved"')))
    with pytest.raises(FstepsError, match="'one', 'two' each define"):
        fs.load(path)
    path.write_bytes(edited(good, lambda text: text.replace('["center"', '["scale"')))
    with pytest.raises(FstepsError, match="your own step or class 'scale'.*which was one"):
        fs.load(path)


def test_a_users_fitted_class_may_have_one_of_our_names(path):
    class FittedNumeric(FITTED["numeric"].cls):
        extra: int

    class Doubling(NumericStep, name="doubling"):
        def prep(self, table, columns, context):
            return FittedNumeric(step=self, columns=[], learned={}, extra=2)

    loaded = again(recipe(data=DATA).add(Doubling(columns="x0")).step_center("x0").prep(), path)
    assert [type(loaded.step(n)) for n in (1, 2)] == [FittedNumeric, FITTED["numeric"].cls]
    assert loaded.step(1).extra == 2


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("center", '"columns": ["a", "b", "share"]', '"columns": ["a", "b"]'),
        ("center", '"<f8", [3]', '"<f8", [1]'),
        ("center", '"kinds": ["numeric", ', '"kinds": ['),
        ("select_aov", '"columns": ["a", "b", "share"]', '"columns": ["a", "b"]'),
        ("select_ubayfs", '"names": ["a", "b", "share"]', '"names": ["a", "b"]'),
    ],
)
def test_shapes_are_checked(name, old, new, path):
    example_recipe(name).prep().save(path)
    path.write_bytes(edited(path.read_bytes(), lambda text: text.replace(old, new)))
    with pytest.raises(FstepsError, match="damaged.*(disagree|shape)"):
        fs.load(path)


UNITS = st.sampled_from(["s", "ms", "us", "ns"])
OFFSETS = st.integers(-23 * 60, 23 * 60).map(lambda minutes: dt.timedelta(minutes=minutes))
ZONES = st.one_of(
    st.sampled_from(["Europe/Oslo", "CET", "UTC", "Australia/Lord_Howe"]).map(ZoneInfo),
    st.builds(dt.timezone, OFFSETS),
    st.builds(dt.timezone, OFFSETS, st.sampled_from(["CET", "PDT", "UTC", "Europe/Oslo"])),
)
MOMENTS = st.datetimes(dt.datetime(1950, 1, 1), dt.datetime(2030, 1, 1))
STAMPS = st.builds(lambda at, unit: pd.Timestamp(at).as_unit(unit), MOMENTS, UNITS)
SPANS = st.timedeltas(dt.timedelta(-999), dt.timedelta(999))
HASHABLE = [
    *(st.text(), st.integers(), st.floats(allow_nan=False), st.booleans(), st.binary(), st.dates()),
    *(st.uuids(), st.times(), st.decimals(-99, 99, places=3), STAMPS, SPANS),
    st.builds(lambda at, zone: at.replace(tzinfo=zone), MOMENTS, ZONES),
    st.builds(lambda at, zone: at.tz_localize("UTC").tz_convert(zone), STAMPS, ZONES),
    st.builds(lambda span, unit: pd.Timedelta(span).as_unit(unit), SPANS, UNITS),
    st.builds(pd.Period, st.dates(dt.date(1900, 1, 1)), st.sampled_from(["D", "2M", "Q-NOV", "W"])),
    st.builds(pd.Interval, st.integers(-9, 0), st.integers(1, 9)),
    st.tuples(st.integers(), st.text(max_size=2)),
]  # fmt: skip
DTYPES = st.one_of(
    st.sampled_from(["int8", "uint64", "float16", "float32", "bool", "Int16", "Float32", "boolean"]),
    st.sampled_from(["string", "string[python]", "str", "object", "category", "timedelta64[s]"]),
    st.builds(pd.SparseDtype, st.sampled_from([float, int, "float32"]), st.sampled_from([0, 1])),
    st.sampled_from([pd.SparseDtype(bool), pd.SparseDtype(float)]),
    st.builds(pd.DatetimeTZDtype, UNITS, ZONES),
    st.sampled_from([pa.int8(), pa.float32(), pa.bool_(), pa.timestamp("s", "+02:00")]).map(pd.ArrowDtype),
)  # fmt: skip


def kept(values, path):
    return again(recipe(data=DATA).add(later.Remember(values=values)).prep(), path).step(1).values


def described(value):
    return type(value), repr(value), getattr(value, "unit", None), getattr(value, "tzinfo", None)


@given(st.lists(st.one_of(*HASHABLE, ZONES), max_size=8))
@example(later.ODD_VALUES)
def test_values_come_back_exactly(path, values):
    assert list(map(described, kept(values, path))) == list(map(described, values))


@given(st.data(), DTYPES, st.one_of(HASHABLE), st.booleans())
def test_odd_dtypes_levels_and_labels_bake_as_before(path, data, dtype, label, ordered):
    levels = data.draw(
        st.lists(data.draw(st.sampled_from(HASHABLE)), min_size=2, max_size=2, unique=True)
    )
    categories = pd.CategoricalDtype(pd.Index(levels, tupleize_cols=False), ordered)
    columns = [pd.Series([0, 1]).astype(dtype), pd.Categorical.from_codes([1, 0], dtype=categories)]
    frame = pd.DataFrame(dict(enumerate([*columns, [0.5, 2]])))
    frame.columns = pd.Index(["typed", "coded", label], dtype=object, tupleize_cols=False)
    prepped = recipe(data=frame).step_integer("coded").step_time(fs.all_datetime()).prep()
    loaded = again(prepped, path)
    assert loaded.trained.dtypes == prepped.trained.dtypes
    assert_frame_equal(loaded.bake(frame), prepped.bake(frame), check_exact=True)


@pytest.mark.parametrize("zone", [later.PDT, tz.tzoffset("CET", 3600), tz.gettz("Europe/Oslo")])
def test_zones_keep_their_hours(zone, path):
    if isinstance(zone, tz.tzfile):
        pytest.importorskip("pandas", "3", "pandas 2 cannot read the zones of a recent dateutil")
    data = pd.DataFrame({"t": [dt.datetime(2024, month, 1, 9, tzinfo=zone) for month in (1, 7)]})
    loaded = again(recipe(data=data).step_time("t").prep(), path)
    assert loaded.bake(data)["t_hour"].tolist() == [9, 9]


@pytest.mark.parametrize(
    "value",
    [namedtuple("Pair", "a b")(1, 2), defaultdict(int), np.ma.array([1]), {1}, pd.Series([1]), 1j],
)
def test_what_would_not_come_back_is_refused(value, tmp_path):
    with pytest.raises(FstepsError, match="cannot hold"):
        kept([value], tmp_path / "file")
    assert not list(tmp_path.iterdir())


def test_a_file_too_large_to_load_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setitem(archive._MOST_BYTES, "arrays/", 100)
    with pytest.raises(FstepsError, match="Cannot save.*limit"):
        example_recipe("center").prep().save(tmp_path / "file")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes and links")
def test_saving_again_keeps_the_mode_and_follows_a_link(tmp_path):
    (target := tmp_path / "file").touch()
    target.chmod(0o640)
    (link := tmp_path / "link").symlink_to("file")
    example_recipe("center").prep().save(link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)
    assert fs.load(target).step(1).id == "center"
