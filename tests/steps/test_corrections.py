"""Residuals, counts per million and log ratios."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import gmean
from sklearn.linear_model import LinearRegression

from fsteps import FstepsError, FstepsWarning, all_numeric_predictors, recipe
from tests.support import noise, study


def batches():
    data = noise(90, 4).assign(site=np.resize(["a", "b", "c", "c"], 90), y=np.arange(90) % 2)
    data["age"] = 1e4 + 10 * data.pop("x3")
    data["x0"] += 3 * (data["site"] == "b") + data["age"] / 5
    return data.assign(x1=data["x1"].mask(data.index % 7 == 0))


@pytest.mark.parametrize("weights", [1, np.resize([1, 5, 2], 90)])
def test_residuals_are_those_of_least_squares(weights):
    data = batches().assign(w=weights)
    rec = study(data[:60]).step_residualize(all_numeric_predictors(), on=["site", "age"])
    baked, design = rec.prep().bake(data), pd.get_dummies(data[["site", "age"]], drop_first=True)
    for name in ("x0", "x1"):
        rows = data[:60].dropna(subset=name)
        model = LinearRegression().fit(design.loc[rows.index], rows[name], rows["w"])
        assert_allclose(baked[name], data[name] - model.predict(design), atol=1e-8)
    assert_allclose(baked["age"], data["age"])


def test_an_unseen_or_missing_batch_is_left_uncorrected():
    data = batches()
    prepped = recipe("y ~ .", data).step_residualize("x0", on="site").prep()
    with pytest.warns(FstepsWarning, match="'site' has missing.*not seen in training, 'd'"):
        baked = prepped.bake(data[:2].assign(site=["d", None]))
    assert_allclose(baked["x0"], data["x0"][:2] - data["x0"].mean())


def test_an_explained_column_becomes_exactly_0():
    data = batches().assign(x2=lambda d: d["age"] / 7 + 0.1 * (d["site"] == "a"))
    baked = recipe("y ~ .", data).step_residualize("x2", on=["site", "age"]).prep().bake()
    assert not baked["x2"].any()


def test_bake_needs_the_batch_whatever_its_role_and_no_removed_column():
    data = batches()
    rec = recipe("y ~ .", data).update_role("site", role="batch")
    prepped = rec.step_residualize(all_numeric_predictors(), on="site").step_rm("x1", "age").prep()
    assert prepped.required_columns == ["x0", "x2", "site"]
    with pytest.raises(FstepsError, match="lacks.*'site'"):
        prepped.bake(data.drop(columns="site"))


@pytest.mark.parametrize(
    ("on", "message"),
    [("outcome", "does not have the outcome"), ("x1", "missing values in 'x1'"), ([], "no column")],
)
def test_unusable_covariates(on, message):
    with pytest.raises(FstepsError, match=message):
        recipe("y ~ .", batches()).step_rename(outcome="y").step_residualize("x0", on=on).prep()


COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(2, (20, 6)), columns=list("abcdef"))


def test_counts_per_million():
    data = COUNTS.mask(np.eye(20, 6, dtype=bool)).mul(COUNTS.index != 9, axis=0)
    expected, rec = data.div(data.sum(axis=1).clip(1), axis=0) * 1e6, recipe(data=data)
    assert_allclose(rec.step_cpm(list(data), log=False).prep().bake(), expected)
    assert_allclose(rec.step_cpm(list(data)).prep().bake(), np.log2(expected + 1))


def test_centred_log_ratio():
    data = COUNTS.mask(np.eye(20, 6, dtype=bool))
    expected = np.log((data + 0.5).div(gmean(data + 0.5, axis=1, nan_policy="omit"), axis=0))
    assert_allclose(recipe(data=data).step_clr(list(data)).prep().bake(), expected, atol=1e-12)


def test_values_without_a_result():
    with pytest.raises(FstepsError, match="Give an offset"):
        recipe(data=COUNTS).step_clr(list(COUNTS), offset=0).prep()
    prepped = recipe(data=COUNTS).step_cpm(list(COUNTS)).prep()
    with pytest.warns(FstepsWarning, match="'a'.*negative"):
        baked = prepped.bake(COUNTS.assign(a=-1))
    assert baked.columns[baked.isna().any()].tolist() == ["a"]
