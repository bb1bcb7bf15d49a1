"""The survival model behind the dashboard's accuracy. Downloaded code imports it from here."""

from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator

from fsteps.numerics.cox import CoxModel, RiskSets
from fsteps.numerics.outcomes import Survival
from fsteps.runtime.arrays import Floats


class CoxRegression(BaseEstimator):
    """Cox's model with Efron's ties. It predicts the log hazard.

    The ridge penalty `alpha` keeps it finite where there are more features than events.
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        x, sets = np.asarray(X, dtype=float), RiskSets(Survival(y["time"], y["event"]))

        def loss(coefficients: Floats) -> tuple[float, Floats]:
            model, pull = CoxModel(sets, x @ coefficients), self.alpha * coefficients
            penalty = float(pull @ coefficients / 2)
            return penalty - model.log_likelihood, pull - x.T @ model.residuals

        self.coef_ = minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x
        return self

    def predict(self, X: Any) -> Floats:
        return np.asarray(np.asarray(X, dtype=float) @ self.coef_)
