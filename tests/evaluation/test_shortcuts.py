"""What `evaluate` leaves out, or works out by itself, must not change a score."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.neighbors import RadiusNeighborsClassifier

from fsteps import recipe
from fsteps.scoring.answers import DECISION, PREDICT, PROBABILITY, Answers
from fsteps.scoring.direct_metrics import direct_score
from tests.support import planted

OF_NUMBERS = [
    "r2",
    *(f"neg_{e}_error" for e in ("mean_squared", "root_mean_squared", "mean_absolute")),
]


@given(
    st.integers(0, 999),
    st.sampled_from([*OF_NUMBERS, "accuracy", "roc_auc"]),
    st.sampled_from([PROBABILITY, DECISION]),
    st.booleans(),
)
def test_direct_scores_are_scikit_learns(seed, scoring, method, is_weighted):
    random, classes = np.random.default_rng(seed), np.array(["ill", "well"], dtype=object)
    y, guess = np.arange(25) % 2, random.random(25).round(1)
    weights = (
        random.exponential(size=25) * 1e-20 ** (y * (scoring == "roc_auc")) if is_weighted else None
    )
    answers = Answers({PREDICT: guess})
    if scoring not in OF_NUMBERS:
        said = {PREDICT: classes[1 * (guess > 0.5)], method: np.c_[1 - guess, guess]}
        answers, y = Answers(said, classes), classes[y]
    expected = get_scorer(scoring)(answers, None, y, sample_weight=weights)
    assert direct_score(scoring, answers, y, weights) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("y", "predicted"), [([1, 1], [1, 2]), ([1, 2], [1, np.nan]), ([1], [2])])
def test_odd_cases_are_left_to_scikit_learn(y, predicted):
    assert direct_score("r2", Answers({PREDICT: np.array(predicted)}), np.array(y), None) is None


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LogisticRegression(class_weight={"ill": 9, "well": 1}),
        RadiusNeighborsClassifier(2.0, outlier_label="well"),
        DummyClassifier(strategy="constant", constant="well"),
        HistGradientBoostingClassifier(max_iter=3, monotonic_cst={"x0": -1}),
    ],
)
def test_models_get_the_names_that_their_settings_use(model):
    data = planted().assign(y=lambda d: np.where(d.y, "ill", "well"))
    rec, x, cv = recipe("y ~ .", data), data.drop(columns="y"), StratifiedKFold(3)
    found = rec.evaluate(model, cv=cv, scoring="roc_auc")
    assert_allclose(
        found.folds["score"], cross_val_score(model, x, data.y, cv=cv, scoring="roc_auc")
    )
    predictions = found.predictions.sort_values("row")["prediction"]
    assert_array_equal(predictions, cross_val_predict(model, x, data.y, cv=cv))


def test_categories_that_are_numbers_stay_categories():
    level = np.arange(400) % 10
    data = pd.DataFrame({"level": pd.Categorical(level), "y": level % 2})
    stump = HistGradientBoostingClassifier(max_iter=1, max_depth=1, learning_rate=1)
    assert recipe("y ~ .", data).evaluate(stump, cv=2).summary["score"].item() == 1


def test_shuffles_ask_a_model_only_what_the_metric_needs(monkeypatch):
    calls, ask = [], LogisticRegression.predict_proba
    monkeypatch.setattr(LogisticRegression, "predict_proba", lambda *a: calls.append(1) or ask(*a))
    recipe("y ~ .", planted()).evaluate(LogisticRegression(), cv=3, permutations=4)
    assert len(calls) == 3


def test_a_search_among_unlike_models_keeps_what_they_share():
    data, grid = planted(), {"model": [RidgeClassifier(), LogisticRegression()]}
    found = recipe("y ~ .", data).evaluate(LogisticRegression(), cv=3, grid=grid, nested=True)
    assert DECISION in found._findings.answers[None].values


def test_a_pickled_evaluation_holds_the_data_once():
    data = planted(300, 200)
    found = recipe("y ~ .", data).step_select_aov(top_p=2).evaluate(RidgeClassifier(), cv=2)
    assert len(pickle.dumps(found)) < 1.5 * data.memory_usage().sum()
