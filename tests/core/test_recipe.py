import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fsteps import (
    FstepsError,
    all_nominal_predictors,
    all_numeric,
    all_numeric_predictors,
    all_outcomes,
    all_predictors,
    recipe,
    step_center,
)
from fsteps.extend import Must, NumericStep
from tests.support import noise, planted, select, table


@pytest.fixture
def houses():
    return pd.DataFrame(
        {
            "id": list("pqrs"),
            "area": [50, 70, 90, 200],
            "price": [1.5, 2.5, 4.5, 9.5],
            "kind": list("abab"),
        }
    )


def test_relief_on_cells_prints_like_r():
    cells = table("modeldata/cells").drop(columns="case")
    prepped = (
        recipe("class ~ .", cells)
        .step_select_relief(all_predictors(), outcome="class", top_p=10)
        .prep()
    )
    assert prepped.bake().shape == (2019, 11)
    assert str(prepped).splitlines()[2:] == [
        "-- Inputs",
        "Number of variables by role",
        "outcome:    1",
        "predictor: 56",
        "",
        "-- Training information",
        "Training data contained 2019 data points and no incomplete rows.",
        "Task: classification.",
        "",
        "-- Operations",
        "1. Relief feature selection (46 excluded)",
    ]


def test_credit_data_bakes_without_its_outcome():
    data = table("modeldata/credit_data")
    prepped = (
        recipe("Status ~ .", data[:3000])
        .step_impute_median(all_numeric_predictors())
        .step_unknown(all_nominal_predictors())
        .step_dummy(all_nominal_predictors())
        .step_normalize(all_numeric_predictors())
        .step_select_relief(all_predictors(), top_p=10)
        .prep()
    )
    baked = prepped.bake(data[3000:].drop(columns="Status"))
    assert baked.shape == (1454, 10)
    assert baked.notna().all(axis=None)
    assert set(baked) == set(prepped.step("select_relief").selected)
    assert f"and {data[:3000].isna().any(axis=1).sum()} incomplete rows" in str(prepped)


def test_recipes_are_immutable_and_ids_predictable(houses):
    first = recipe("price ~ .", houses).step_center("area")
    second = (
        first.add(step_center("area")).step_scale("area", id="mine").update("center_2", skip=True)
    )
    assert first.tidy()["id"].tolist() == ["center"]
    assert second.tidy()[["id", "skip"]].values.tolist() == [
        ["center", False],
        ["center_2", True],
        ["mine", False],
    ]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda rec: rec.step_center(), "say which columns"),
        (lambda rec: rec.step_center(all_predictors), r"call it, as in all_predictors\(\)"),
        (
            lambda rec: rec.step_center("area", id="a").step_scale("area", id="a"),
            "Two steps have the id 'a'",
        ),
        (lambda rec: rec.step_log("area").update("log", bas=2), "Did you mean 'base'"),
        (lambda rec: rec.step_log("area").tidy(2), "no step 2"),
        (lambda rec: rec.step_center("kind").prep(), "'kind' is nominal.*step_dummy"),
        (
            lambda rec: rec.step_rm("area").step_log("area").prep(),
            "removed by the earlier step 'rm'",
        ),
        (lambda rec: rec.step_pca(all_numeric()).prep(), r"\(pca\).*from the outcome 'price'"),
        (lambda rec: rec.step_ratio("area", denom="price").prep(), "from the outcome"),
        (lambda rec: rec.step_impute_knn("area", impute_with="price").prep(), "from the outcome"),
        (lambda rec: rec.step_rename(cost="price").step_poly("cost").prep(), "from the outcome"),
        (lambda rec: rec.step_dummy("kind", skip=True).prep(), r"\(dummy\).*skip=True"),
        (lambda rec: rec.step_rm("area", skip=True).prep(), "skip=True"),
        (lambda rec: rec.step_integer("kind", skip=True).prep(), "skip=True"),
        (lambda rec: rec.step_rename(kind_b="area").step_dummy("kind").prep(), "taken: 'kind_b'"),
        (lambda rec: rec.step_select_relief(top_p=1, outcome="area").prep(), "names a predictor"),
        (lambda rec: rec.prep(rec.source.frame[:0]), "no rows"),
        (lambda rec: rec.prep(rec.source.frame.drop(columns="area")), "lacks 'area'"),
        (lambda rec: rec.prep(np.zeros((2, 2))), "not ndarray"),
        (lambda rec: rec.prep(n_jobs=0), "n_jobs"),
        (lambda rec: recipe().prep(), "no data"),
        (
            lambda rec: recipe(data=rec.source.frame[["area", "area"]]),
            "More than one column is called 'area'",
        ),
    ],
)
def test_mistakes_are_named(houses, action, message):
    with pytest.raises(FstepsError, match=message):
        action(recipe("price ~ .", houses))


def test_other_roles_pass_through_and_are_optional(houses):
    prepped = (
        recipe("price ~ .", houses)
        .update_role("id", role="id")
        .step_dummy(all_nominal_predictors())
        .prep()
    )
    assert prepped.required_columns == ["area", "kind"]
    assert prepped.bake(houses.assign(id=[1, 2, 3, 4]))["id"].tolist() == [1, 2, 3, 4]
    assert list(prepped.bake(houses.drop(columns="id"))) == ["area", "price", "kind_b"]
    assert prepped.summary().values.tolist()[::3] == [
        ["id", "nominal", "id", "original"],
        ["kind_b", "numeric", "predictor", "derived"],
    ]


def test_data_can_wait_until_prep(houses):
    late = (
        recipe(outcome="price").update_role("id", role="id").step_center(all_numeric_predictors())
    )
    assert late.prep(houses).bake()["area"].tolist() == [-52.5, -32.5, -12.5, 97.5]


def test_columns_added_later_do_not_become_predictors(houses):
    assert (
        "leak" not in recipe("price ~ .", houses).prep(houses.assign(leak=houses["price"])).bake()
    )


def test_outcome_steps_are_passed_over_and_undone(houses):
    prepped = (
        recipe("price ~ area", houses)
        .step_log(all_numeric(), base=10)
        .step_normalize(all_outcomes())
        .prep()
    )
    assert list(prepped.bake(houses[["area"]])) == ["area"]
    pd.testing.assert_series_equal(prepped.invert(prepped.bake()["price"]), houses["price"])
    with pytest.raises(FstepsError, match="lacks.*'price'"):
        prepped.bake(houses[["area"]], "area", "price")


def test_bake_computes_only_what_survives():
    calls = []
    data = planted()
    rec = recipe("y ~ .", data).step_mutate(extra=lambda d: calls.append(1) or d.x5, inputs="x5")
    prepped = rec.step_normalize(all_predictors()).step_select_aov(top_p=2).prep()
    calls.clear()
    assert prepped.required_columns == ["x0", "x1"]
    assert_frame_equal(prepped.bake(data.assign(x5="text")), prepped.bake())
    assert list(prepped.bake(data[["x1"]], "x1")) == ["x1"]
    assert not calls


def test_revise_reuses_earlier_steps_and_scores():
    calls = []
    rec = recipe("y ~ .", planted()).step_mutate(z=lambda d: calls.append("z") or d.x0, inputs="x0")
    prepped = rec.step_select_function(lambda x, y: calls.append("s") or x.var(), top_p=2).prep()
    calls.clear()
    assert prepped.revise("select_function", top_p=4).bake().shape[1] == 5
    assert not calls


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b", "c"], "classification"),
        ([0.5, 1.5], "classification"),
        (np.arange(20.0), "classification"),
        (np.arange(25) * 2, "regression"),
        ([0.5, 1.5, 2.5], "regression"),
    ],
)
def test_task_follows_the_values(y, task):
    assert select("relief", noise(100, 2).assign(y=np.resize(y, 100)), top_p=1).task == task


def test_codes_or_counts_need_a_task():
    data = noise(100, 2).assign(y=np.arange(100) % 25)
    with pytest.raises(FstepsError, match="task="):
        select("relief", data, top_p=1)
    assert select("relief", data, top_p=1, task="regression").task == "regression"


def test_progress_shows_only_when_asked_or_watched(capsys):
    rec, seen = recipe("y ~ .", planted()).step_select_ubayfs(top_p=2, n_resamples=4), []
    rec.prep()
    assert capsys.readouterr() == ("", "")
    rec.prep(progress=True)
    assert "select_ubayfs" in capsys.readouterr().err
    rec.prep(progress=lambda *report: seen.append(report))
    assert seen == [("select_ubayfs", done, 4) for done in (1, 2, 3, 4)]


def test_prep_works_in_threads():
    rec = (
        recipe("y ~ .", planted(600))
        .step_select_relief(top_p=4)
        .step_select_forests(top_p=2, trees=30)
    )
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: rec.prep().tidy(2), range(4)):
            assert_frame_equal(found, rec.prep().tidy(2))


def test_import_leaves_heavy_libraries_alone():
    heavy = {"numba", "scipy", "sklearn", "joblib", "matplotlib", "shiny"}
    code = f"import sys, fsteps; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_condition_sees_only_the_values_that_an_argument_takes():
    class Tagged(NumericStep, name="tagged"):
        tag: Annotated[Any, Must("text", lambda value: len(value) > 0)]
        other: Annotated[Any, Must("text", lambda value: len(value) > 0)] = None

    assert Tagged(columns="a", tag="x", other="y").tag == "x"
    with pytest.raises(FstepsError, match="tag must be text"):
        Tagged(columns="a", tag="", other="y")
