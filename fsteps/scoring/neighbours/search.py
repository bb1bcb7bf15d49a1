"""The one neighbour search: a block of rows against all, so that no n x n matrix is held."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fsteps.runtime.arrays import Array, Bools, Floats, Ints, check_size, spans
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.neighbours import kernels
from fsteps.scoring.neighbours.gaps import find_gaps

_SINGLE_ROUNDING = 2.0**-24
# Matrix products are summed this many columns at a time, which bounds their rounding error.
_PRODUCT_CHUNK = 2048


class Pairs(NamedTuple):
    left: Ints
    right: Ints
    shares: Floats


class Space:
    """A dataset's rows as points, sorted by class. Row numbers here are in that order.

    A row is never the neighbour of another of its group, which would be near for that alone.
    """

    def __init__(self, data: Dataset, squared: bool, robust: bool = False) -> None:
        self.data, self.squared = data, squared
        classes = data.y if data.n_classes else np.zeros(data.n_rows, dtype=int)
        self.order = np.argsort(classes, kind="stable")
        self.y, self.classes = data.y[self.order], classes[self.order]
        self.units = data.sampling.units[self.order]
        self.weights = np.ones(data.n_rows) if data.weights is None else data.weights[self.order]
        self.class_starts = np.concatenate([[0], np.cumsum(np.bincount(classes))])
        check_size(data.n_rows, data.n_columns, "Narrow the columns first, with a test.")
        self.z: Floats = np.empty((data.n_rows, data.n_columns))

        def fill(span: slice) -> None:
            self.z[:, span] = data.unit_scaled(span).T.take(self.order, axis=1).T

        data.each_block(fill)
        self.gaps = None
        if (gappy := data.incomplete).any():
            stand_ins = np.zeros(data.n_columns)
            self.gaps, stand_ins[gappy] = find_gaps(
                self.z.T[gappy], data.n_levels[gappy], self.classes, self.weights, squared, robust
            )
            np.copyto(self.z, stand_ins, where=np.isnan(self.z))

    def sum_over(self, rows: Ints, function: Callable[[Ints], Array]) -> Array:
        """Add up `function` over blocks of `rows`, in threads."""
        size = int(np.clip(max(2**19, self.z.size // 4) // len(self.z), 16, 256))
        blocks = [rows[span] for span in spans(len(rows), size)]
        return np.asarray(sum(self.data.workers.map(function, blocks)))

    def part(self, chosen: Bools, dtype: type, origin: Floats | None = None) -> Floats:
        """Some columns in a given precision, less `origin`."""
        if chosen.all() and dtype is np.float64:
            return self.z
        out: Floats = np.empty((len(self.z), chosen.sum()), dtype)
        columns = slice(None) if chosen.all() else chosen
        offset = 0 if origin is None else origin[columns]

        def fill(rows: slice) -> None:
            np.subtract(self.z[rows, columns], offset, out=out[rows], casting="same_kind")

        if out.size:
            self.data.workers.over_columns(fill, *self.z.T.shape)
        return out

    def differences(
        self, left: Ints, right: Ints, weights: Floats, squared: bool = False
    ) -> Floats:
        """Each column's weighted sum of differences over pairs of rows."""
        out = np.zeros(self.z.shape[1])
        kernels.add_differences(self.z, left, right, weights, squared, out)
        if self.gaps:
            changes = np.zeros(len(self.gaps.nominal))
            for owners, others in ((left, right), (right, left)):
                kernels.add_gap_differences(self.gaps, owners, others, weights, changes)
            out[self.data.incomplete] += changes
        return out


class DirectDistances:
    """All of a distance but its squared numeric differences, which a matrix product gives faster."""

    def __init__(self, space: Space, dtype: type) -> None:
        self.space, nominal = space, space.data.nominal
        self.numbers = space.part(~nominal & (not space.squared), dtype)
        self.codes = space.part(nominal, dtype)
        self.half, self.factor = dtype(0.5), dtype(-2)
        self.sizes = (self.numbers.sum(axis=1, dtype=float) + nominal.sum() / 2).astype(dtype)

    def of(self, rows: Ints, own: Floats | float = 0) -> Floats:
        """From `rows` to all rows, plus a term of its `own` for each end."""
        space, sizes = self.space, self.sizes + own
        out = np.add.outer(sizes[rows], sizes)
        for points, match in ((self.numbers, None), (self.codes, self.half)):
            if points.size:
                kernels.add_overlaps(points, rows, match, self.factor, out)
        if gaps := space.gaps:
            ours, theirs = np.zeros(out.shape), np.zeros(out.T.shape)
            kernels.add_gap_distances(gaps, rows, gaps.partners, ours)
            kernels.add_gap_distances(
                gaps, np.arange(len(theirs)), gaps.partners.take(rows, axis=1), theirs
            )
            out += ours + theirs.T
        return out


class Nearest:
    """Finds exact nearest neighbours, shortlisting them in single precision."""

    def __init__(self, space: Space, k: int) -> None:
        self.space, self.k = space, min(k, len(space.z))
        self.direct = DirectDistances(space, np.float32)
        # Any origin near the middle keeps the products small, and so their rounding errors.
        middle = space.z[:: max(len(space.z) // 32, 1)].mean(axis=0)
        self.centred = space.part(~space.data.nominal & space.squared, np.float32, middle)
        self.chunks = spans(self.centred.shape[1], _PRODUCT_CHUNK)
        self.norms = np.zeros(len(space.z), dtype=np.float32)
        for chunk in self.chunks:
            self.norms += np.vecdot(self.centred[:, chunk], self.centred[:, chunk])

        # A bound on the error of each row's rough distances: a rounding for each term of each sum.
        n_columns, self.errors = space.z.shape[1], np.zeros(len(space.z))
        for sizes, chunk_size in ((self.norms, _PRODUCT_CHUNK), (self.direct.sizes, kernels.CHUNK)):
            terms = min(n_columns, chunk_size) + n_columns / kernels.CHUNK + 8
            self.errors += 2 * terms * _SINGLE_ROUNDING * (sizes + sizes.max())
        if space.gaps:
            self.errors += 4 * n_columns * _SINGLE_ROUNDING

    def of(self, rows: Ints) -> Pairs:
        """Each row's nearest in every class. Rows tied for the last place share it."""
        space, rough = self.space, self.direct.of(rows, self.norms)
        for chunk in self.chunks:
            block = self.centred[rows, chunk]
            block *= -2
            rough += block @ self.centred[:, chunk].T
        room = min(len(rows) * self.k * len(space.class_starts), rough.size) + len(space.z)
        while True:
            pairs, shares = np.empty((2, room), dtype=np.int32), np.empty(room)
            count = kernels.nearest(
                space.z, space.gaps, space.squared, rows, rough, self.errors[rows],
                space.class_starts, space.units, self.k, pairs, shares,
            )  # fmt: skip
            if count >= 0:
                return self._weighted(Pairs(pairs[0, :count], pairs[1, :count], shares[:count]))
            room *= 8  # There were many ties.

    def _weighted(self, pairs: Pairs) -> Pairs:
        """Neighbours divide their row's weight, within each class, by their own."""
        space, (left, right, shares) = self.space, pairs
        if space.data.weights is None:
            return pairs
        shares = shares * space.weights[right]
        runs = np.cumsum(
            np.diff(left * np.int64(len(space.z)) + space.classes[right], prepend=-1) != 0
        )
        return Pairs(left, right, shares / np.bincount(runs, shares)[runs] * space.weights[left])
