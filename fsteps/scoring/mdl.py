"""Fayyad and Irani's cuts: split a column where the classes change, while it pays for its description."""

import numpy as np

from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.jit import kernel
from fsteps.scoring.counts import Codes, n_log_n
from fsteps.scoring.dataset import Dataset


def mdl_codes(data: Dataset, y: Ints) -> Codes:
    """Numeric columns cut by the classes `y`. Missing is the last level, used or not."""
    table, n_classes = n_log_n(np.arange(data.n_rows + 1)), int(y.max()) + 1
    codes = np.empty(data.x.T.shape, dtype=np.uint32)
    n_levels = np.where(data.nominal, data.n_levels, 0) + 1

    def cut(columns: Floats) -> Ints:
        order = np.argsort(columns, axis=1)
        values, classes = np.take_along_axis(columns, order, axis=1), y[order]
        if not (rises := np.diff(values, axis=1, prepend=np.nan) != 0).all():
            # Equal values go in order of class, so that the order of rows has no effect.
            classes = np.sort(np.cumsum(rises, axis=1) * n_classes + classes, axis=1) % n_classes
        starts_bin, bins = np.zeros((2, *columns.shape), dtype=int)
        _mark_cuts(
            values,
            classes,
            data.n_rows - np.isnan(columns).sum(axis=1),
            n_classes,
            table,
            starts_bin,
        )
        np.put_along_axis(bins, order, np.cumsum(starts_bin, axis=1), axis=1)
        return bins

    def fill(span: slice) -> None:
        columns, numeric = data.block(span).T, ~data.nominal[span]
        missing = np.isnan(columns)
        if numeric.any():
            columns[numeric] = cut(columns[numeric])
            n_levels[span][numeric] = columns[numeric].max(axis=1) + 2
        codes[span] = np.where(missing, n_levels[span, None] - 1, columns)

    data.each_block(fill)
    return Codes(codes, n_levels)


@kernel
def _tally(y: Ints, start: int, stop: int, counts: Ints, n_log_n: Floats) -> tuple[float, int]:
    """Count the classes of some rows. Returns their entropy, and how many classes occur."""
    counts[:] = 0
    for row in range(start, stop):
        counts[y[row]] += 1
    total, present = n_log_n[stop - start], 0
    for count in counts:
        total -= n_log_n[count]
        present += count > 0
    return total / max(stop - start, 1), present


@kernel
def _mark_cuts(
    values: Floats, classes: Ints, sizes: Ints, n_classes: int, n_log_n: Floats, starts_bin: Ints
) -> None:
    """Each row of `values` is sorted, and observed up to its size.

    To give FSelectorRcpp's numbers, this leaves out two rows as that does: the one after a cut, when
    searching on from it, and the one before a proposed cut, when pricing it.
    """
    left, right = np.zeros(n_classes, np.int64), np.zeros(n_classes, np.int64)
    for column in range(len(values)):
        x, y, marks = values[column], classes[column], starts_bin[column]
        start = 0
        while start < sizes[column]:
            stop = start + 1
            while stop < sizes[column] and not marks[stop]:
                stop += 1
            first = start + (start > 0)
            n = stop - first
            whole, k = _tally(y, first, stop, right, n_log_n)
            left[:] = 0
            terms, best, cut = n_log_n[n] - n * whole, 1e300, 0
            for row in range(first, stop - 1):
                a, b = left[y[row]], right[y[row]]
                terms += n_log_n[a + 1] - n_log_n[a] + n_log_n[b - 1] - n_log_n[b]
                left[y[row]], right[y[row]] = a + 1, b - 1
                split = (n_log_n[row + 1 - first] + n_log_n[stop - row - 1] - terms) / n
                if split < best - 1e-12 and x[row] < x[row + 1]:
                    best, cut = split, row + 1
            if cut and k > 1:
                below, k_below = _tally(y, first, cut - 1, left, n_log_n)
                above, k_above = _tally(y, cut, stop, right, n_log_n)
                coding = k * np.log(3.0) + np.log1p(-2 * 3.0**-k)
                cost = np.log(n - 1.0) + coding - k * whole + k_below * below + k_above * above
                if whole - best >= cost / n:
                    marks[cut] = 1
                    continue
            start = stop
