import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingRegressor, HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import fsteps as fs
from fsteps import FstepsError, FstepsWarning, recipe
from tests.support import planted

DATA = planted(150)
X, Y = DATA.drop(columns="y"), DATA["y"]
NORMALIZE = fs.step_normalize(fs.all_numeric_predictors())

CANNOT_APPLY = {
    "check_supervised_y_2d": "To a recipe, a one-column y is an ordinary outcome, and no cause to warn.",
    "check_sample_weight_equivalence_on_dense_data": "Weights are relative, and no counts of rows.",
    "check_sample_weight_equivalence_on_sparse_data": "Likewise.",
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


def test_one_against_one_decisions_follow_the_sorted_classes():
    y = pd.Categorical(np.array(list("abcde"))[planted(150, classes=5)["y"]], list("daecb"))
    model = SVC(decision_function_shape="ovo", tol=1e-8)
    expected = clone(model).fit(X, y).decision_function(X)
    for rec in (recipe(), recipe().step_integer(fs.all_outcomes())):
        assert_allclose(rec.to_sklearn(model).fit(X, y).decision_function(X), expected, atol=1e-5)


@pytest.mark.parametrize(
    "model", [RandomForestClassifier(3, random_state=0), OneVsRestClassifier(LogisticRegression())]
)
def test_multilabel_probabilities(model):
    y = (X[["x0", "x1", "x2"]] > 0).astype(int).to_numpy()
    ours, theirs = recipe().to_sklearn(model).fit(X, y), clone(model).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert_allclose(ours.classes_, theirs.classes_)


def test_the_model_settles_the_task():
    counts = np.arange(150) % 25
    for model, task in ((Ridge(), "regression"), (LogisticRegression(), "classification")):
        fitted = recipe().step_select_mrmr(top_p=1).to_sklearn(model).fit(X, counts)
        assert fitted.prepped_.step(1).task == task


def test_without_predictors_a_model_answers_as_the_baseline():
    fitted = recipe().step_rm(fs.all_predictors()).to_sklearn(LogisticRegression()).fit(X, X.x0 > 1)
    share = (X.x0 > 1).mean()
    assert_allclose(fitted.predict_proba(X)[:, 1], share)
    assert_allclose(fitted.decision_function(X), np.log(share / (1 - share)))


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (Ridge(30), ["sample_weight"]),
        (GridSearchCV(Ridge(), {"alpha": [30]}), ["sample_weight"]),
        (
            make_pipeline("passthrough", StandardScaler(), Ridge(30)),
            ["standardscaler__sample_weight", "ridge__sample_weight"],
        ),
    ],
)
def test_weights_reach_the_model_with_a_mean_of_one(model, names):
    weights, y = pd.Series(np.arange(150.0) % 4 * 10), X["x0"] ** 3
    some = weights > 0
    relative = dict.fromkeys(names, weights[some] / weights[some].mean())
    expected = clone(model).fit(X[some], y[some], **relative).predict(X)
    by_role = recipe().update_role("w", role="case_weights").to_sklearn(model)
    assert_allclose(by_role.fit(X.assign(w=weights), y).predict(X), expected)
    assert (
        by_role.score(X.assign(w=weights), y) == by_role.score(X, y, weights) != by_role.score(X, y)
    )
    plain = recipe().to_sklearn(model)
    assert_allclose(plain.fit(X, y, sample_weight=weights[::-1]).predict(X), expected)
    by_position = weights.set_axis(weights.index[::-1])
    assert_allclose(plain.fit(X.to_numpy(), y, by_position).predict(X.to_numpy()), expected)


def test_weights_are_routed_where_the_user_routes_them():
    weights, y = np.resize([0.5, 1.5], 150), X["x0"] ** 3
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(Ridge(30).set_fit_request(sample_weight=True))
        found = recipe().to_sklearn(model).fit(X, y, weights).predict(X)
    assert_allclose(found, Ridge(30).fit(X, y, weights).predict(X))


def test_a_model_without_weights_refuses_by_name():
    model = recipe().to_sklearn(make_pipeline(StandardScaler(), KNeighborsRegressor()))
    model.fit(X, Y, sample_weight=np.full(150, 3))
    with pytest.raises(FstepsError, match="KNeighborsRegressor cannot use case weights"):
        model.fit(X, Y, sample_weight=np.arange(150))


def test_a_models_own_folds_part_neither_groups_nor_copies():
    groups, y = np.arange(150) // 5, X["x0"] > 1
    splits = recipe().to_sklearn(make_pipeline(RidgeCV())).fit(X, Y, groups=groups).model_[0].cv
    assert [len({*groups[a]} & {*groups[b]}) for a, b in splits] == [0] * 5
    for cv in (3, KFold(3, shuffle=True)):
        search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=cv)
        fitted = recipe().step_upsample().to_sklearn(search).fit(X, y)
        origins = fitted.prepped_.bake().index
        assert [len({*origins[a]} & {*origins[b]}) for a, b in fitted.model_.cv] == [0] * 3
        assert sum(len(test) for _, test in fitted.model_.cv) == len(origins) > 150
    with pytest.raises(FstepsError, match="cv of RidgeCV.*both sides"):
        recipe().to_sklearn(RidgeCV(cv=KFold(4))).fit(X, Y, groups=groups)
    with pytest.raises(FstepsError, match="estimator__cv of BaggingRegressor"):
        recipe().to_sklearn(BaggingRegressor(RidgeCV())).fit(X, Y, groups=groups)


def test_untouched_nominal_columns_have_their_training_categories():
    x = X.assign(k=np.resize(list("cab"), 150))
    fitted = recipe().to_sklearn().fit(x)
    assert fitted.transform(x[:1])["k"].cat.categories.tolist() == list("abc")
    assert fitted.transform(pl.from_pandas(x[:1]))["k"].dtype == pl.Enum(list("abc"))
    assert fitted.fit_transform(pl.from_pandas(x))["k"].dtype == pl.Enum(list("abc"))
    with pytest.warns(FstepsWarning, match="'z'"):
        assert fitted.transform(x[:1].assign(k="z"))["k"].isna().all()


def test_free_text_stays_text():
    x = pd.DataFrame({"note": [f"visit {i} {'good' if y else 'bad'}" for i, y in enumerate(Y)]})
    model = make_pipeline(
        make_column_transformer((CountVectorizer(), "note")), LogisticRegression()
    )
    new = pd.DataFrame({"note": ["so good", "so bad"]})
    assert recipe().to_sklearn(model).fit(x, Y).predict(new).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("column", "advice"),
    [
        (pd.date_range("2020", periods=150), "'left' holds dates.*step_date"),
        (np.resize(list("ab"), 150), "'left' is not numeric; step_dummy"),
        ([f"no. {i}" for i in range(150)], "'left' holds ids or free text"),
    ],
)
def test_a_rejected_column_gets_advice(column, advice):
    with pytest.raises(FstepsError, match=advice):
        recipe().to_sklearn(Ridge()).fit(X.assign(left=column), Y)


def test_validation_rows_are_baked_as_training_rows_are():
    price, model = np.exp(X["x0"]), HistGradientBoostingRegressor(max_iter=3, early_stopping=True)
    rec = recipe("price ~ .").step_log("price", skip=True).step_rm("x7")
    ours = rec.to_sklearn(model).fit(X[:99], price[:99], X_val=X[99:], y_val=price[99:])
    x, y = X.drop(columns="x7"), X["x0"]
    model.fit(x[:99], y[:99], X_val=x[99:], y_val=y[99:])
    assert_allclose(ours.model_.validation_score_, model.validation_score_)


@pytest.mark.parametrize(
    "copied", [lambda m: pickle.loads(pickle.dumps(m)), copy.copy, copy.deepcopy]
)
def test_a_fitted_adapter_pickles_with_its_functions(copied):
    rec = recipe().step_select_function(lambda x, y: x.corrwith(y).abs(), top_p=2)
    fitted = rec.to_sklearn(Ridge()).fit(X, Y)
    assert_allclose(copied(fitted).predict(X), fitted.predict(X))
    assert_allclose(copied(fitted).fit(X, Y).predict(X), fitted.predict(X))
