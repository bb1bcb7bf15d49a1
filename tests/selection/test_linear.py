"""Linear models, against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge

from fsteps import FstepsWarning, recipe
from fsteps.scoring.linear import coefficients as linear
from tests.support import noise, planted, scores, select


def standard(data):
    x = data.drop(columns="y")
    return (x - x.mean()) / x.std()


def test_models_match_scikit_learn():
    numbers, classes = planted(classes=0), planted()
    x, ols = standard(numbers), LinearRegression()
    assert_allclose(scores("linear", numbers), np.abs(ols.fit(x, numbers["y"]).coef_))
    assert_allclose(
        scores("linear", numbers, penalty=0.1, mixture=1),
        np.abs(Lasso(0.1, tol=1e-9).fit(x, numbers["y"]).coef_),
        atol=1e-6,
    )
    assert_allclose(
        scores("linear", classes),
        np.abs(LogisticRegression(tol=1e-9).fit(x, classes["y"]).coef_[0]),
        atol=1e-5,
    )


def weighted_scores(method, data, weights, **params):
    rec = recipe("y ~ .", data.assign(w=weights)).update_role("w", role="case_weights")
    rec = getattr(rec, f"step_select_{method}")(drop=False, **params)
    return rec.prep().tidy(1).set_index("variable")["score"].sort_index()


@pytest.mark.parametrize(
    ("classes", "params", "model"),
    [
        (0, {}, LinearRegression()),
        (0, {"penalty": 0.1}, Ridge(12)),
        (0, {"penalty": 0.1, "mixture": 0.4}, ElasticNet(0.1, l1_ratio=0.4, tol=1e-10)),
        (3, {}, LogisticRegression(tol=1e-10, max_iter=999)),
        (
            3,
            {"mixture": 0.5},
            LogisticRegression(
                l1_ratio=0.5, solver="saga", tol=1e-9, max_iter=9999, random_state=0
            ),
        ),
    ],
)
def test_weighted_models_match_scikit_learn(classes, params, model):
    data, weights = planted(classes=classes), np.resize([0.25, 1, 1.75], 120)
    x = data.drop(columns="y")
    model.fit(x / np.sqrt(np.cov(x.T, aweights=weights).diagonal()), data["y"], weights)
    expected = np.abs(np.atleast_2d(model.coef_)).mean(axis=0)
    assert_allclose(weighted_scores("linear", data, 7 * weights, **params), expected, atol=1e-5)


def test_weighted_car_scores_match_the_plain_formula():
    data, weights = planted(60, 5, classes=0), np.resize([1, 2, 5], 60) / 160
    centred = (data - np.average(data, axis=0, weights=weights)).to_numpy()
    z = centred / np.sqrt(weights @ centred**2)
    r, apart = (z.T * weights) @ z, ~np.eye(6, dtype=bool)
    variances = ((z.T**2 * weights) @ z**2 - r**2) / (1 / (weights @ weights) - 1)
    r[apart] *= 1 - variances[apart].sum() / (r[apart] ** 2).sum()
    sizes, axes = np.linalg.eigh(r[:5, :5])
    expected = np.abs(axes / np.sqrt(sizes) @ axes.T @ r[:5, 5])
    assert_allclose(weighted_scores("carscore", data, weights), expected)


@pytest.mark.parametrize("classes", [0, 2])
def test_given_columns_are_in_the_model_unpenalised(classes):
    data = planted(classes=classes).assign(age=lambda d: d["x0"] + noise(120, 1, 7)["x0"])
    left, age = data.copy(), data[["age"]]
    left.iloc[:, :8] -= LinearRegression().fit(age, data.iloc[:, :8]).predict(age)
    # A column's penalty vanishes as its scale grows.
    x = standard(left) * ([1] * 8 + [1e4])
    model = LogisticRegression(C=1 / 12, solver="newton-cholesky", tol=1e-12)
    expected = np.ravel((model if classes else Ridge(12)).fit(x, data["y"]).coef_)[:8]
    found = select("linear", data, given="age", penalty=0.1, drop=False).scores
    assert_allclose(found.sort_values("variable")["score"], np.abs(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("method", "classes"),
    [("lasso", 0), ("lasso", 2), ("linear", 0), ("linear", 2), ("carscore", 0), ("swlda", 2)],
)
def test_a_site_is_adjusted_for(method, classes):
    data, site = planted(300, 12, classes=0), np.arange(300) % 3
    data.iloc[:, 2:12] += 3 * site[:, None]
    y, age = data["y"] + 1.5 * site, np.exp(2 * noise(300, 1, 7)["x0"])
    data = data.assign(
        y=y > y.median() if classes else y, site=site.astype(str), age=age, same=12 * age + site
    )
    data["nearly"] = age.round(2)
    fitted = select(method, data, given=["site", "age"], top_p=2)
    assert set(fitted.selected) == {"x00", "x01"}
    last = fitted.scores.iloc[-1]
    assert (last["variable"], last["note"]) == ("same", "adds nothing to the given columns")
    assert np.isnan(last["score"])


def test_a_model_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(linear, "_MOST_ITERATIONS", 2)
    with pytest.warns(FstepsWarning, match="did not converge"):
        select("linear", planted(), top_p=2)
