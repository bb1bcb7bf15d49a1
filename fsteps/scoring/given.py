"""The columns that a selection takes as given, in the forms that methods adjust by."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsteps.numerics.moments import centre
from fsteps.numerics.order import ranks
from fsteps.numerics.regression import orthonormal_basis, residuals
from fsteps.runtime.arrays import Bools, Floats, Ints, Weights

_MOST_BINS, _LEAST_PER_STRATUM = 5, 10


@dataclass(frozen=True, eq=False)
class Given:
    """A complete column of `values` for each; nominal ones hold codes, as in a `Dataset`."""

    values: Floats
    n_levels: Ints
    weights: Weights

    def rows(self, positions: Ints, weights: Weights) -> "Given":
        return Given(self.values[positions], self.n_levels, weights)

    @cached_property
    def basis(self) -> Floats:
        """Centred columns that span them, orthonormal under the weights. There may be none."""
        return orthonormal_basis(self.values, self.n_levels, self.weights)

    @cached_property
    def design(self) -> Floats:
        """A constant and then `basis`, orthonormal likewise."""
        total = len(self.values) if self.weights is None else self.weights.sum()
        return np.column_stack([np.full(len(self.values), total**-0.5), self.basis])

    def slopes(self, x: Floats) -> Floats:
        """Each column's least-squares coefficients on `design`, over its own observed rows."""
        left, means, _ = centre(x, self.weights)
        design, missing = self.design, np.isnan(x)
        weighted = design if self.weights is None else design * self.weights[:, None]
        left[missing] = 0
        slopes = weighted.T @ left
        whole = (1 + 1e-10) * np.eye(len(slopes))  # A level that a column lacks gets no slope.
        for j in np.flatnonzero(missing.any(axis=0)):
            gaps = np.flatnonzero(missing[:, j])
            slopes[:, j] = np.linalg.solve(whole - weighted[gaps].T @ design[gaps], slopes[:, j])
        slopes[0] += means / design[0, 0]
        return np.asarray(slopes)

    def residuals(self, x: Floats) -> Floats:
        """Each column of `x` less its least-squares fit on them."""
        return residuals(x, self.basis, self.weights)

    def explains(self, x: Floats) -> Bools:
        """Whether they leave nothing of each column of `x`."""
        return np.asarray(~(np.abs(self.residuals(x)) > 0).any(axis=0))

    def with_numbers(self, values: Floats) -> "Given":
        """With more numeric columns, and the same strata."""
        return self._with(values, [0] * values.shape[1])

    def with_strata(self) -> "Given":
        """With their strata too, as one more nominal column."""
        return self._with(self.strata[:, None], [self.strata.max() + 1])

    def _with(self, values: Floats, n_levels: list[int]) -> "Given":
        levels = np.array([*self.n_levels, *n_levels])
        wider = Given(np.hstack([self.values, values]), levels, self.weights)
        wider.__dict__["strata"] = self.strata
        return wider

    @cached_property
    def strata(self) -> Ints:
        """A code from 0 for each combination of them, with measurements in bins of equal count."""
        distinct = np.array([len(np.unique(column)) for column in self.values.T])
        measured = (self.n_levels == 0) & (distinct > _MOST_BINS)
        cells = _combinations(self.values[:, ~measured])
        if not measured.any():
            return cells
        room = len(cells) / _LEAST_PER_STRATUM / (cells.max() + 1)
        bins = int(np.clip(room ** (1 / measured.sum()), 2, _MOST_BINS))
        binned = (ranks(self.values[:, measured]) - 0.5) * bins // len(cells)
        return _combinations(np.column_stack([cells, binned]))


def _combinations(columns: Floats) -> Ints:
    if not columns.shape[1]:
        return np.zeros(len(columns), dtype=int)
    return np.unique(columns, axis=0, return_inverse=True)[1].ravel()
