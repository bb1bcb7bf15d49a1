"""Rows given as dicts, and values that other libraries hold exactly."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from fsteps import FstepsError, recipe
from tests.contract.examples import mixed

BIG = 2**53


@pytest.fixture(scope="module")
def prepped():
    return recipe("y ~ .", mixed()).step_dummy("kind").step_center("a").step_time("when").prep()


def test_no_rows_and_rows_with_gaps(prepped):
    assert list(prepped.bake([])) == list(prepped.bake().drop(columns="y"))
    row = mixed().iloc[0].to_dict() | {"a": None, "b": None, "kind": None, "when": None}
    assert prepped.bake(row)[["a", "b", "kind_v", "when_hour"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": "1.5"}, "'a' was numeric.*'1.5'"),
        ({"a": [1, 2]}, "A dict is one row.*'a'"),
        ({"when": "31/01/2024"}, "'when'.*'31/01/2024'.*2024-01-31"),
    ],
)
def test_bad_values_are_named(prepped, change, message):
    with pytest.raises(FstepsError, match=message):
        prepped.bake(mixed().iloc[0].to_dict() | change)


def test_a_row_that_lacks_a_key_is_named(prepped):
    rows = mixed()[:2].to_dict("records")
    del rows[1]["a"]
    with pytest.raises(FstepsError, match="Row 2 lacks 'a'"):
        prepped.bake(rows)


def test_dates_as_iso_text():
    data = pd.DataFrame({"t": pd.to_datetime(["2024-07-01 09:00"]).tz_localize("Europe/Oslo")})
    prepped = recipe(data=data).step_time("t", features="hour").prep()
    for times in (["2024-07-01T07:00:00Z", "2024-01-01T03:00-05:00"], ["2024-07-01T09:00:00"]):
        assert set(prepped.bake([{"t": t} for t in times])["t_hour"]) == {9}
    with pytest.raises(FstepsError, match="with and without a zone"):
        prepped.bake(pd.DataFrame({"t": ["2024-07-01T07:00Z", "2024-07-01"]}))


def test_long_numbers_pass_through_unchanged():
    codes, amount = [BIG + 1, BIG + 3, None], Decimal("12345678901234567.89")
    data = pd.DataFrame(
        {"k": pd.Series(codes, dtype=object), "amount": amount, "x": Decimal("0.1")}
    )
    prepped = recipe(data=data).step_integer("k").prep()
    for baked in (prepped.bake(), prepped.bake(data), prepped.bake(data.to_dict("records"))):
        assert_frame_equal(baked, data.assign(k=[1, 2, np.nan], x=0.1))


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt64, pl.Int128])
def test_long_polars_integers_with_a_gap(dtype):
    data = pl.DataFrame({"k": pl.Series([BIG + 1, BIG, None], dtype=dtype)})
    assert recipe(data=data).step_integer("k").prep().bake(data)["k"].to_list() == [2, 1, None]


def test_renaming_keeps_polars_types():
    data = pl.DataFrame({"a": [BIG + 1, None], "b": pl.Series(["u", None], dtype=pl.Categorical)})
    prepped = recipe(data=data).step_rename(b="a", a="b").step_rename(c="a").prep()
    for baked in (prepped.bake(), prepped.bake(data)):
        assert baked.equals(data.rename({"a": "b", "b": "c"}))
        assert baked.dtypes == data.dtypes


def test_an_arrow_tables_named_index_is_a_column():
    frame = pd.DataFrame({"x": [1.0, 3]}, pd.Index([7, 9], name="sample"))
    for index, names in ((frame.index, ["x", "sample"]), (pd.Index([7, 1]), ["x"])):
        table = pa.Table.from_pandas(frame.set_axis(index), preserve_index=True)
        prepped = recipe(data=table).step_center("x").prep()
        assert prepped.bake().column_names == prepped.bake(table).column_names == names


def test_now_is_not_a_date(prepped):
    row = mixed().iloc[0].to_dict() | {"when": "now"}
    with pytest.raises(FstepsError, match="now holds 'now'"):
        prepped.bake(row)
