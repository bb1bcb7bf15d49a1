"""Columns as small whole numbers, made from a block of whole columns at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fsteps.numerics.moments import extremes, nonzero
from fsteps.runtime.arrays import Array, Bools, Floats, Ints, Weights
from fsteps.runtime.jit import kernel
from fsteps.scoring.dataset import Dataset

_SAMPLE = 24

Cut = Callable[[Floats, Ints], tuple[Array, Ints]]
"""From numeric columns, a row for each, and their positions: their bins, and how many each has.

The bin of a missing value does not matter.
"""


@dataclass(frozen=True, eq=False)
class Codes:
    """A row of codes for each column, and how many levels each has.

    The last level of an `incomplete` column is "missing".
    """

    codes: Array
    n_levels: Ints
    incomplete: Bools

    def columns(self, positions: Ints) -> "Codes":
        return Codes(self.codes[positions], self.n_levels[positions], self.incomplete[positions])

    def missing(self, positions: Ints) -> Bools:
        first_unused = self.n_levels[positions] - self.incomplete[positions]
        return np.asarray(self.codes[positions] == first_unused[:, None])


def encode(data: Dataset, cut: Cut, most_bins: int) -> Codes:
    """Nominal columns keep their levels, and numeric ones are cut."""
    most = max(most_bins, int(data.n_levels.max()))
    codes = np.empty((data.n_columns, data.n_rows), np.min_scalar_type(most))
    n_observed, nominal, incomplete = data.n_levels.copy(), data.nominal, data.incomplete

    def of_block(span: slice) -> tuple[Array, Ints]:
        columns, numeric = data.block(span).T, np.flatnonzero(~nominal[span])
        bins: Array = columns
        counts = data.n_levels[span].copy()
        if len(numeric) == len(columns):
            bins, counts = cut(columns, span.start + numeric)
        missing = np.isnan(columns) if incomplete[span].any() else None
        if 0 < len(numeric) < len(columns):
            bins[numeric], counts[numeric] = cut(columns[numeric], span.start + numeric)
        bins = bins if missing is None else np.where(missing, counts[:, None], bins)
        return bins.astype(np.min_scalar_type(counts.max()), copy=False), counts

    def receive(span: slice, coded: tuple[Array, Ints]) -> None:
        codes[span], n_observed[span] = coded

    data.gather(of_block, receive)
    narrowest = np.min_scalar_type(n_observed.max())
    return Codes(codes.astype(narrowest, copy=False), n_observed + incomplete, incomplete)


def equal_width(columns: Floats, bins: int) -> tuple[Array, Ints]:
    """As floats with a fraction. The bins reach a thousandth of the range past each end, as in praznik."""
    low, high = extremes(columns.T)
    numbers = columns - low[:, None]
    numbers *= (bins / 1.002001 / nonzero(high - low))[:, None]
    numbers += bins / 1002.001
    return numbers, np.full(len(columns), bins)


def equal_count(columns: Floats, bins: int, weights: Weights) -> tuple[Array, Ints]:
    """Each value goes to the bin that holds its mean rank, unless there are no more values than bins.

    So that a negated column has the same bins, a value on a border goes towards the median, and a
    median on a border gets a bin to itself.
    """
    n_observed, missing = np.full(len(columns), columns.shape[1]), np.isnan(columns)
    below = np.arange(columns.shape[1] + 1.0)[None]
    if weights is not None:
        order = np.argsort(columns, axis=1)
        ordered = np.take_along_axis(columns, order, axis=1)
        below = np.hstack([np.zeros((len(columns), 1)), np.cumsum(weights[order], axis=1)])
    if missing.any():
        n_observed -= missing.sum(axis=1)
        ordered = np.sort(columns, axis=1) if weights is None else ordered
        columns = np.where(missing, 0, columns)
    elif weights is None:
        ordered = np.empty(columns.shape)
        if (crowded := np.flatnonzero(_sort_at_borders(columns, bins, ordered))).size:
            ordered[crowded] = np.sort(columns[crowded], axis=1)
    codes = np.zeros(columns.shape, np.min_scalar_type(bins + 1))
    return codes, _cut_sorted(columns, ordered, below, n_observed, bins, codes)


@kernel
def _sort_few(column: Floats, found: Floats, ordered: Floats) -> bool:
    """Sort a column by counting, if a sample shows all its values and `found` has room for them."""
    count = 0
    for row in range(0, len(column), len(column) // _SAMPLE + 1):
        value, place = column[row], 0
        while place < count and found[place] < value:
            place += 1
        if place == count or found[place] != value:
            if count == len(found):
                return False
            for later in range(count, place, -1):
                found[later] = found[later - 1]
            found[place], count = value, count + 1
    start = 0
    for value in found[:count]:
        size = 0
        for row in range(len(column)):
            size += column[row] == value
        ordered[start : start + size] = value
        start += size
    return start == len(column)


@kernel
def _sort_at_borders(columns: Floats, bins: int, ordered: Floats) -> Bools:
    """Deal each column into buckets of equal width, and sort only those that hold a bin's border.

    That takes half the time of a sort. Returns the columns too crowded for it, left unsorted.
    """
    n = columns.shape[1]
    n_buckets = min(n // 4 + 2 * bins, 4096)
    keys, free = np.zeros(n, np.uint32), np.zeros(n_buckets, np.uint32)
    crowded, found = np.zeros(len(columns), np.bool_), np.zeros(5)
    for j in range(len(columns)):
        column, x = columns[j], ordered[j]
        if _sort_few(column, found, x):
            continue
        low = high = column[0]
        for row in range(0, n, n // _SAMPLE + 1):  # A sample's range seldom includes a wild value.
            low, high = min(low, column[row]), max(high, column[row])
        scale = (n_buckets - 3) / max(high - low, 1e-300)
        if not scale:
            crowded[j] = True
            continue
        for row in range(n):
            keys[row] = np.int32(min(max((column[row] - low) * scale + 1, 0.0), n_buckets - 1.0))
        free[:] = 0
        for row in range(n):
            free[keys[row]] += 1
        start = n_used = 0
        for bucket in range(n_buckets):
            n_used += free[bucket] > 0
            free[bucket], start = start, start + free[bucket]
        for row in range(n):
            key = keys[row]
            x[free[key]] = column[row]
            free[key] += 1
        start, k, moves = 0, 1, 2 * n + 200
        for stop in free:
            if stop * bins > n * k or n_used <= bins:
                for place in range(start + 1, stop):
                    value = x[place]
                    while place > start and x[place - 1] > value and moves:
                        x[place], place, moves = x[place - 1], place - 1, moves - 1
                    x[place] = value
                while stop * bins > n * k:
                    k += 1
            start = stop
        crowded[j] = not moves
    return crowded


@kernel
def _rank(values: Floats, value: float) -> int:
    """How many of the sorted `values` are at most `value`. It compiles faster than searchsorted."""
    start, stop = 0, len(values)
    while start < stop:
        middle = (start + stop) // 2
        if values[middle] <= value:
            start = middle + 1
        else:
            stop = middle
    return start


@kernel
def _cut_sorted(
    columns: Floats, ordered: Floats, below: Floats, n_observed: Ints, bins: int, codes: Array
) -> Ints:
    """Fill in `codes`, and count each column's bins. `below` has the weight before each position.

    A column of more values than bins need be in order only at the borders.
    """
    n_bins, edges = np.zeros(len(columns), np.int64), np.zeros(bins + 2)
    for j in range(len(columns)):
        x, mass, n = ordered[j], below[min(j, len(below) - 1)], n_observed[j]
        count = start = 0
        while start < n and count <= bins:
            value = edges[count] = x[start]
            count, start = count + 1, start + 1
            if start < n and x[start] == value:
                start += _rank(x[start:n], value)
        if count > bins:
            count, start, slack = 1, 0, 1e-11 * mass[n]
            for k in range(1, bins):
                border = mass[n] * k / bins
                first = int(border) if mass[1] == 1 else 0
                if not mass[first] <= border < mass[first + 1]:
                    first = _rank(mass[:n], border) - 1
                value, stop = x[first], first + 1
                if first and x[first - 1] == value:
                    first = _rank(x[:first], np.nextafter(value, -np.inf))
                if stop < n and x[stop] == value:
                    stop += _rank(x[stop:n], value)
                past = (mass[first] + mass[stop]) / 2 - border
                is_on = abs(past) <= slack
                if (2 * k <= bins if is_on else past > 0) and first > start:
                    edges[count], count, start = value, count + 1, first
                if (2 * k >= bins if is_on else past < 0) and start < stop < n:
                    edges[count], count, start = np.nextafter(value, np.inf), count + 1, stop
        column, its_codes, n_bins[j] = columns[j], codes[j], count
        for k in range(1, count, 2):  # Two edges to a pass.
            edge, next_edge = edges[k], edges[k + 1] if k + 1 < count else np.inf
            for row in range(len(column)):
                its_codes[row] += (column[row] >= edge) + (column[row] >= next_edge)
    return n_bins
