"""Cox's partial likelihood, with Efron's handling of tied times and with case weights."""

from functools import cached_property

import numpy as np

from fsteps.numerics.outcomes import Survival
from fsteps.runtime.arrays import Floats, Weights


class RiskSets:
    """Who is at risk at each event. The likelihood has a term for each event, latest first."""

    def __init__(self, outcome: Survival, weights: Weights = None) -> None:
        time, self.event = outcome.time, outcome.event
        self.weights = np.ones(len(time)) if weights is None else weights
        self.order = np.argsort(-time, kind="stable")
        self.events = self.order[self.event[self.order]]
        backwards = -time[self.events]
        self.last_at_risk = np.searchsorted(-time[self.order], backwards, side="right") - 1
        self.first_term = np.searchsorted(backwards, -time)
        """For each row, the first of the terms in which it is at risk."""
        self.starts, self.tie, sizes = np.unique(
            backwards, return_index=True, return_inverse=True, return_counts=True
        )[1:]
        self.gone = (np.arange(len(backwards)) - self.starts[self.tie]) / sizes[self.tie]
        """The share of the tied events that each term takes to have happened already."""
        self.term_weights = self.over_ties(self.weights[self.events]) / sizes[self.tie]

    def over_ties(self, by_term: Floats) -> Floats:
        return np.asarray(np.add.reduceat(by_term, self.starts, axis=0)[self.tie])

    def sums(self, x: Floats) -> Floats:
        """For each term, the sums of the columns of `x` over the rows at risk."""
        sums = np.cumsum(x[self.order], axis=0)[self.last_at_risk]
        if len(self.starts) < len(self.events):
            sums -= self.gone[:, None] * self.over_ties(x[self.events])
        return np.asarray(sums)

    def exposures(self, by_term: Floats) -> Floats:
        """For each row, the sums of the columns of `by_term` over the terms in which it is at risk."""
        onward = np.zeros((len(by_term) + 1, by_term.shape[1]))
        np.cumsum(by_term[::-1], axis=0, out=onward[-2::-1])
        totals = onward[self.first_term]
        if len(self.starts) < len(self.events):
            totals[self.events] -= self.over_ties(self.gone[:, None] * by_term)
        return totals


class CoxModel:
    """The likelihood and its derivatives where each row has the given log hazard."""

    def __init__(self, sets: RiskSets, log_hazard: Floats) -> None:
        self.sets, self.log_hazard = sets, np.maximum(log_hazard - log_hazard.max(), -300)
        self.hazard = np.exp(self.log_hazard)
        self.at_risk = sets.sums((sets.weights * self.hazard)[:, None])[:, 0]

    @cached_property
    def log_likelihood(self) -> float:
        sets = self.sets
        own = sets.weights[sets.events] @ self.log_hazard[sets.events]
        return float(own - sets.term_weights @ np.log(self.at_risk))

    @cached_property
    def expected(self) -> Floats:
        """How many events each row would have had."""
        baseline = self.sets.exposures((self.sets.term_weights / self.at_risk)[:, None])
        return np.asarray(self.hazard * baseline[:, 0])

    @property
    def residuals(self) -> Floats:
        """Martingale residuals. Times the weights, they are the slope in each row's log hazard."""
        return self.sets.event - self.expected

    def risk_means(self, x: Floats) -> Floats:
        """For each term, the mean of each column of `x` among those at risk, by their hazards."""
        sums = self.sets.sums(x * (self.sets.weights * self.hazard)[:, None])
        return np.asarray(sums / self.at_risk[:, None])

    def information(self, x: Floats) -> Floats:
        """The information matrix of the coefficients of the columns of `x`."""
        means = self.risk_means(x)
        whole = (x.T * (self.sets.weights * self.expected)) @ x
        return np.asarray(whole - (means.T * self.sets.term_weights) @ means)


def fit_cox(sets: RiskSets, x: Floats) -> CoxModel:
    """The model of the columns of `x`, by Newton's method. It may have none."""
    model = CoxModel(sets, np.zeros(len(x)))
    for _ in range(50 if x.size else 0):
        slope = x.T @ (sets.weights * model.residuals)
        change = np.linalg.lstsq(model.information(x), slope, rcond=1e-12)[0]
        if slope @ change < 1e-16:
            break
        for share in 0.5 ** np.arange(30):
            trial = CoxModel(sets, model.log_hazard + share * (x @ change))
            if trial.log_likelihood >= model.log_likelihood - 1e-10:
                break
        model = trial
    return model
