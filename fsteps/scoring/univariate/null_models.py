"""Models of the outcome on the given columns alone, against which each candidate is tested.

Candidates come as `terms`, an array by candidate, term and row: a numeric one has one term, and a
nominal one an indicator for each level but the first.
"""

from functools import cached_property

import numpy as np
from scipy import special

from fsteps.numerics.cox import RiskSets, fit_cox
from fsteps.numerics.moments import nonzero, standardized
from fsteps.numerics.order import ranks
from fsteps.numerics.outcomes import Classes, Numbers, Outcome, Survival
from fsteps.numerics.regression import residuals
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Bools, Floats, Ints, check_size
from fsteps.scoring.given import Given
from fsteps.scoring.univariate.significance import f_test, ratio

NEGLIGIBLE = 1e-9
_BINS = 32
_LEAST_FOR_VARIANCE, _PLAIN = 10, np.log(0.001)


def products(a: Floats, b: Floats) -> Floats:
    """For each candidate, the inner products of the rows of `a` with those of `b`."""
    return np.asarray(a @ b.swapaxes(-1, -2))


class NullModel:
    """What the tests need of any model.

    Attributes:
        residuals: The outcome less its fit; for classes, a row for each but the first.
        target: The outcome as one number, if it can be, for a correlation.
    """

    residuals: Floats
    target: Floats | None

    def __init__(self, sampling: Sampling, given: Given | None) -> None:
        n_rows = sampling.n_rows
        self.sampling, self.given = sampling, given
        self.weights = np.ones(n_rows) if sampling.weights is None else sampling.weights
        self.basis = given.basis if given else np.empty((n_rows, 0))
        self.is_adjusted = self.basis.size > 0
        self.has_plain_rows = sampling.weights is None and sampling.n_units == n_rows

    def information(self, terms: Floats) -> Floats:
        """For each candidate, the information on its coefficients, less what the given ones take."""
        raise NotImplementedError

    def on_rows(self, rows: Ints) -> "NullModel | None":
        """The model of some of the rows, unless they have only one class, or no event."""
        raise NotImplementedError

    def _setting_on(self, rows: Ints) -> tuple[Sampling, Given | None]:
        sampling = self.sampling.rows(rows)
        return sampling, self.given and self.given.rows(rows, sampling.weights)

    def adjust(self, x: Floats) -> Floats:
        """Columns less their fit on the given ones over their observed rows, and 0 in the others."""
        means = np.vecdot(x.T, self.weights) / self.weights.sum()
        if not self.is_adjusted and not np.isnan(means).any():
            return np.asarray(x - means)
        left = residuals(x, self.basis, self.sampling.weights)
        if np.isnan(left.sum()):
            left[np.isnan(left)] = 0
        return left

    @cached_property
    def pulls(self) -> Floats:
        """A term's products with these are the slopes of the likelihood in its coefficients."""
        return np.asarray(self.residuals * self.weights)

    @cached_property
    def strata(self) -> Ints:
        return self.given.strata if self.given else np.zeros(len(self.weights), dtype=int)

    @cached_property
    def outcomes(self) -> tuple[Ints, Floats]:
        """The residuals as a few possible outcomes: which each row has, and their values."""
        values = self.residuals[0]
        edges = np.linspace(values.min(), values.max(), _BINS + 1)[1:-1]
        codes = np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
        return codes, (np.bincount(codes, values) / np.bincount(codes))[None]

    def chances(self, observed: Bools) -> Floats:
        """How likely each of those outcomes is, for each of some rows."""
        codes, values = self.outcomes
        strata = self.strata[observed]
        counts = cross_table(strata, codes[observed], strata.max() + 1, values.shape[1])
        return np.asarray((counts / nonzero(counts.sum(axis=1, keepdims=True)))[strata])

    @cached_property
    def _target_left(self) -> Floats:
        assert self.target is not None
        return self.adjust(self.target[:, None])[:, 0]

    def _target_on(self, observed: Bools) -> Floats:
        assert self.target is not None
        return np.where(observed.T, self.target[:, None], np.nan)

    def with_target(self, terms: Floats, observed: Bools) -> tuple[Floats, Floats]:
        """The terms' products with the adjusted target, and its sum of squares, on observed rows."""
        weighted = self.weights * self._target_left
        shared = np.vecdot(terms, weighted)
        squares = np.full(len(terms), weighted @ self._target_left)
        if (gappy := ~observed.all(axis=1)).any():
            left = self.adjust(self._target_on(observed[gappy])).T
            shared[gappy] = np.vecdot(terms[gappy], (left * self.weights)[:, None])
            squares[gappy] = np.vecdot(left, left * self.weights)
        return shared, squares


class Linear(NullModel):
    def __init__(
        self, sampling: Sampling, given: Given | None, y: Floats, by_rank: bool = False
    ) -> None:
        super().__init__(sampling, given)
        self.by_rank = by_rank
        values = ranks(y[:, None], sampling.weights) if by_rank else y[:, None]
        self.target = standardized(values)[:, 0]
        self.residuals = self._target_left[None]

    def information(self, terms: Floats) -> Floats:
        return products(terms if self.sampling.weights is None else terms * self.weights, terms)

    @cached_property
    def variances(self) -> Floats | None:
        """Each row's relative error variance, if by Levene's test the strata plainly differ."""
        is_large = np.bincount(self.strata) >= _LEAST_FOR_VARIANCE
        cells = np.unique(np.where(is_large[self.strata], self.strata, -1), return_inverse=True)[1]
        sizes, errors = np.bincount(cells), np.abs(self.residuals[0])
        means = (np.bincount(cells, errors) / sizes)[cells]
        df = np.array([[len(sizes) - 1.0], [len(cells) - len(sizes)]])
        if not f_test(ratio(means.var(keepdims=True), errors.var()), *df)[0][0] < _PLAIN:
            return None
        return np.asarray((np.bincount(cells, errors**2) / sizes)[cells] / np.mean(errors**2))

    def _target_on(self, observed: Bools) -> Floats:
        values = super()._target_on(observed)
        return ranks(values, self.sampling.weights) if self.by_rank else values


class Logistic(NullModel):
    """Multinomial, for more than two classes."""

    def __init__(self, sampling: Sampling, given: Given | None, codes: Ints) -> None:
        super().__init__(sampling, given)
        self.codes, classes = codes, np.arange(codes.max() + 1)
        self.target = codes.astype(float) if len(classes) == 2 else None
        self.design = np.vstack([np.ones(len(codes)), self.basis.T * np.sqrt(len(codes))])
        check_size(len(codes), len(self.design) * len(classes), "Adjust for fewer levels.")
        indicators = codes == classes[:, None]
        shares = np.bincount(codes, self.weights) / self.weights.sum()
        self.fitted = np.repeat(shares[:, None], len(codes), axis=1)
        if self.is_adjusted:
            self._fit(indicators)
        self.residuals = (indicators - self.fitted)[1:]

    def on_rows(self, rows: Ints) -> NullModel | None:
        codes = np.unique(self.codes[rows], return_inverse=True)[1]
        return Logistic(*self._setting_on(rows), codes) if codes.any() else None

    def _fit(self, indicators: Bools) -> None:
        """Newton's method. A class that some level lacks ends with a negligible chance there."""
        logs, rows = np.log(self.fitted), np.arange(len(self.codes))
        for _ in range(50):
            slope = (self.design @ ((indicators - self.fitted)[1:] * self.weights).T).ravel()
            change = self._inverse_information() @ slope
            if slope @ change < 1e-13:
                break
            step = np.zeros_like(logs)
            step[1:] = change.reshape(len(self.design), -1).T @ self.design
            for share in 0.5 ** np.arange(30):
                trial = special.log_softmax(logs + share * step, axis=0)
                if self.weights @ (trial - logs)[self.codes, rows] > -1e-10:
                    break
            logs, self.fitted = trial, np.exp(trial)

    def _inverse_information(self) -> Floats:
        return np.linalg.pinv(self._between(self.design, self.design), 1e-13, hermitian=True)

    @cached_property
    def _given_covariance(self) -> Floats:
        return self._inverse_information()

    def _between(self, a: Floats, b: Floats) -> Floats:
        """The information between two sets of terms, each with a coefficient for every class."""
        chances = self.fitted[1:]
        left, right = by_outcome(a, chances * self.weights), by_outcome(b, chances)
        same_class = np.tile(np.eye(len(chances)), (a.shape[-2], b.shape[-2]))
        own = np.repeat(products(left, b), len(chances), axis=-1) * same_class
        return np.asarray(own - products(left, right))

    def information(self, terms: Floats) -> Floats:
        shared = self._between(terms, self.design)
        return self._between(terms, terms) - products(shared @ self._given_covariance, shared)

    @cached_property
    def outcomes(self) -> tuple[Ints, Floats]:
        return self.codes, np.eye(len(self.fitted))[1:]

    def chances(self, observed: Bools) -> Floats:
        return self.fitted.T[observed] if self.is_adjusted else super().chances(observed)


class Hazards(NullModel):
    """Cox's model. Its residuals are the martingale ones."""

    def __init__(self, sampling: Sampling, given: Given | None, outcome: Survival) -> None:
        super().__init__(sampling, given)
        self.outcome = outcome
        self.model = model = fit_cox(RiskSets(outcome, sampling.weights), self.basis)
        self.target, self.residuals = model.residuals, model.residuals[None]
        self.exposure = self.weights * model.expected
        by_term = model.risk_means(self.basis) * (model.sets.term_weights / model.at_risk)[:, None]
        met = model.sets.exposures(by_term) * (self.weights * model.hazard)[:, None]
        self.links = self.basis * self.exposure[:, None] - met
        """A column's products with these are the information that it shares with the given ones."""
        self.given_covariance = np.linalg.pinv(self.basis.T @ self.links, 1e-12, hermitian=True)

    def on_rows(self, rows: Ints) -> NullModel | None:
        outcome = self.outcome.rows(rows)
        return Hazards(*self._setting_on(rows), outcome) if outcome.event.any() else None

    def information(self, terms: Floats) -> Floats:
        flat = terms.reshape(-1, terms.shape[-1])
        means = self.model.risk_means(flat.T).T.reshape(*terms.shape[:2], -1)
        shared = (flat @ self.links).reshape(*terms.shape[:2], self.links.shape[1])
        return (
            products(terms * self.exposure, terms)
            - products(means * self.model.sets.term_weights, means)
            - products(shared @ self.given_covariance, shared)
        )


def null_model(outcome: Outcome, sampling: Sampling, given: Given | None) -> NullModel:
    if isinstance(outcome, Classes):
        return Logistic(sampling, given, outcome.codes)
    if isinstance(outcome, Numbers):
        return Linear(sampling, given, outcome.values)
    assert isinstance(outcome, Survival)
    return Hazards(sampling, given, outcome)


def solve_scores(information: Floats, sums: Floats, scale: Floats) -> tuple[Floats, Floats, Floats]:
    """For each candidate, the one-step coefficients, the score statistic and its degrees of freedom."""
    sizes, axes = np.linalg.eigh(information)
    counted = sizes > NEGLIGIBLE * scale[:, None]
    along = (axes * sums[:, :, None]).sum(axis=1)
    steps = along / np.where(counted, sizes, np.inf)
    return (
        np.vecdot(axes, steps[:, None]),
        np.vecdot(along, steps),
        counted.sum(axis=1, dtype=float),
    )


def by_outcome(terms: Floats, rows: Floats) -> Floats:
    """Each term times each of `rows`, as further terms."""
    return (terms[..., None, :] * rows).reshape(*terms.shape[:-2], -1, terms.shape[-1])


def cross_table(first: Ints, second: Ints, height: int, width: int) -> Ints:
    return np.bincount(first * width + second, minlength=height * width).reshape(height, width)
