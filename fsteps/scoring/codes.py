"""Columns as small whole numbers, made from a block of whole columns at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fsteps.numerics.moments import extremes, nonzero
from fsteps.runtime.arrays import Array, Bools, Floats, Ints, Weights
from fsteps.runtime.jit import kernel
from fsteps.scoring.dataset import Dataset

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

    def fill(span: slice) -> None:
        columns, numeric = data.block(span).T, np.flatnonzero(~nominal[span])
        bins: Array = columns
        if len(numeric) == len(columns):
            bins, n_observed[span] = cut(columns, span.start + numeric)
        missing = np.isnan(columns) if incomplete[span].any() else None
        if 0 < len(numeric) < len(columns):
            bins[numeric], n_observed[span][numeric] = cut(columns[numeric], span.start + numeric)
        codes[span] = bins if missing is None else np.where(missing, n_observed[span, None], bins)

    data.each_block(fill)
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
    if weights is None:
        ordered, below = np.sort(columns, axis=1), np.arange(columns.shape[1] + 1.0)[None]
    else:
        order = np.argsort(columns, axis=1)
        ordered, below = np.take_along_axis(columns, order, axis=1), np.zeros((len(columns), 1))
        below = np.hstack([below, np.cumsum(weights[order], axis=1)])
    n_observed = np.full(len(columns), columns.shape[1])
    if (gappy := np.isnan(ordered[:, -1])).any():
        n_observed[gappy] -= np.isnan(ordered[gappy]).sum(axis=1)
        columns = np.where(np.isnan(columns), 0, columns)
    codes = np.zeros(columns.shape, np.min_scalar_type(bins + 1))
    return codes, _cut_sorted(columns, ordered, below, n_observed, bins, codes)


@kernel
def _rank(values: Floats, start: int, stop: int, value: float, inclusive: bool) -> int:
    """Where sorted values reach `value`, or if `inclusive` pass it, between two positions."""
    while start < stop:
        middle = (start + stop) // 2
        if values[middle] < value or (inclusive and values[middle] == value):
            start = middle + 1
        else:
            stop = middle
    return start


@kernel
def _cut_sorted(
    columns: Floats, ordered: Floats, below: Floats, n_observed: Ints, bins: int, codes: Array
) -> Ints:
    """Fill in `codes`, and count each column's bins. `below` has the weight before each position."""
    n_bins, starts = np.zeros(len(columns), np.int64), np.zeros(bins + 2, np.int64)
    for j in range(len(columns)):
        x, mass, n = ordered[j], below[min(j, len(below) - 1)], n_observed[j]
        count = start = 0
        while start < n and count <= bins:
            starts[count], count, value, start = start, count + 1, x[start], start + 1
            if start < n and x[start] == value:
                start = _rank(x, start, n, value, True)
        if count > bins:
            count, slack = 1, 1e-11 * mass[n]
            for k in range(1, bins):
                border = mass[n] * k / bins
                first = int(border) if mass[1] == 1 else 0
                if not mass[first] <= border < mass[first + 1]:
                    first = _rank(mass, 0, n, border, True) - 1
                value, stop = x[first], first + 1
                if first and x[first - 1] == value:
                    first = _rank(x, 0, first, value, False)
                if stop < n and x[stop] == value:
                    stop = _rank(x, stop, n, value, True)
                past = (mass[first] + mass[stop]) / 2 - border
                is_on = abs(past) <= slack
                if (2 * k <= bins if is_on else past > 0) and first > starts[count - 1]:
                    starts[count], count = first, count + 1
                if (2 * k >= bins if is_on else past < 0) and starts[count - 1] < stop < n:
                    starts[count], count = stop, count + 1
        column, its_codes, n_bins[j] = columns[j], codes[j], count
        for k in range(1, count, 2):  # Two edges to a pass.
            edge, next_edge = x[starts[k]], x[starts[k + 1]] if k + 1 < count else np.inf
            for row in range(len(column)):
                its_codes[row] += (column[row] >= edge) + (column[row] >= next_edge)
    return n_bins
