"""The mean of a target at each level, shrunk towards the overall mean (Micci-Barreca, 2001)."""

from typing import Literal

import numpy as np

from fsteps.numerics.moments import nonzero
from fsteps.runtime.arrays import Floats, Ints, Weights

Smoothing = float | Literal["auto"]


class Target:
    """Numbers to be averaged by level. Results are effects: how far a level is from `mean`."""

    def __init__(self, values: Floats, weights: Weights, smooth: Smoothing) -> None:
        self.mean, self._smooth = float(np.average(values, weights=weights)), smooth
        centred = values - self.mean
        self._unit = float(np.abs(centred).max()) or 1  # Keeps the squares within a float's range.
        centred /= self._unit
        weighted = centred if weights is None else centred * weights
        self._terms = weights, weighted, weighted * centred

    def effects(self, codes: Ints, n_levels: int) -> Floats:
        """The effect of each level."""
        return self._shrunk(self._sums(codes, n_levels))

    def held_out_effects(self, codes: Ints, n_levels: int, folds: Ints) -> Floats:
        """For each row, the effect of its level among the rows of the other folds.

        It is measured from the mean of those rows, which is low just where the fold's own is high.
        """
        cells, n_folds = folds * n_levels + codes, int(folds.max()) + 1
        sums = self._sums(cells, n_folds * n_levels).reshape(3, n_folds, n_levels)
        return self._shrunk(sums.sum(axis=1, keepdims=True) - sums).take(cells)

    def _sums(self, cells: Ints, n_cells: int) -> Floats:
        return np.array([np.bincount(cells, term, n_cells) for term in self._terms], dtype=float)

    def _shrunk(self, sums: Floats) -> Floats:
        count, (mean, variance) = sums[0], _mean_and_variance(sums)
        overall, overall_variance = _mean_and_variance(sums.sum(axis=-1, keepdims=True))
        if self._smooth == "auto":
            trust = overall_variance * count / nonzero(overall_variance * count + variance)
        else:
            trust = count / nonzero(count + self._smooth)
        return np.asarray(trust * (mean - overall) * self._unit)


def _mean_and_variance(sums: Floats) -> tuple[Floats, Floats]:
    mean, mean_square = sums[1:] / nonzero(sums[0])
    return mean, np.maximum(mean_square - mean**2, 0)
