"""Whole-number case weights against repeated rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.decomposition import FastICA

from fsteps import all_predictors, recipe
from fsteps.core.step import STEPS
from tests.steps.shortcuts import prepped, removed


def study():
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        random.gamma(2, size=(200, 3)) @ [[1, 1, 0], [0, 2, 1], [1, 0, 3]], columns=[*"abc"]
    )
    return data.assign(
        y=data.a + random.normal(size=200), w=random.integers(3, size=200) * (1 + 4 * (data.a > 5))
    )


def repeated(data):
    return data.loc[data.index.repeat(data["w"])].drop(columns="w")


def both_ways(step, *columns, new=None, **params):
    new = study()[[*"abc"]] if new is None else new
    return [
        prepped(data, step, *columns, **params).bake(new) for data in (study(), repeated(study()))
    ]


def test_only_hsic_lasso_refuses_weights():
    assert [name for name, cls in STEPS.items() if cls.case_weights == "refused"] == [
        "select_hsic_lasso"
    ]


@pytest.mark.parametrize("step", ["center", "boxcox", "yeojohnson", "pca"])
def test_results_equal_those_of_repeated_rows(step):
    assert_frame_equal(*both_ways(step), atol=1e-5)


@pytest.mark.parametrize("step", ["impute_mean", "impute_linear"])
def test_guesses_equal_those_of_repeated_rows(step):
    assert_frame_equal(*both_ways(step, new=study()[[*"bc"]].assign(a=np.nan)))


@pytest.mark.parametrize("step", ["normalize", "poly", "pls", "ica"])
def test_results_are_proportional_to_those_of_repeated_rows(step):
    ours, theirs = both_ways(step)
    r = np.abs(np.corrcoef(ours.T, theirs.T)[: ours.shape[1], ours.shape[1] :])
    assert_allclose(r.max(axis=1), 1, atol=1e-3 if step == "ica" else 1e-9)


@pytest.mark.parametrize(
    ("step", "params"), [("percentile", {}), ("ns", {"deg_free": 3}), ("bs", {"deg_free": 5})]
)
def test_quantiles_are_near_those_of_repeated_rows(step, params):
    assert_frame_equal(*both_ways(step, **params), atol=0.03)


def test_shares_are_weighted():
    data = pd.DataFrame({"k": [*"a" * 20, *"b" * 19, None], "w": [1] * 20 + [50] * 19 + [500]})
    assert prepped(data, "impute_mode").bake()["k"].iloc[-1] == "b"
    assert prepped(data, "other").tidy(1)["retained"].tolist() == ["b"]
    for step in ("nzv", "filter_missing"):
        assert (removed(data, step), removed(data[["k"]], step)) == (["k"], [])


def test_corr_is_weighted():
    data = study()[["a", "b", "w"]]
    r = repeated(data).corr().iloc[0, 1]
    assert [len(removed(data, "corr", threshold=r + nudge)) for nudge in (-1e-9, 1e-9)] == [1, 0]


def test_knn_takes_a_weighted_mean():
    data = pd.DataFrame({"z": [1, 2, 3, 9, 2], "x": [10, None, 20, 90, 1000], "w": [1, 1, 3, 1, 0]})
    assert prepped(data, "impute_knn", "x", neighbors=2).bake()["x"][1] == pytest.approx(17.5)


def test_unweighted_ica_matches_scikit_learn():
    x = study()[[*"abc"]]
    white = np.linalg.svd(x - x.mean(), full_matrices=False).U * np.sqrt(200)
    expected = FastICA(whiten=False, random_state=0).fit_transform(white)
    assert_allclose(prepped(x, "ica").bake().abs(), np.abs(expected), atol=1e-8)


@pytest.mark.parametrize("step", ["upsample", "downsample"])
def test_resampling_leaves_rows_of_weight_0(step):
    data = study().assign(y=lambda d: d.y > 6)
    rows = prepped(data, step, "y").bake()
    assert rows[rows.w == 0].equals(data[data.w == 0])
    assert rows[rows.w > 0].equals(prepped(data[data.w > 0], step, "y").bake())


def test_survival():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(400, 3)), columns=["risk", "leaves", "noise"])
    dies, leaves = (random.exponential(np.exp(-data[name])) for name in ("risk", "leaves"))
    data = data.assign(time=np.minimum(dies, leaves / 3), died=dies < leaves / 3)
    rec = recipe("Surv(time, died) ~ .", data)
    for balanced in (rec.step_upsample(), rec.step_downsample()):
        assert balanced.prep().bake()["died"].mean() == 0.5
    component = rec.step_pls(all_predictors(), num_comp=1).prep().bake()["PLS1"]
    assert component.corr(data["risk"]) > 0.95
