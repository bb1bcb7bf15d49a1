"""Linear models, against scikit-learn."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression

from tests.support import planted, scores


def standard(data, ddof=1):
    x = data.drop(columns="y")
    return (x - x.mean()) / x.std(ddof=ddof)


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


def test_a_column_enters_the_lasso_at_its_score():
    data = planted(classes=0)
    for place, penalty in enumerate(scores("lasso", data)):
        above, below = (
            Lasso(penalty * f, tol=1e-12).fit(standard(data, 0), data["y"]).coef_[place]
            for f in (1.01, 0.99)
        )
        assert above == 0 != below
