"""Selection by a user's own model or function."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context, get_config
from sklearn.feature_selection import RFE, f_classif
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from fsteps import FstepsError, recipe
from tests.support import noise, planted, scores, select


def test_a_function_may_answer_by_name_or_as_scikit_learn_does():
    data = planted()
    assert select("function", data, lambda x, y: {"x4": 1, "x2": 2}, top_p=3).selected == [
        "x2",
        "x4",
    ]
    assert select("function", data, f_classif, top_p=2).selected == ["x0", "x1"]
    with pytest.raises(FstepsError, match="a score for each of 8"):
        select("function", data, lambda x, y: [1], top_p=1)


def test_importances_match_scikit_learn():
    numbers, classes = planted(classes=0), planted()
    x = numbers.drop(columns="y")
    x, ols = (
        (x - x.mean()) / x.std(),
        LinearRegression().fit((x - x.mean()) / x.std(), numbers["y"]),
    )
    assert_allclose(scores("vip", numbers, estimator=ols), np.abs(ols.coef_))
    assert_allclose(
        scores("rfe", numbers, estimator=ols),
        9 - RFE(ols, n_features_to_select=1).fit(x, numbers["y"]).ranking_,
    )
    with pytest.raises(FstepsError, match="step_select_forward"):
        scores("vip", classes, estimator=KNeighborsClassifier())


def test_class_weights_refer_to_the_users_labels():
    data = planted().assign(y=lambda d: d.y + 1)
    x = data.drop(columns="y")
    model = RidgeClassifier(class_weight={1: 50})
    expected = np.abs(model.fit((x - x.mean()) / x.std(), data["y"]).coef_).ravel()
    assert_allclose(scores("vip", data, estimator=model), expected)
    assert_allclose(scores("vip", data, estimator=make_pipeline("passthrough", model)), expected)


def test_a_model_runs_as_the_user_set_it_up_and_only_when_it_changed():
    calls = []

    class Watching(Ridge):
        def fit(self, x, y):
            calls.append((self.alpha, get_config()["working_memory"], threading.current_thread()))
            return super().fit(x, y)

    model = Watching(1)
    with config_context(working_memory=7):
        prepped = recipe("y ~ .", planted(classes=0)).step_select_vip(model, top_p=1).prep()
        model.set_params(alpha=2)
        assert len(prepped.revise(1, top_p=3).step(1).selected) == 3
        prepped.revise(1, estimator=model)
    assert calls == [(alpha, 7, threading.current_thread()) for alpha in (1, 2)]


def test_a_function_must_be_told_which_outcome():
    rec = recipe("y + x0 ~ .", planted()).step_select_function(f_classif, top_p=1)
    with pytest.raises(FstepsError, match="Choose one with outcome="):
        rec.prep()
    assert rec.update(1, outcome="y").prep().step(1).selected == ["x1"]


def test_weights_are_used_or_refused_by_name():
    data, w = planted(classes=0), np.arange(120) % 3 + 1
    rec = recipe("y ~ .", data.assign(w=w)).update_role("w", role="case_weights")
    x = data.drop(columns="y")
    sd = np.sqrt(np.diag(np.cov(x.T, aweights=w)))
    found = rec.step_select_vip(LinearRegression(), top_p=1).prep().tidy(1).sort_values("variable")
    assert_allclose(found["score"], np.abs(LinearRegression().fit(x, data["y"], w).coef_) * sd)
    by_sum = rec.step_select_function(lambda x, y, sample_weight: sample_weight @ x, top_p=1)
    assert by_sum.prep().tidy(1)["score"][0] == pytest.approx((w / 2 @ x).max())
    with pytest.raises(FstepsError, match="argument called sample_weight"):
        rec.step_select_function(f_classif, top_p=1).prep()
    with pytest.raises(FstepsError, match="KNeighborsClassifier cannot use case weights"):
        rec.step_select_forward(KNeighborsClassifier(), top_p=1).prep()


def test_given_sets_a_confounded_column_aside():
    random, site = np.random.default_rng(0), np.arange(300) % 2
    y = random.random(300) < 0.15 + 0.7 * site
    data = noise(300, 4).assign(site=site.astype(str), y=y)
    data = data.assign(x0=data["x0"] + 1.5 * y, x1=data["x1"] + 6 * site)
    tied, tree = data.assign(x2=random.binomial(2, 0.3, 300)), DecisionTreeClassifier(max_depth=2)
    assert (
        select("vip", data.drop(columns="site"), LogisticRegression(), top_p=2).selected[1] == "x1"
    )
    for method in ("vip", "rfe"):
        assert select(method, tied, LogisticRegression(), given="site", top_p=1).selected == ["x0"]
        assert select(method, data, tree, given="site", top_p=1).selected == ["x0"]
        with pytest.raises(FstepsError, match="cannot score 'x2'"):
            select(method, tied, tree, given="site", top_p=1)
    found = select("vip", tied, LogisticRegression(), given="site", top_p=1).scores
    assert found.set_index("variable")["score"]["x1"] < 0.3

    def within_sites(x, y, given):
        assert x["x2"].equals(tied["x2"].astype(float))
        return (x - x.groupby(given["site"], observed=True).transform("mean")).corrwith(y).abs()

    assert select("function", tied, within_sites, given="site", top_p=1).selected == ["x0"]
    assert select("function", data, f_classif, given="site", top_p=1).selected == ["x0"]


def test_classes_may_be_fractions():
    data, model = planted(), RidgeClassifier()
    halves = data.assign(y=data["y"] + 0.5)
    assert_allclose(scores("vip", halves, estimator=model), scores("vip", data, estimator=model))
