"""Cutting numeric columns into bins of equal width, or of equal count."""

import numpy as np

from fsteps.numerics.moments import extremes, nonzero
from fsteps.numerics.network import SHORT, TILE_FLOATS, sort_eight
from fsteps.numerics.order_kernels import PER_LOAD, Sieve, few_values, sort_around
from fsteps.runtime.arrays import Array, Floats, Ints, Weights, read_only
from fsteps.runtime.jit import bare_kernel, inner_kernel
from fsteps.runtime.lanes import LANE_FLOATS, load, lowest_bit, pairs_equal, scratch

# Fewer cells are not worth compiling the quick way for, and more bins are quicker by sorting.
_QUICK_CELLS, _QUICK_BINS = 2**15, 16
# Up to so many rows, sorting eight columns at a time is quickest.
_SHORT = SHORT // 2


def equal_width(columns: Floats, bins: int) -> tuple[Array, Ints]:
    """As floats with a fraction. The bins reach a thousandth of the range past each end, as in praznik."""
    low, high = extremes(columns.T)
    numbers = columns - low[:, None]
    numbers *= (bins / 1.002001 / nonzero(high - low))[:, None]
    numbers += bins / 1002.001
    return numbers, np.full(len(columns), bins)


def equal_count(
    columns: Floats, bins: int, weights: Weights, is_complete: bool = False
) -> tuple[Array, Ints]:
    """Each value goes to the bin that holds its mean rank, unless there are no more values than bins.

    So that a negated column has the same bins, a value on a border goes towards the median, and a
    median on a border gets a bin to itself.
    """
    (n_columns, n_rows), edges = columns.shape, np.zeros(bins + 3)
    codes, n_bins = np.zeros(columns.shape, np.min_scalar_type(bins + 1)), np.zeros(n_columns, int)
    below, rest = np.arange(n_rows + 1.0)[None], np.arange(n_columns)
    if weights is None:
        is_large = columns.size >= _QUICK_CELLS
        if is_large and n_rows <= _SHORT and is_complete:
            _cut_short(read_only(columns), below[0], bins, edges, codes, n_bins)
        elif is_large and bins <= _QUICK_BINS:
            quick = rest if is_complete else rest[~np.isnan(columns).any(axis=1)]
            sieve = Sieve.of(n_rows, [n_rows * k // bins for k in range(1, bins)])
            firsts = np.zeros(len(edges), np.int16)
            _cut_quickly(
                read_only(columns), quick, below[0], bins, sieve, firsts, edges, codes, n_bins
            )
        if not (rest := (n_bins == 0).nonzero()[0]).size:
            return codes, n_bins
        ordered = np.sort(columns := columns[rest], axis=1)
    else:
        order = np.argsort(columns, axis=1)
        ordered = np.take_along_axis(columns, order, axis=1)
        below = np.hstack([np.zeros((n_columns, 1)), np.cumsum(weights[order], axis=1)])
    missing = np.isnan(columns)
    n_observed, columns = n_rows - missing.sum(axis=1), np.where(missing, 0, columns)
    _cut_sorted(columns, rest, ordered, below, n_observed, bins, edges, codes, n_bins)
    return codes, n_bins


@inner_kernel
def _edges(x: Floats, mass: Floats, bins: int, edges: Floats) -> int:
    """Find where each bin starts, and count them. `mass` has the weight before each place in `x`.

    The values need be in order only at the borders.
    """
    n, count, start, stop, first = len(x), 1, 0, 0, 0
    slack = 1e-11 * mass[n]
    for k in range(1, bins):
        border = mass[n] * k / bins
        place = int(border) if mass[1] == 1 else 0
        if not mass[place] <= border < mass[place + 1]:
            place = stop - 1 if stop else 0
            while mass[place + 1] <= border:
                place += 1
        if place >= stop:
            first, stop = place, place + 1
            while first and x[first - 1] == x[place]:
                first -= 1
            while stop < n and x[stop] == x[place]:
                stop += 1
        past = (mass[first] + mass[stop]) / 2 - border
        is_on = abs(past) <= slack
        if (2 * k <= bins if is_on else past > 0) and first > start:
            edges[count], count, start = x[place], count + 1, first
        if (2 * k >= bins if is_on else past < 0) and start < stop < n:
            edges[count], count, start = np.nextafter(x[place], np.inf), count + 1, stop
    return count


@inner_kernel
def _code(column: Array, edges: Array, count: int, codes: Array) -> None:
    """Add to each code how many of the edges its value has reached."""
    for k in range(1, count, 2):  # Two edges to a pass.
        edge, next_edge, is_pair = edges[k], edges[k + 1], k + 1 < count
        for row in range(len(codes)):
            codes[row] += (column[row] >= edge) + ((column[row] >= next_edge) & is_pair)


@inner_kernel
def _cut(column: Floats, x: Floats, mass: Floats, bins: int, edges: Floats, codes: Array) -> int:
    """Code a column whose sorted values are `x`, and count its bins."""
    count = 0
    for place in range(len(x)):
        if not place or x[place] != x[place - 1]:
            edges[count], count = x[place], count + 1
        if count > bins:
            count = _edges(x, mass, bins, edges)
            break
    _code(column, edges, count, codes)
    return count


@bare_kernel
def _cut_sorted(
    columns: Floats,
    places: Ints,
    ordered: Floats,
    below: Floats,
    n_observed: Ints,
    bins: int,
    edges: Floats,
    codes: Array,
    n_bins: Ints,
) -> None:
    for j in range(len(columns)):
        x, mass = ordered[j, : n_observed[j]], below[min(j, len(below) - 1)]
        n_bins[places[j]] = _cut(columns[j], x, mass, bins, edges, codes[places[j]])


@bare_kernel
def _cut_short(
    columns: Floats, mass: Floats, bins: int, edges: Floats, codes: Array, n_bins: Ints
) -> None:
    tile = scratch(TILE_FLOATS, np.float64)[: LANE_FLOATS * columns.shape[1]]
    for j in range(len(columns)):
        if j % LANE_FLOATS == 0:
            sort_eight(columns, j, tile)
        x = tile[j % LANE_FLOATS :: LANE_FLOATS]
        n_bins[j] = _cut(columns[j], x, mass, bins, edges, codes[j])


@inner_kernel
def _code_by_buckets(
    column: Floats, edges: Floats, count: int, sieve: Sieve, firsts: Ints, codes: Array
) -> None:
    """As `_code`, which is several times quicker on buckets. `firsts` gets each bin's first whole one."""
    (buckets, _, found, starts, stops, x), k = sieve, 0
    for number in range(1, count):
        edge = edges[number]
        while k + 1 < len(found) and x[starts[k + 1]] <= edge:
            k += 1
        bucket, low, high = found[k], x[starts[k]], x[stops[k] - 1]
        firsts[number] = bucket + (edge > low)
        for first in range(0, len(column) if low < edge <= high else 0, PER_LOAD):
            members = pairs_equal(load(buckets, 2 * first), bucket)
            while members:
                row, members = first + lowest_bit(members), members & (members - 1)
                codes[row] += column[row] >= edge
    _code(buckets, firsts, count, codes)


@bare_kernel
def _cut_quickly(
    columns: Floats,
    chosen: Ints,
    mass: Floats,
    bins: int,
    sieve: Sieve,
    firsts: Ints,
    edges: Floats,
    codes: Array,
    n_bins: Ints,
) -> None:
    """Without sorting whole columns. One that needs that gets 0 bins."""
    count, ends = 0, scratch(_QUICK_BINS, np.int64)
    for j in chosen:
        column, n_shown = columns[j], 0
        # A sample is tried first after a column of few values, since those tend to come together.
        count = few_values(column, bins, edges, ends) if count <= bins else 0
        if not 0 < count <= bins:
            n_shown = sort_around(column, sieve)
            count = max(count, n_shown)
            if count <= bins:
                count = few_values(column, bins, edges, ends)
        if count <= bins:
            n_bins[j] = count
            _code(column, edges, count, codes[j])
        elif n_shown:
            n_bins[j] = _edges(sieve.x, mass, bins, edges)
            _code_by_buckets(column, edges, n_bins[j], sieve, firsts, codes[j])
