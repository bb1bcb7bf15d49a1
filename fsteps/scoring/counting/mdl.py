"""Fayyad and Irani's cuts: split a column where the classes change, while it pays for its description."""

import numpy as np

from fsteps.runtime.arrays import Floats, Ints, Weights
from fsteps.runtime.jit import kernel
from fsteps.scoring.counting.codes import Codes, encode
from fsteps.scoring.counting.counts import n_log_n_up_to
from fsteps.scoring.dataset import Dataset

_ROUNDING = 1e-12


def mdl_codes(data: Dataset, y: Ints, units: Floats | None = None) -> Codes:
    """Numeric columns cut by the classes `y`. For each, `units` rows are worth one independent row."""
    table, n_classes = n_log_n_up_to(data.n_rows), int(y.max()) + 1

    def cut(columns: Floats, positions: Ints) -> tuple[Ints, Ints]:
        order = np.argsort(columns, axis=1)
        starts_bin, bins = np.zeros((2, *columns.shape), dtype=int)
        _mark_cuts(
            np.take_along_axis(columns, order, axis=1),
            y[order],
            None if data.weights is None else data.weights[order],
            data.n_rows - np.isnan(columns).sum(axis=1),
            np.ones(len(columns)) if units is None else units[positions],
            np.zeros((2, n_classes), int if data.weights is None else float),
            table,
            starts_bin,
        )
        ordered_bins = np.cumsum(starts_bin, axis=1)
        np.put_along_axis(bins, order, ordered_bins, axis=1)
        return bins, ordered_bins[:, -1] + 1

    return encode(data, cut, data.n_rows)


@kernel
def _term(size: float, n_log_n: Floats, weights: Weights) -> float:
    if weights is None:
        return float(n_log_n[int(size)])
    return size * np.log(size) if size > 0 else 0.0


@kernel
def _tally(
    y: Ints, weights: Weights, column: int, start: int, stop: int, counts: Floats, n_log_n: Floats
) -> tuple[float, float, int]:
    """Count the classes of some rows. Returns their size and entropy, and how many classes occur."""
    counts[:] = 0
    for row in range(start, stop):
        counts[y[column, row]] += 1 if weights is None else weights[column, row]
    size, terms, present = counts.sum(), 0.0, 0
    for count in counts:
        terms += _term(count, n_log_n, weights)
        present += count > 0
    return size, (_term(size, n_log_n, weights) - terms) / size, present


@kernel
def _mark_cuts(
    values: Floats,
    y: Ints,
    weights: Weights,
    sizes: Ints,
    units: Floats,
    counts: Floats,
    n_log_n: Floats,
    starts_bin: Ints,
) -> None:
    """Each row of `values` is sorted, and observed up to its size.

    Of equally good cuts it takes the most central, and then the widest, which a negated column shares.
    """
    left, right = counts[0], counts[1]
    for j in range(len(values)):
        x, marks, start = values[j], starts_bin[j], 0
        while start < sizes[j]:
            stop = start + 1
            while stop < sizes[j] and not marks[stop]:
                stop += 1
            n, whole, k = _tally(y, weights, j, start, stop, right, n_log_n)
            left[:] = 0
            terms, passed = _term(n, n_log_n, weights) - n * whole, 0 * n
            best, cut, best_merit = 1e300, 0, (0, 0.0)
            for row in range(start, stop - 1 if k > 1 else start):
                weight = 1 if weights is None else weights[j, row]
                a, b, passed = left[y[j, row]], right[y[j, row]], passed + weight
                terms += _term(a + weight, n_log_n, weights) - _term(a, n_log_n, weights)
                terms += _term(b - weight, n_log_n, weights) - _term(b, n_log_n, weights)
                left[y[j, row]], right[y[j, row]] = a + weight, b - weight
                split = (
                    _term(passed, n_log_n, weights) + _term(n - passed, n_log_n, weights) - terms
                )
                if split < best + _ROUNDING * n and x[row] < x[row + 1]:
                    merit = min(row + 1 - start, stop - row - 1), x[row + 1] - x[row]
                    if split < best - _ROUNDING * n or merit > best_merit:
                        best, cut, best_merit = split, row + 1, merit
            if cut:
                _, below, k_below = _tally(y, weights, j, start, cut, left, n_log_n)
                _, above, k_above = _tally(y, weights, j, cut, stop, right, n_log_n)
                places = max(min(n / units[j], stop - start) - 1.0, 1.0)
                coding = k * np.log(3.0) + np.log1p(-2 * 3.0**-k)
                cost = np.log(places) + coding - k * whole + k_below * below + k_above * above
                if n * whole - best > cost * units[j]:
                    marks[cut] = 1
                    continue
            start = stop
