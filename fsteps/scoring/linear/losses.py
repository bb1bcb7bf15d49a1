"""The losses of the linear models, one for each kind of outcome.

Predictions have a row for each of the model's outputs, and a column for each row of the data.
A loss is a sum under `weights`, which add up to 1 and are 0 for rows that are held out.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fsteps.numerics.cox import CoxModel, RiskSets
from fsteps.numerics.moments import centre, nonzero
from fsteps.numerics.outcomes import Classes, Numbers, Outcome, Survival
from fsteps.runtime.arrays import Floats
from fsteps.scoring.dataset import Dataset

# As in glmnet, a held-out row costs no more than if its class had this probability.
_LEAST_PROBABILITY = 1e-5
_WIDEST_LOG_HAZARDS = 200


class Fit(NamedTuple):
    """A loss and its derivatives at some predictions.

    Attributes:
        residuals: How fast the loss falls with each prediction.
        curvature: Its second derivative in each row's prediction; with several outputs, a bound.
        gram: The second derivatives in the coefficients of columns, which are given as rows.
    """

    loss: float
    residuals: Floats
    curvature: Floats
    gram: Callable[[Floats], Floats]


class Loss:
    n_outputs = 1

    def __init__(self, weights: Floats) -> None:
        self.weights = weights

    def by_row(self, predictions: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's loss, residuals and curvature."""
        raise NotImplementedError

    def at(self, predictions: Floats) -> Fit:
        losses, residuals, curvature = self.by_row(predictions)
        curvature = curvature * self.weights
        loss = float(np.einsum("i,i->", losses, self.weights))
        return Fit(loss, residuals * self.weights, curvature, partial(_gram, curvature))

    def held_out(self, predictions: Floats, all_weights: Floats) -> float:
        """The summed loss of the rows that were held out, under their share of `all_weights`."""
        return float(
            self._capped(self.by_row(predictions)[0]) @ (all_weights * (self.weights == 0))
        )

    def _capped(self, losses: Floats) -> Floats:
        return np.minimum(losses, -np.log(_LEAST_PROBABILITY))

    def is_saturated(self, predictions: Floats) -> bool:
        """Whether a closer fit would be beyond floating point."""
        return False


def _gram(curvature: Floats, columns: Floats) -> Floats:
    scaled = columns * np.sqrt(curvature)
    return np.asarray(scaled @ scaled.T)


class SquaredError(Loss):
    def __init__(self, outcome: Numbers, weights: Floats) -> None:
        super().__init__(weights)
        self.values = outcome.values

    def by_row(self, predictions: Floats) -> tuple[Floats, Floats, Floats]:
        residuals = self.values - predictions
        return residuals[0] ** 2 / 2, residuals, np.ones(1)

    def _capped(self, losses: Floats) -> Floats:
        return losses


class Logistic(Loss):
    def __init__(self, outcome: Classes, weights: Floats) -> None:
        super().__init__(weights)
        self.signs = 2.0 * outcome.codes - 1

    def by_row(self, predictions: Floats) -> tuple[Floats, Floats, Floats]:
        against = -self.signs * predictions[0]
        odds = np.exp(np.minimum(against, 40))
        total = 1 + odds
        wrong = odds / total
        return np.maximum(np.log(total), against), (self.signs * wrong)[None], wrong / total


class Multinomial(Loss):
    def __init__(self, outcome: Classes, weights: Floats) -> None:
        super().__init__(weights)
        self.n_outputs = len(outcome.labels)
        self.indicators = 1.0 * (outcome.codes == np.arange(self.n_outputs)[:, None])

    def by_row(self, predictions: Floats) -> tuple[Floats, Floats, Floats]:
        logs = predictions - predictions.max(axis=0)
        shares = np.exp(logs)
        total = shares.sum(axis=0)
        shares /= total
        losses = np.log(total) - np.einsum("ki,ki->i", logs, self.indicators)
        # Both the trace and the largest probability bound the largest eigenvalue.
        bound = np.minimum(1 - np.einsum("ki,ki->i", shares, shares), 1 / total)
        return losses, self.indicators - shares, np.maximum(bound, 0)

    def hessian(self, predictions: Floats, columns: Floats) -> Floats:
        """The exact second derivatives, by class, column, class and column."""
        shares = self.indicators - self.by_row(predictions)[1]
        weighted = shares[:, None] * columns
        hessian = -_gram(self.weights, np.vstack(list(weighted))).reshape(weighted.shape[:2] * 2)
        for k, of_class in enumerate(weighted):
            hessian[k, :, k] += (of_class * self.weights) @ columns.T
        return hessian


class Cox(Loss):
    def __init__(self, outcome: Survival, weights: Floats) -> None:
        super().__init__(weights)
        self.outcome, self.rows = outcome, np.flatnonzero(weights)
        self.sets = RiskSets(outcome.rows(self.rows), weights[self.rows])

    def at(self, predictions: Floats) -> Fit:
        model = CoxModel(self.sets, predictions[0, self.rows])
        residuals, curvature = np.zeros((2, len(self.weights)))
        residuals[self.rows] = self.sets.weights * model.residuals
        curvature[self.rows] = self.sets.weights * model.expected
        return Fit(
            -model.log_likelihood,
            residuals[None],
            curvature,
            lambda columns: model.information(columns.T[self.rows]),
        )

    def held_out(self, predictions: Floats, all_weights: Floats) -> float:
        """What they add to the loss of the others (Verweij and van Houwelingen, 1993)."""
        share = all_weights[self.rows].sum()
        events = self.sets.term_weights.sum()
        others = share * (self.at(predictions).loss + events * np.log(share))
        whole = CoxModel(RiskSets(self.outcome, all_weights), predictions[0])
        # The likelihood depends on the scale of the weights, and so a fold's on its count of events.
        held = all_weights @ self.outcome.event - share * events
        return float(-whole.log_likelihood - others + held * np.log(len(all_weights)))

    def is_saturated(self, predictions: Floats) -> bool:
        return bool(np.ptp(predictions[0, self.rows]) > _WIDEST_LOG_HAZARDS)


def loss_for(outcome: Outcome, weights: Floats) -> Loss:
    """`weights` may be on any scale."""
    weights = weights / weights.sum()
    if isinstance(outcome, Classes):
        return (Logistic if len(outcome.labels) <= 2 else Multinomial)(outcome, weights)
    if isinstance(outcome, Survival):
        return Cox(outcome, weights)
    assert isinstance(outcome, Numbers)
    return SquaredError(outcome, weights)


def in_standard_units(data: Dataset) -> tuple[Outcome, float]:
    """The outcome, standardised if it is numbers so that tolerances suit it, and its old unit."""
    if not isinstance(data.outcome, Numbers):
        return data.outcome, 1.0
    centred, _, sd = centre(data.y[:, None], data.weights)
    unit = float(nonzero(sd)[0])
    return Numbers(centred[:, 0] / unit), unit


def row_shares(data: Dataset) -> Floats:
    """The rows' weights, adding up to 1."""
    return (np.ones(data.n_rows) if data.weights is None else data.weights) / data.n_rows


def free_columns(data: Dataset) -> Floats:
    """A row for each column that is not penalised: any intercept, and those that span `given`."""
    intercept = np.ones((0 if isinstance(data.outcome, Survival) else 1, data.n_rows))
    if data.given is None:
        return intercept
    return np.vstack([intercept, data.given.basis.T * np.sqrt(data.n_rows)])
