"""Selection by a user's own model or function."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import RFE, f_classif
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

from fsteps import FstepsError
from tests.support import planted, scores, select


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
