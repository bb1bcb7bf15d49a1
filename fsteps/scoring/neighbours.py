"""The one neighbour search: a block of rows against all, so that no n x n matrix is held."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsteps.runtime.arrays import Array, Bools, Floats, Ints, spans
from fsteps.scoring import neighbour_kernels as kernels
from fsteps.scoring.dataset import Dataset

_SINGLE_ROUNDING = 2.0**-24
# Matrix products are summed this many columns at a time, which bounds their rounding error.
_PRODUCT_CHUNK = 2048


class Gaps(NamedTuple):
    """Where values are missing, and how likely each nominal level is in each class."""

    mask: Bools
    starts: Ints
    columns: Ints
    classes: Ints
    level_starts: Ints
    chances: Floats


class Pairs(NamedTuple):
    left: Ints
    right: Ints
    shares: Floats


class Space:
    """A dataset's rows as points, sorted by class. Row numbers here are in that order."""

    def __init__(self, data: Dataset, squared: bool) -> None:
        self.data, self.squared = data, squared
        classes = data.strata
        self.order = np.argsort(classes, kind="stable")
        self.y = data.y[self.order]
        self.group_starts = np.concatenate([[0], np.cumsum(np.bincount(classes))])
        self.z: Floats = np.empty(data.x.shape)

        def fill(span: slice) -> None:
            self.z[:, span] = data.unit_scaled(span).T.take(self.order, axis=1).T

        data.each_block(fill)
        self.gaps = self._take_out_gaps(classes[self.order]) if data.incomplete.any() else None

    def _take_out_gaps(self, classes: Ints) -> Gaps:
        mask = np.isnan(self.z)
        n_levels = np.where(self.data.incomplete, self.data.n_levels, 0)
        level_starts = np.concatenate([[0], np.cumsum(n_levels)])
        chances = np.zeros((len(self.group_starts) - 1, level_starts[-1]))
        for column in np.flatnonzero(n_levels):
            known = ~mask[:, column]
            counts = chances[:, level_starts[column] : level_starts[column + 1]]
            np.add.at(counts, (classes[known], self.z[known, column].astype(int)), 1)
            counts[~counts.any(axis=1)] = counts.sum(axis=0)  # A class that never shows a value.
            counts /= counts.sum(axis=1, keepdims=True)
        np.copyto(self.z, np.where(self.data.nominal, -1, 0.5), where=mask)
        starts = np.concatenate([[0], np.cumsum(mask.sum(axis=1))])
        return Gaps(
            mask, starts, np.flatnonzero(mask) % mask.shape[1], classes, level_starts, chances
        )

    def sum_over(self, rows: Ints, function: Callable[[Ints], Array]) -> Array:
        """Add up `function` over blocks of `rows`, in threads."""
        size = int(np.clip(2**21 // len(self.z), 16, 256))
        blocks = [rows[span] for span in spans(len(rows), size)]
        return np.asarray(sum(self.data.workers.map(function, blocks)))

    def distances(self, rows: Ints) -> Floats:
        """Manhattan distances from `rows` to all rows, in double precision."""
        out = np.zeros((len(rows), len(self.z)))
        kernels.add_manhattan(self.z[rows], self.z, out)
        if self.gaps:
            kernels.add_gap_distances(self.z, self.gaps, rows, False, out)
        return out

    def differences(
        self, left: Ints, right: Ints, weights: Floats, squared: bool = False
    ) -> Floats:
        """Each column's weighted sum of differences over pairs of rows."""
        out = np.zeros(self.z.shape[1])
        kernels.add_differences(self.z, left, right, weights, squared, out)
        if self.gaps:
            kernels.add_gap_differences(self.z, self.gaps, left, right, weights, out)
        return out


class Nearest:
    """Finds exact nearest neighbours, shortlisting them in single precision."""

    def __init__(self, space: Space, k: int) -> None:
        self.space, self.k = space, min(k, len(space.z))
        z = space.z
        # Squared numeric differences come from a matrix product; the rest are summed directly.
        by_product = ~space.data.nominal & space.squared
        self.direct = self._single(~by_product, np.zeros(z.shape[1]))
        self.centred = self._single(by_product, z.mean(axis=0) if by_product.any() else z[0])
        self.chunks = spans(self.centred.shape[1], _PRODUCT_CHUNK)
        self.norms = np.zeros(len(z), dtype=np.float32)
        for chunk in self.chunks:
            self.norms += np.vecdot(self.centred[:, chunk], self.centred[:, chunk])

    def _single(self, chosen: Bools, origin: Floats) -> Floats:
        z = self.space.z
        out = np.empty((len(z), chosen.sum()), dtype=np.float32)
        columns = slice(None) if chosen.all() else chosen
        if out.size:
            for rows in spans(len(z), 2**17 // z.shape[1]):
                np.subtract(z[rows, columns], origin[columns], out=out[rows], casting="same_kind")
        return out

    @cached_property
    def _errors(self) -> tuple[Floats, float]:
        """Bounds on a rough distance's error: one for each row, and one relative to its size."""
        n_columns = self.space.z.shape[1]
        terms = min(self.centred.shape[1], _PRODUCT_CHUNK) + len(self.chunks) + 8
        absolute = 2 * terms * (self.norms.astype(float) + self.norms.max())
        if self.direct.size or self.space.gaps:
            absolute += 4 * n_columns
        relative = min(self.direct.shape[1], kernels.CHUNK) + n_columns / kernels.CHUNK + 8
        return absolute * _SINGLE_ROUNDING, relative * _SINGLE_ROUNDING

    def _rough_distances(self, rows: Ints) -> Floats:
        out = np.add.outer(self.norms[rows], self.norms)
        for chunk in self.chunks:
            out += (-2 * self.centred[rows, chunk]) @ self.centred[:, chunk].T
        if self.direct.size:
            kernels.add_manhattan(self.direct[rows], self.direct, out)
        if self.space.gaps:
            kernels.add_gap_distances(self.space.z, self.space.gaps, rows, self.space.squared, out)
        return np.asarray(out)

    def of(self, rows: Ints) -> Pairs:
        """Each row's nearest in every class. Rows tied for the last place share it."""
        space, rough = self.space, self._rough_distances(rows)
        errors, relative = self._errors
        pairs, shares = np.empty((2, rough.size), dtype=np.int64), np.empty(rough.size)
        count = kernels.nearest(
            space.z, space.gaps, space.squared, rows, rough, errors[rows], relative,
            space.group_starts, self.k, pairs, shares,
        )  # fmt: skip
        return Pairs(pairs[0, :count], pairs[1, :count], shares[:count])
