import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fsteps as fs
from fsteps import FstepsError, recipe
from tests.support import planted

DATA = planted(150)
X, Y = DATA.drop(columns="y"), DATA["y"]
NORMALIZE = fs.step_normalize(fs.all_numeric_predictors())

CANNOT_APPLY = {
    "check_supervised_y_2d": "To a recipe, a one-column y is an ordinary outcome, and no cause to warn."
}


@parametrize_with_checks(
    [
        recipe().add(NORMALIZE).to_sklearn(),
        recipe(task="classification").add(NORMALIZE).step_select_relief(top_p=2).to_sklearn(),
        recipe().add(NORMALIZE).to_sklearn(LogisticRegression()),
        recipe().add(NORMALIZE).to_sklearn(Ridge()),
    ],
    expected_failed_checks=lambda estimator: CANNOT_APPLY,
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_grid_search_reaches_steps_members_and_their_models():
    members = [fs.step_select_relief(), fs.step_select_vip(LogisticRegression())]
    transformer = recipe().step_select_ubayfs(steps=members, top_p=1, n_resamples=3).to_sklearn()
    grid = {
        "recipetransformer__select_ubayfs__top_p": [1, 2],
        "recipetransformer__select_ubayfs__select_relief__neighbors": [3],
        "recipetransformer__select_ubayfs__select_vip__estimator__tol": [0.01],
    }
    search = GridSearchCV(make_pipeline(transformer, LogisticRegression()), grid, cv=3).fit(X, Y)
    one, two = search.cv_results_["mean_test_score"]
    relief, vip = search.best_estimator_[0].prepped_.step(1).step.steps
    assert two > one + 0.05
    assert (relief.neighbors, vip.estimator.tol, members[1].estimator.tol) == (3, 0.01, 1e-4)
    assert transformer.get_params()["select_ubayfs__top_p"] == 1


def test_arrays_names_and_output_kinds():
    fitted = (
        recipe("y ~ .", DATA).step_select_aov(top_p=2).to_sklearn().fit(X.to_numpy(), Y.to_numpy())
    )
    assert fitted.get_feature_names_out().tolist() == ["x0", "x1"]
    assert_allclose(fitted.transform(X.to_numpy()), X[["x0", "x1"]])
    assert list(clone(fitted).set_output(transform="pandas").fit_transform(X.to_numpy(), Y)) == [
        "x0",
        "x1",
    ]
    assert clone(fitted).set_output(transform="polars").fit(X, Y).transform(X).columns == [
        "x0",
        "x1",
    ]
    assert X.iloc[5, 5].tobytes() not in pickle.dumps(fitted)


def test_y_is_matched_by_position_and_ids_are_optional():
    rec = (
        recipe("y ~ . - x7", DATA.assign(id=1))
        .update_role("id", role="id")
        .step_select_aov(top_p=2)
    )
    assert list(
        rec.to_sklearn().fit_transform(X.drop(columns="x7"), Y.set_axis(Y.index[::-1]))
    ) == ["x0", "x1"]


def test_a_transformer_refuses_to_change_the_outcome():
    with pytest.raises(FstepsError, match=r"'log' changes the outcome.*to_sklearn\(model\)"):
        recipe("y ~ .").step_log("y").to_sklearn()
    with pytest.raises(FstepsError, match="'center' changes the outcome"):
        recipe().step_center(fs.all_numeric()).to_sklearn().fit(X, Y)


def test_a_whole_estimator_handles_outcomes_and_rows():
    price = np.exp(X["x0"])
    rec = (
        recipe("price ~ .")
        .step_log("price")
        .step_filter(lambda d: d.x1 > 0, inputs="x1", skip=False)
    )
    assert_allclose(rec.to_sklearn(LinearRegression()).fit(X, price).predict(X), price)


def test_classes_come_back_sorted_and_by_their_own_labels():
    y = pd.Series(pd.Categorical(np.where(Y, "b", "a"), ["b", "a"]))
    model = (
        recipe()
        .step_downsample()
        .step_integer(fs.all_outcomes())
        .to_sklearn(LogisticRegression())
        .fit(X, y)
    )
    assert model.classes_.tolist() == ["a", "b"]
    assert model.score(X, y) > 0.9
    assert (
        roc_auc_score(y, model.predict_proba(X)[:, 1])
        == roc_auc_score(y, model.decision_function(X))
        > 0.9
    )
