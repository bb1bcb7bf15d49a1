"""The score test for rows in groups or with weights. A unit is a group, or else a row."""

from functools import cached_property

import numpy as np

from fsteps.numerics.moments import nonzero
from fsteps.runtime.arrays import Bools, Floats
from fsteps.scoring.univariate.null_models import (
    NEGLIGIBLE,
    NullModel,
    by_outcome,
    products,
    solve_scores,
)
from fsteps.scoring.univariate.significance import f_test


class RelatedRows:
    """The variance of a score comes from the units' summed contributions to it.

    That can be far too small by chance, as for a sparse column that misses a rare class. So it is
    never taken to be less than what a column unrelated to the outcome would have.
    """

    def __init__(self, null: NullModel) -> None:
        self.null = null

    def test(
        self, terms: Floats, observed: Bools, df: Floats, is_smooth: Bools
    ) -> tuple[Floats, Floats]:
        """Log p and F.

        The contributions of a smooth column are taken about its fitted effect. Otherwise a strong
        one would inflate its own variance, and with six cases could not get below p = 0.002. Those
        of the others are not, since a few equal values would then seem to have no variance at all.
        """
        n_units = np.count_nonzero(self._sums(observed), axis=1)
        parts = self._sums(by_outcome(terms, self.null.pulls))
        sums = parts.sum(axis=-1)
        if is_smooth.any():
            parts[is_smooth] = self._about_fit(terms[is_smooth, 0], observed[is_smooth])
        empirical, unrelated = (
            solve_scores(variance, sums, np.einsum("cii->c", variance))[1]
            for variance in (products(parts, parts), self._variance_if_unrelated(terms))
        )
        shares = np.minimum(empirical / (n_units + is_smooth * empirical), unrelated / n_units)
        return f_test(np.minimum(shares, 1), df, n_units - 1 - self._units_spent - df)

    def _sums(self, values: Floats) -> Floats:
        return self.null.sampling.unit_sums(values.T).T

    def _about_fit(self, x: Floats, observed: Bools) -> Floats:
        """The contributions of what the outcome leaves of each row of `x`, allowing for leverage."""
        null = self.null
        fit = (x @ self._projection) @ null.residuals * observed
        weighted = fit * null.weights
        length = nonzero(np.vecdot(weighted, fit))[:, None]
        # Short of 1, so that a perfect fit keeps some variance to divide by.
        left = x - fit * (np.vecdot(weighted, x)[:, None] / length * (1 - 1e-8))
        room = np.maximum(1 - self._sums(weighted * fit) / length, NEGLIGIBLE)
        return np.asarray(self._sums(left[:, None] * null.pulls) / np.sqrt(room)[:, None])

    @cached_property
    def _projection(self) -> Floats:
        pulls = self.null.pulls
        return np.asarray(pulls.T @ np.linalg.pinv(pulls @ self.null.residuals.T, NEGLIGIBLE))

    def _variance_if_unrelated(self, terms: Floats) -> Floats:
        scales, correlations, covariance = self._pull_covariance
        scaled = terms * scales
        totals = self._sums(scaled)
        spread = products(scaled * (1 - correlations[self.null.sampling.units]), scaled)
        return np.kron(spread + products(totals * correlations, totals), covariance[None])

    @cached_property
    def _pull_covariance(self) -> tuple[Floats, Floats, Floats]:
        """Each row's scale, the correlation within each unit, and the covariance among classes."""
        pulls, strata, units = self.null.pulls, self.null.strata, self.null.sampling.units
        covariance = pulls @ pulls.T / len(units)
        white = np.linalg.pinv(covariance, NEGLIGIBLE, hermitian=True)
        totals, others = self._sums(pulls), np.bincount(units) - 1
        squares = (pulls * (white @ pulls)).sum(axis=0)
        paired = np.vdot(totals, white @ totals) - squares.sum()
        correlation = min(paired / max(others[units] @ squares, NEGLIGIBLE), 1)
        variances = (np.bincount(strata, squares) / np.bincount(strata))[strata]
        scales = np.sqrt(variances / max(variances.mean(), NEGLIGIBLE))
        return scales, np.maximum(correlation, -1 / np.maximum(others, 1)), covariance

    @cached_property
    def _units_spent(self) -> float:
        """The degrees of freedom that the given columns take from the comparison between units."""
        null = self.null
        masses = self._sums(null.weights)
        between = (self._sums(null.basis.T * null.weights) ** 2 / masses).sum()
        left_between = (self._sums(null.pulls) ** 2 / masses).sum()
        return float(between * left_between / nonzero((null.pulls * null.residuals).sum()))
