"""However pandas stores a frame, and however wide it is, a recipe reads the same from it."""

import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fsteps import FstepsError, all_numeric_predictors, recipe
from fsteps.core.blocks import Categoricals
from fsteps.core.columns import Nominal
from tests.support import noise, planted, scores

LAYOUTS = {
    "a block per column": lambda data: pd.concat([data[name] for name in data], axis=1),
    "by rows": lambda data: pd.DataFrame(
        np.ascontiguousarray(data), columns=data.columns, copy=False
    ),
    "every other column": lambda data: data.iloc[:, np.arange(data.shape[1]).repeat(2)].iloc[
        :, ::2
    ],
    "two blocks, mixed": lambda data: pd.concat([data.iloc[:, ::2], data.iloc[:, 1::2]], axis=1)[
        data.columns
    ],
    "reversed twice": lambda data: data.iloc[::-1, ::-1].copy().iloc[::-1, ::-1],
    "from a file": lambda data: pd.read_csv(io.StringIO(data.to_csv(index=False)), dtype=float),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_tall", [False, True])
def test_layouts(monkeypatch, layout, is_tall):
    monkeypatch.setattr("fsteps.core.pandas_io._TALL", 0 if is_tall else np.inf)
    data = planted(90, 20).astype(float).round(3)
    data.iloc[5, 3], data["x07"] = np.nan, 2.5
    rec = recipe("y ~ . - x01").step_select_mrmr(top_p=9).step_center(all_numeric_predictors())
    expected, stored = rec.prep(data), LAYOUTS[layout](data)
    prepped = rec.prep(stored)
    assert_frame_equal(prepped.tidy(1), expected.tidy(1))
    assert_frame_equal(prepped.bake(stored), expected.bake(data))
    assert repr(prepped) == repr(expected)
    stored.iloc[:, :] = 0.0
    assert_frame_equal(prepped.revise(1, top_p=15).bake(), expected.revise(1, top_p=15).bake())


def test_a_later_step_still_meets_the_gaps_and_infinities_of_an_earlier_one():
    rec = recipe("y ~ .", planted())
    with pytest.raises(FstepsError, match="missing values: 'x0'"):
        rec.step_mutate(x0="where(x0 > 1, None, x0)").step_select_swlda(top_p=1).prep()
    infinite = rec.step_mutate(x0=lambda d: d.x0.mask(d.x0 > 1, np.inf), inputs="x0")
    with pytest.raises(FstepsError, match="'x0'"):
        infinite.step_select_mrmr(top_p=1).prep()


@pytest.mark.parametrize("dtype", [float, "float32", "int8"])
def test_one_row_in_any_place_makes_a_column_vary(dtype):
    data = pd.DataFrame(np.eye(12, 13, dtype=dtype)).add_prefix("x").assign(y=np.arange(12) % 2)
    assert scores("mrmr", data, "note").eq("constant").tolist() == [False] * 12 + [True]


def test_names_in_a_wide_frame():
    data = noise(20, 700).rename(columns={"x001": 7, "x002": "7"}).assign(y=np.arange(20) % 2)
    wanted = ["x699", 7, "7", *data.columns[100:160]]
    assert recipe("y ~ .", data).step_center(*wanted).prep().step(1).columns == wanted
    with pytest.raises(FstepsError, match="no column 'x700'"):
        recipe("y ~ .", data).step_center("x700").prep()
    with pytest.raises(FstepsError, match="More than one column is called 'x005'"):
        recipe("y ~ .", data.rename(columns={"x600": "x005"}))


def test_many_categoricals_are_read_as_each_would_be():
    rows = np.arange(400)
    columns = [
        pd.Categorical(rows % 2),
        pd.Categorical(rows % 2 == 0),
        pd.Categorical(rows % 2, [1, 0]),
        pd.Categorical(rows % 2, [0, 1, 2]),
        pd.Categorical(rows // 399),
        pd.Categorical(np.where(rows % 3, "a", None), ["a", "b"]),
        pd.Categorical(rows % 63, range(64)),
        pd.Categorical(rows % 70),
        pd.Categorical(rows % 200),
    ]
    together = Categoricals(columns).coded(np.arange(len(columns))).observed()
    for slot, column in enumerate(columns):
        found, alone = together.column(slot), Nominal.of(column).observed()
        assert (repr(found.levels), found.codes.tolist()) == (
            repr(alone.levels),
            alone.codes.tolist(),
        )


def test_revise_sees_gaps_put_into_a_shared_array():
    values = np.asfortranarray(planted(2000, 39), dtype=float)
    rec = recipe(data=pd.DataFrame(values, copy=False), outcome=39).step_select_mrmr(top_p=3)
    prepped = rec.prep()
    values[::3, :39] = np.nan
    assert_frame_equal(prepped.revise(1, bins=4).tidy(1), rec.update(1, bins=4).prep().tidy(1))


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="It is only a float64 here.")
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_number_too_large_for_float64_is_infinite():
    data = pd.DataFrame({"x": np.array(["1e400", "1"], np.longdouble)})
    with pytest.raises(FstepsError, match="infinite values in 'x'"):
        recipe(data=data).step_center("x").prep()


def test_a_column_called_none_is_not_taken_for_another():
    data = pd.DataFrame(np.eye(4), columns=pd.Index(["a", None, "c", "y"], dtype=object))
    baked = recipe("y ~ .", data).step_rm("c").prep().bake(data.iloc[:, [3, 2, 1, 0]])
    assert baked.to_numpy().tolist() == data.iloc[:, [0, 1, 3]].to_numpy().tolist()
