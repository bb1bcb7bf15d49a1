"""Survival outcomes with scikit-survival's models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sksurv.ensemble import ComponentwiseGradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis, IPCRidge
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from fsteps import FstepsError, all_predictors, recipe
from fsteps.numerics.concordance import concordance
from fsteps.numerics.outcomes import Survival
from tests.support import noise

X = noise(150, 4)
_ends, _lost = np.random.default_rng(1).exponential(size=(2, 150)) * np.exp(
    -X[["x2", "x0"]].T.values
)
Y = Surv.from_arrays(_ends < 2 * _lost, np.minimum(_ends, 2 * _lost))
# As in R, 2 is the event. x2 predicts it, and x0 only the censoring.
REC = recipe("Surv(months, died) ~ .", X.assign(died=Y["event"] + 1, months=Y["time"]))


def test_concordance_with_ties_and_weights():
    random = np.random.default_rng(0)
    time, risk, counts = random.integers(1, 9, (3, 70))
    event = random.random(70) < 0.6
    repeated = (np.repeat(values, counts) for values in (event, time, risk))
    found = concordance(Survival(time, event), risk, counts / 7)
    assert found == pytest.approx(concordance_index_censored(*repeated)[0])
    assert np.isnan(concordance(Survival(time, event & False), risk))


@pytest.mark.parametrize("model", [CoxPHSurvivalAnalysis(), IPCRidge()])
def test_evaluate_scores_as_the_model_does(model):
    found = REC.evaluate(model, cv=KFold(3))
    assert_allclose(found.folds["score"], cross_val_score(model, X, Y, cv=KFold(3)))
    assert (found.scoring, found.summary["baseline"][0]) == ("concordance", 0.5)
    assert found.fit_best().score(X, Y) == pytest.approx(model.fit(X, Y).score(X, Y))


def test_folds_are_stratified_by_event():
    found = REC.evaluate(CoxPHSurvivalAnalysis(), cv=3, permutations=3)
    assert np.ptp(found.predictions.groupby("fold")["event"].sum()) <= 1
    assert found.summary["p_value"][0] == 0.25


@pytest.mark.parametrize("rec", [REC, recipe(), recipe("Surv(t, e) ~ .").step_rename(days="t")])
def test_the_adapter_takes_a_structured_y(rec):
    ours, theirs = (
        rec.to_sklearn(CoxPHSurvivalAnalysis()).fit(X, Y),
        CoxPHSurvivalAnalysis().fit(X, Y),
    )
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(*(m.predict_survival_function(X, return_array=True) for m in (ours, theirs)))


def test_without_predictors_all_risks_are_equal():
    assert (
        REC.step_rm(all_predictors()).evaluate(CoxPHSurvivalAnalysis()).summary["score"][0] == 0.5
    )


@pytest.mark.parametrize(
    ("method", "model"),
    [
        ("vip", CoxnetSurvivalAnalysis()),
        ("vip", ComponentwiseGradientBoostingSurvivalAnalysis(n_estimators=5)),
        ("rfe", CoxPHSurvivalAnalysis()),
        ("forward", CoxPHSurvivalAnalysis()),
    ],
)
def test_steps_around_a_survival_model(method, model):
    rec = getattr(REC, f"step_select_{method}")(model, top_p=1, given="x3")
    assert rec.prep().step(1).selected == ["x2"]


def test_models_and_outcomes_must_agree():
    with pytest.raises(FstepsError, match="Ridge cannot take a survival outcome"):
        REC.evaluate(Ridge())
    with pytest.raises(FstepsError, match=r"step_select_vip\(a survival model\)"):
        REC.step_select_vip(Ridge(), top_p=1).prep()
    with pytest.raises(FstepsError, match="use step_select_forward"):
        REC.step_select_vip(RandomSurvivalForest(2), top_p=1).prep()
    with pytest.raises(FstepsError, match="is a survival model"):
        recipe("x0 ~ .", X).evaluate(CoxPHSurvivalAnalysis())
    with pytest.raises(FstepsError, match="y is a survival outcome"):
        recipe("y ~ .").to_sklearn().fit(X, Y)
    with pytest.raises(FstepsError, match="'r2' cannot score survival"):
        REC.evaluate(CoxPHSurvivalAnalysis(), scoring="r2")
