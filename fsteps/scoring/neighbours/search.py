"""The one neighbour search: a block of rows against all, so that no large n x n matrix is held."""

from collections.abc import Callable
from functools import reduce
from itertools import combinations
from math import isqrt
from operator import iadd
from typing import NamedTuple

import numpy as np

from fsteps.numerics.blocks import as_run
from fsteps.runtime.arrays import Array, Bools, Floats, Ints, spans
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.neighbours import kernels
from fsteps.scoring.neighbours.gaps import find_gaps

_SINGLE_ROUNDING = 2.0**-24
# Matrix products are summed this many columns at a time, which bounds their rounding error.
_PRODUCT_CHUNK = 2048
# The rough distance of a row that may not be a neighbour.
_FAR = 1e30
# A table of all distances has at most these cells, or the data's. It pays from so many columns.
_TABLE_CELLS, _TABLE_COLUMNS = 2**23, 100
# The most rows on a side of its tiles, and the fewest differences that are worth a job.
_TILE, _TILE_WORK = 384, 2**24
# The most rows that look for their neighbours together.
_BLOCK = 256
# Threads share columns in whole chunks, whose rounding is then the same, and have at least so many pairs of those.
_CHUNKS, _SHARE_WORK = 2 * kernels.CHUNK, 1000

Rows = slice | Ints


class Pairs(NamedTuple):
    left: Ints
    right: Ints
    shares: Floats


def _unit_scaled(data: Dataset, order: Ints) -> Floats:
    """`Dataset.unit_scaled`, in one pass, with the rows in `order` and each contiguous."""
    z, (low, high) = np.empty((data.n_rows, data.n_columns)), data.bounds
    origins, widths = np.where(data.nominal, 0, low), np.where(data.nominal, 1, high - low)
    scales = np.stack([low, high, origins, widths], axis=1)

    def fill(span: slice) -> None:
        x = data.store.view(span)
        missing = np.isnan(x)[order] if data.incomplete[span].any() else None
        kernels.lay_out(x.T, scales[span], order, span.start, z)
        if missing is not None:
            z[:, span][missing] = np.nan

    data.each_block(fill)
    return z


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
        data.check_size()
        self.z = _unit_scaled(data, self.order)
        self.gaps = None
        if (gappy := data.incomplete).any():
            stand_ins = np.zeros(data.n_columns)
            self.gaps, stand_ins[gappy] = find_gaps(
                self.z.T[gappy], data.n_levels[gappy], self.classes, self.weights, squared, robust
            )
            np.copyto(self.z, stand_ins, where=np.isnan(self.z))

    def sum_over(self, rows: Ints, function: Callable[[Ints], Array]) -> Array:
        """Add up `function` over blocks of `rows`, in threads."""
        size = int(np.clip(max(2**19, self.z.size // 4) // len(self.z), 16, _BLOCK))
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
        n_rows, n_columns = self.z.shape
        # All pairs then come at once, and many of them both ways round.
        if n_rows <= _BLOCK < n_columns:
            keys = np.minimum(left, right) * n_rows + np.maximum(left, right)
            (found,) = (merged := np.bincount(keys, weights)).nonzero()
            (left, right), weights = np.divmod(found, n_rows), merged[found]
        out = np.zeros(n_columns)

        def add(chunks: slice) -> None:
            first, stop = _CHUNKS * chunks.start, _CHUNKS * chunks.stop
            kernels.add_differences(self.z, left, right, weights, squared, first, out[first:stop])

        self.data.workers.share_out(add, -(-n_columns // _CHUNKS), _SHARE_WORK / (len(left) + 1))
        if self.gaps:
            changes = np.zeros(len(self.gaps.nominal))
            for owners, others in ((left, right), (right, left)):
                kernels.add_gap_differences(self.gaps, owners, others, weights, changes)
            out[self.data.incomplete] += changes
        return out


class Distances:
    """Distances between rows, in a given precision, for a search that starts from `n_starts` rows.

    Where the whole table is small, and most of it is wanted, each pair is measured only once.
    """

    def __init__(self, space: Space, dtype: type, n_starts: int) -> None:
        self.space, nominal, (n_rows, n_columns) = space, space.data.nominal, space.z.shape
        self.numbers = space.part(~nominal & (not space.squared), dtype)
        self.codes = space.part(nominal, dtype)
        self.half, self.factor = dtype(0.5), dtype(-2)
        self.sizes = (self.numbers.sum(axis=1, dtype=float) + nominal.sum() / 2).astype(dtype)
        # Any origin near the middle keeps the products small, and so their rounding errors.
        middle = space.z[:: max(n_rows // 12, 1)].mean(axis=0)
        centred = space.part(~nominal & space.squared, dtype, middle)
        self.chunks = [centred[:, span] for span in spans(centred.shape[1], _PRODUCT_CHUNK)]
        self.norms: Floats = sum((np.vecdot(c, c) for c in self.chunks), np.zeros(n_rows, dtype))
        self.table: Floats | None = None
        fits = n_rows**2 <= max(_TABLE_CELLS, space.z.size)
        if fits and n_columns >= _TABLE_COLUMNS and 2 * n_starts > n_rows:
            self.table = self._tabulated()

    def _tabulated(self) -> Floats:
        (n_rows, n_columns), side = self.space.z.shape, _TILE
        # Only a matrix product halves its own work on the diagonal, and shares out a lone tile.
        if self.numbers.size or self.codes.size:
            side = min(max(n_rows // 4 + 1, isqrt(_TILE_WORK // n_columns)), _TILE)
        table, parts = np.empty((n_rows, n_rows), self.sizes.dtype), spans(n_rows, side)

        def fill(tile: tuple[slice, slice]) -> None:
            table[tile] = distances = self.between(*tile)
            if tile[0] != tile[1]:
                table[tile[::-1]] = distances.T

        tiles = [*combinations(parts, 2), *zip(parts, parts, strict=True)]
        list(self.space.data.workers.map(fill, tiles))
        return table

    def between(self, down: Rows, across: Rows) -> Floats:
        """A new matrix, with a row for each of `down` and a column for each of `across`."""
        if self.table is not None:
            return np.array(self.table[down, across], order="C")
        sizes = self.sizes + self.norms
        if self.chunks:
            # BLAS's own threads would go on spinning, and slow what follows.
            workers = self.space.data.workers.quiet()
            out = reduce(iadd, workers.map(lambda c: c[down] @ c[across].T, self.chunks))
            kernels.from_products(sizes[down], sizes[across], out)
        else:
            out = np.add.outer(sizes[down], sizes[across])
        for points, match in ((self.numbers, None), (self.codes, self.half)):
            if points.size:
                kernels.add_overlaps(points[down], points[across], match, self.factor, out)
        if self.space.gaps:
            out += self._for_gaps(down, across) + self._for_gaps(across, down).T
        return np.asarray(out)

    def _for_gaps(self, owners: Rows, others: Rows) -> Floats:
        gaps = self.space.gaps
        assert gaps
        rows, partners = np.arange(len(self.sizes))[owners], gaps.partners[:, others]
        out = np.zeros((len(rows), partners.shape[1]))
        kernels.add_gap_distances(gaps, rows, np.ascontiguousarray(partners), out)
        return out


class Nearest:
    """Finds exact nearest neighbours, shortlisting them in single precision."""

    def __init__(self, space: Space, k: int, n_starts: int) -> None:
        self.space, self.k = space, min(k, int(np.diff(space.class_starts).max()))
        self.rough = rough = Distances(space, np.float32, n_starts)

        # A bound on the error of each row's rough distances: a rounding for each term of each sum.
        n_columns, self.errors = space.z.shape[1], np.zeros(len(space.z))
        for sizes, chunk_size in ((rough.norms, _PRODUCT_CHUNK), (rough.sizes, kernels.CHUNK)):
            terms = min(n_columns, chunk_size) + n_columns / kernels.CHUNK + 8
            self.errors += 2 * terms * _SINGLE_ROUNDING * (sizes + sizes.max())
        if space.gaps:
            self.errors += 4 * n_columns * _SINGLE_ROUNDING

    def of(self, rows: Ints) -> Pairs:
        """Each row's nearest in every class. Rows tied for the last place share it."""
        space, margins = self.space, 2 * self.errors[rows]
        rough = self.rough.between(slice(None), as_run(rows))
        if space.data.sampling.groups is None:
            rough[rows, np.arange(len(rows))] = _FAR
        else:
            rough[space.units[:, None] == space.units[rows]] = _FAR
        marks = self._shortlist(rough, margins)
        room = np.bitwise_count(marks).sum()
        pairs, shares = np.empty((2, room), dtype=int), np.empty(room)
        work = np.empty(self.k), np.empty(len(rough)), np.empty(len(rough) + 1, int)
        count = kernels.nearest(
            space.z, space.gaps, space.squared, rows, rough, margins, space.class_starts, marks,
            work, pairs, shares,
        )  # fmt: skip
        return self._weighted(Pairs(pairs[0, :count], pairs[1, :count], shares[:count]))

    def _shortlist(self, rough: Floats, margins: Floats) -> Ints:
        """Marks for those who may be among the nearest. Each column is one search, and all run at once."""
        starts, width = self.space.class_starts, rough.shape[1]
        bounds = np.full((len(starts) - 1, width), _FAR / 2, np.float32)
        work = np.empty(width, np.int32), np.empty((self.k, width), np.int32)
        # Floats from 0 up have the order of their bits, whose minima compile to faster code.
        kernels.bound_smallest(rough.view(np.int32), starts, *work, bounds.view(np.int32))
        limits = (np.maximum(bounds, 0) + margins).astype(np.float32)
        marks = np.zeros((len(rough) // 32 + 1, width), np.uint32)
        kernels.mark_within(rough, starts, limits, marks)
        return marks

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
