"""Prep on a Dask frame gives what it gives in memory."""

import itertools
import os
import warnings
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

import fsteps as fs
from fsteps import FstepsError, recipe
from fsteps.cluster import candidates, tasks
from fsteps.extend import NumericStep, Step
from fsteps.runtime import arrays
from fsteps.runtime.errors import FstepsWarning
from tests.contract.examples import BUILT_IN, every, example_data, example_step, mixed
from tests.support import planted

NUMBERS, LEVELS = fs.all_numeric_predictors(), fs.all_nominal_predictors()
ON_DASK = [name for name in BUILT_IN if example_step(name).sight() != "table"]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(tasks, "BATCH_CELLS", 200)
    monkeypatch.setattr(arrays, "CACHED_CELLS", 100)
    with dask.config.set(scheduler="sync"):
        yield


def cut(data, *borders):
    """Partitions that end at `borders`, so that some can be empty."""
    ends = [0, *borders, len(data)]
    parts = [data[a:b] for a, b in itertools.pairwise(ends)]
    return dd.from_map(lambda k: parts[k], range(len(parts)), meta=data[:0])


def as_text(frame):
    """Dask holds text in a dtype of its own."""
    text = [name for name in frame if pd.api.types.is_string_dtype(frame[name].dtype)]
    return frame.astype(dict.fromkeys(text, "string"))


def assert_same(found, expected):
    assert repr(found) == repr(expected)
    assert found.trained.dtypes.keys() == expected.trained.dtypes.keys()
    assert_frame_equal(found.summary(), expected.summary())
    for number in range(1, len(expected.trained.steps) + 1):
        assert_frame_equal(found.tidy(number), expected.tidy(number), rtol=1e-9)
    lazy = found.bake()
    baked = lazy.compute()
    assert list(map(str, lazy.dtypes)) == list(map(str, baked.dtypes))
    assert_frame_equal(as_text(baked), as_text(expected.bake()), rtol=1e-9, check_index_type=False)


def study(n_rows=120):
    random = np.random.default_rng(1)
    data = mixed(n_rows).drop(columns="when")
    return data.assign(
        y=data["y"].mask(random.random(n_rows) < 0.05),
        kind=data["kind"].mask(random.random(n_rows) < 0.1),
        twin=-data["a"],
        flat=1.0,
        site=random.choice(["n", "s", "w"], n_rows),
        who=np.arange(n_rows) // 3,
        w=random.integers(0, 4, n_rows),
        tag=[f"r{row}" for row in range(n_rows)],
    )


def with_roles(rec):
    rec = rec.update_role("tag", role="id").update_role("who", role="group")
    return rec.update_role("w", role="case_weights")


@every(ON_DASK)
def test_each_step_learns_what_it_would_in_memory(name):
    data, rec = example_data(name), recipe("y ~ .")
    if name == "select_cox":
        data, rec = mixed(), recipe("Surv(share, died) ~ .")
        data = data.assign(died=data.pop("y") == "yes")
        rec = rec.step_select_cox("a", "gappy", "kind", top_p=1)
    else:
        rec = rec.add(step := example_step(name))
        data = data[[column for column in data if column == "y" or repr(column) in repr(step)]]
    assert_same(rec.prep(cut(data, 33)), rec.prep(data))


@pytest.mark.parametrize(("method", "classes"), [("aov", 2), ("corr", 0)])
def test_strong_columns_stay_on_the_workers(method, classes, monkeypatch):
    data, in_hand, read = planted(classes=classes), [], candidates._Distant._store

    def noted(*arguments):
        in_hand.append(candidates._IN_HAND.get(None) is not None)
        return read(*arguments)

    monkeypatch.setattr(candidates._Distant, "_store", noted)
    rec = getattr(recipe("y ~ ."), f"step_select_{method}")(top_p=2)
    assert_same(rec.prep(cut(data, 50)), rec.prep(data))
    assert all(in_hand)


def test_the_promised_steps_run_on_dask():
    scores = ["aov", "corr", "roc", "fisher", "xtab", "cox", "infgain", "mrmr", "jmi", "cmim"]
    others = [
        "normalize",
        "impute_mode",
        "other",
        "dummy",
        "indicate_na",
        "zv",
        "nzv",
        "filter_missing",
        "rm",
        "rename",
    ]
    assert {*others, *(f"select_{name}" for name in scores)} <= set(ON_DASK)


@pytest.mark.parametrize(
    "selection",
    [
        fs.step_select_aov(NUMBERS, given="site", max_fdr=0.2),
        fs.step_select_roc(NUMBERS, per_class=True, top_p=1),
        fs.step_select_infgain(type="gainratio", threshold=0.5),
        fs.step_select_mrmr(given="site", top_p=4),
    ],
    ids=lambda step: step.name,
)
def test_roles_and_given_columns(selection):
    data = study()
    rec = with_roles(recipe("y ~ .")).step_unknown("kind").step_dummy("kind").add(selection)
    assert_same(rec.prep(cut(data, 50)), rec.prep(data))


def test_steps_learn_from_the_rows_that_earlier_ones_leave():
    data = study()
    rec = (
        recipe("y ~ . - tag - who - w - flat")
        .step_filter("b > 8")
        .step_naomit()
        .step_log("b", skip=True)
        .step_upsample()
        .step_rename(z="a")
        .step_center("z", "b")
        .step_select_aov(NUMBERS, top_p=2)
    )
    assert_same(rec.prep(cut(data, 0, 1)), rec.prep(data))


@pytest.mark.parametrize("n_parts", [1, 5])
def test_types_and_levels_come_from_all_the_rows(n_parts):
    data = pd.DataFrame(
        {
            "late": list("zzyyxxwwzw"),
            "text": pd.Series([None, None, *"abababab"], dtype=object),
            "boxed": pd.Series([None, None, *range(8)], dtype=object),
            "lists": [[1]] * 10,
            "declared": pd.Categorical(list("hhhhhlllll"), list("lmh"), ordered=True),
        }
    )
    rec = recipe("lists ~ .").step_impute_mean(NUMBERS).step_impute_mode("text").step_dummy(LEVELS)
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(data, npartitions=n_parts).astype({"late": "category"})
    assert not frame["late"].cat.known
    assert_same(rec.prep(frame), rec.prep(data.astype({"late": "category"})))


def test_a_recipe_made_with_a_dask_frame_can_be_revised_and_saved(tmp_path):
    data = study()
    made = [with_roles(recipe("y ~ .", frame)) for frame in (cut(data, 40), data)]
    assert_frame_equal(made[0].summary(), made[1].summary())
    found, expected = (rec.step_scale("a").step_select_mrmr(top_p=2).prep() for rec in made)
    assert_same(found.revise(2, top_p=3), expected.revise(2, top_p=3))
    found.save(tmp_path / "recipe.zip")
    loaded = fs.load(tmp_path / "recipe.zip")  # Beside pandas 2, Dask has its own dtype for text.
    assert_frame_equal(loaded.bake(data), expected.bake(data), check_dtype=False)
    with pytest.raises(FstepsError, match="'select_mrmr' would need the whole"):
        found.revise(2, measure="fcq")
    with pytest.raises(FstepsError, match="rows in memory"):
        made[0].evaluate(LogisticRegression())


def test_other_steps_are_refused_by_name_before_any_work():
    class Novelty(Step, name="dask_novelty"):
        pass

    class CrossFitted(NumericStep, name="dask_cross_fitted"):
        def training_output(self, fitted, table, context):
            return table

    frame = dd.from_map(lambda _: 1 / 0, [0], meta=mixed()[:0])
    rec = recipe("y ~ .", frame).step_center("a")
    with pytest.raises(FstepsError, match="Steps 'pca', 'dask_novelty' would need.*sample="):
        rec.step_pca("a", "b").add(Novelty(columns="a")).prep()
    with pytest.raises(FstepsError, match="'dask_cross_fitted' would need.*even with sample="):
        rec.add(CrossFitted(columns="a")).prep(sample=10)


def test_only_the_steps_that_need_it_learn_from_the_sample():
    data, sizes = mixed(), []

    def score(x, y):
        sizes.append(len(x))
        return x.std()

    rec = recipe("y ~ .").step_scale("a").step_pca("a", "b", "share", num_comp=2).step_center("PC1")
    rec = rec.step_select_function("PC1", "PC2", function=score, top_p=1)
    found = rec.prep(cut(data, 7, 7), sample=30)
    assert_same(found, rec.prep(data, sample=30))
    assert sizes == [30, 30]
    assert found.tidy(1)["value"][0] == pytest.approx(data["a"].std())
    assert found.bake(None, "PC1").compute()["PC1"].mean() == pytest.approx(0, abs=1e-12)
    assert_same(rec.prep(cut(data, 7), sample=1000), rec.prep(data))


@pytest.mark.parametrize(
    "step",
    [
        fs.step_log("zero"),
        fs.step_ratio("a", denom="zero"),
        fs.step_select_aov("a", "wild", top_p=1),
        fs.step_select_aov("a", "kind", top_p=1),
        fs.step_filter("a < 0"),
        fs.step_boxcox("zero"),
    ],
    ids=repr,
)
def test_errors_and_warnings_are_those_of_memory(step):
    data = mixed().assign(zero=np.arange(80)[::-1], wild=[*range(79), np.inf])
    said = []
    for frame in (data, cut(data, 40)):
        with warnings.catch_warnings(), pytest.raises((FstepsError, FstepsWarning)) as raised:
            warnings.simplefilter("error", FstepsWarning)
            recipe("y ~ .").add(step).prep(frame)
        said.append(str(raised.value))
    assert said[0] == said[1]


def test_a_frame_without_rows_or_whose_rows_move_is_refused():
    rec, random = recipe("y ~ .").step_select_aov("a", top_p=1), np.random.default_rng(0)
    with pytest.raises(FstepsError, match="no rows"):
        rec.prep(cut(mixed()[:0], 0))
    moving = cut(mixed()).map_partitions(
        lambda part: part.sample(frac=1, random_state=random, ignore_index=True), meta=mixed()[:0]
    )
    with pytest.raises(FstepsError, match="persist"):
        rec.prep(moving)
    assert rec.prep(moving.persist()).step(1).selected == ["a"]


def test_a_shuffled_frame_is_computed_once():
    data = mixed()
    frame = dd.from_pandas(data, npartitions=3).set_index("b")
    rec = recipe("y ~ .").step_select_aov(NUMBERS, top_p=1)
    assert_frame_equal(rec.prep(frame).tidy(1), rec.prep(data.set_index("b")).tidy(1))


def test_worker_processes_read_parquet_and_one_may_die(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "BATCH_CELLS", 800)
    data, home, died = study().drop(columns=["grade", "share"]), os.getpid(), Path(tmp_path, "died")
    dd.from_pandas(data, npartitions=2).to_parquet(tmp_path / "data")

    class Fatal(NumericStep, name="dask_fatal", case_weights="needless"):
        def learn(self, x):
            if os.getpid() != home and not died.exists():
                died.touch()
                os._exit(1)
            return {"most": np.nanmax(x, axis=0)}

        def transform(self, x, learned):
            return x / learned["most"]

    rec = with_roles(recipe("y ~ .")).step_unknown("kind").step_dummy(LEVELS)
    rec = rec.add(Fatal(columns=NUMBERS)).step_select_aov(top_p=6).step_select_mrmr(top_p=3)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        found = rec.prep(dd.read_parquet(tmp_path / "data"))
    assert died.exists()
    assert_same(found, rec.prep(data))
