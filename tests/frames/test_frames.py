"""Polars, Arrow and Dask."""

import datetime
import os
import sys
from pathlib import Path

import dask.dataframe as dd
import joblib
import polars as pl
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

import fsteps as fs
from fsteps import FstepsError, recipe
from fsteps.evaluation import folds
from fsteps.selection import voting as voting_module
from tests.contract.examples import mixed
from tests.support import planted


def steps(rec):
    return rec.step_impute_mean("gappy").step_unknown("kind").step_date("when").step_rm("share")


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas], ids=["polars", "arrow"])
def test_the_same_kind_comes_out(convert):
    data = mixed().drop(columns="grade")
    prepped, expected = (
        steps(recipe("y ~ .", convert(data))).prep(),
        steps(recipe("y ~ .", data)).prep().bake(),
    )
    for baked in (prepped.bake(), prepped.bake(convert(data)), prepped.bake(convert(data[:0]))):
        assert type(baked) is type(convert(data))
        assert_frame_equal(
            baked.to_pandas(), expected[: len(baked)], check_dtype=False, check_categorical=False
        )
    assert_frame_equal(prepped.bake(data), expected)


def test_untouched_polars_columns_keep_their_values_and_types():
    data = pl.DataFrame(
        {"id": [2**60 + 1, None, 3], "day": [datetime.date(2020, 1, 1)] * 3, "x": [1, 2, None]}
    )
    baked = recipe(data=data).step_naomit("x").step_center("x").prep().bake()
    assert baked.equals(data[:2].with_columns(x=pl.Series([-0.5, 0.5])))
    with pytest.raises(FstepsError, match="collect"):
        recipe(data=data.lazy())


def test_dask_bakes_lazily_from_only_the_required_columns(tmp_path):
    data, calls = mixed(), []
    dd.from_pandas(data, npartitions=4).to_parquet(tmp_path)
    rec = (
        recipe("y ~ .", data)
        .step_mutate(a=lambda d: calls.append(len(d)) or d.a, inputs="a")
        .step_dummy("kind")
    )
    prepped = rec.step_rm("when", "share", "gappy").prep()
    calls.clear()
    lazy = prepped.bake(dd.read_parquet(tmp_path))
    assert not any(calls)
    reader = next(
        node for node in lazy.expr.simplify().walk() if "ReadParquet" in type(node).__name__
    )
    assert set(reader.columns) == {"a", "kind", "b", "grade", "y"}
    assert_frame_equal(lazy.compute(), prepped.bake(), check_dtype=False)
    with pytest.raises(FstepsError, match="'mutate' would need.*sample="):
        rec.prep(dd.read_parquet(tmp_path))


@pytest.fixture
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gives_identical_results_even_if_a_worker_dies(client, tmp_path, monkeypatch):
    home, sent = os.getpid(), []

    def score(x, y):
        with Path(tmp_path, "calls").open("a") as log:
            print(os.getpid(), file=log)
        if (
            os.getpid() != home
            and len(Path(tmp_path, "calls").read_text().split()) > 30
            and not Path(tmp_path, "died").exists()
        ):
            Path(tmp_path, "died").touch()
            os._exit(1)
        return x.corrwith(y).abs()

    rec = recipe("y ~ .", planted(300, 20))
    voting = rec.step_select_ubayfs(steps=[fs.step_select_function(score)], top_p=5, n_resamples=20)
    folding = rec.step_select_aov(top_p=5)
    expected = voting.prep().step(1).votes, folding.evaluate(LogisticRegression()).folds
    for carrier in (voting_module._Election, folds.Study):
        monkeypatch.setattr(carrier, "__getstate__", lambda self: sent.append(1) or self.__dict__)
    with joblib.parallel_config(backend="dask"):
        assert_frame_equal(voting.prep().step(1).votes, expected[0])
        assert_frame_equal(folding.evaluate(LogisticRegression()).folds, expected[1])
    assert Path(tmp_path, "died").exists()
    assert len(sent) == 2


def test_a_cluster_of_one_thread():
    rec = recipe("y ~ .", planted()).step_select_ubayfs(top_p=2, n_resamples=3)
    options = {
        "n_workers": 1,
        "threads_per_worker": 1,
        "dashboard_address": "127.0.0.1:0",
    }
    with Client(host="127.0.0.1", **options), joblib.parallel_config(backend="dask"):
        votes = rec.prep().step(1).votes
    assert_frame_equal(votes, rec.prep().step(1).votes)


@pytest.mark.parametrize(
    ("module", "extra", "use"),
    [
        (
            "matplotlib",
            "plot",
            lambda: recipe("y ~ .", planted()).step_select_aov(top_p=1).prep().plot(),
        ),
        ("shiny", "dashboard", fs.dashboard),
        ("pyarrow", "polars", lambda: recipe(data=pl.DataFrame({"a": [1]}))),
    ],
)
def test_a_missing_extra_says_what_to_install(module, extra, use, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(FstepsError, match=rf"fsteps\[{extra}\]"):
        use()


def test_polars_enums_keep_their_levels():
    sizes = pl.Series(["lo", "hi"], dtype=pl.Enum(["lo", "mid", "hi"]))
    data = pl.DataFrame({"a": sizes, "b": sizes, "n": [2, 1]})
    baked = recipe(data=data).step_unknown("b").step_as_nominal("n").prep().bake(data)
    assert baked.dtypes == [
        sizes.dtype,
        pl.Enum(["lo", "mid", "hi", "unknown"]),
        pl.Enum(["1", "2"]),
    ]
