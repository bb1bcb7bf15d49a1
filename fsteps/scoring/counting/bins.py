"""Cutting numeric columns into bins of equal width, or of equal count."""

import numpy as np

from fsteps.numerics.moments import extremes, nonzero
from fsteps.runtime.arrays import Array, Floats, Ints, Weights
from fsteps.runtime.jit import bare_kernel, inner_kernel
from fsteps.runtime.lanes import load, lowest_bit, pairs_equal, scratch

_SAMPLE, _MOST_BUCKETS = 24, 4096
_1 = np.uint64(1)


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
    (n_columns, n_rows), edges = columns.shape, np.empty(bins + 8)
    codes, n_bins = np.zeros(columns.shape, np.min_scalar_type(bins + 1)), np.zeros(n_columns, int)
    below, rest = np.arange(n_rows + 1.0)[None], np.arange(n_columns)
    if weights is None:
        quick = rest if is_complete else rest[~np.isnan(columns).any(axis=1)]
        keys, x = np.full(n_rows + 32, _MOST_BUCKETS, np.uint16), np.empty(n_rows)
        _cut_quickly(columns, quick, below[0], bins, keys, x, edges, codes, n_bins)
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
def _code(column: Floats, edges: Floats, count: int, codes: Array) -> None:
    """Six edges to a pass. Sums of floats make quicker vector code than those of booleans."""
    for k in range(count, count + 5):
        edges[k] = np.inf
    for k in range(1, count, 6):
        six = edges[k], edges[k + 1], edges[k + 2], edges[k + 3], edges[k + 4], edges[k + 5]
        for row in range(len(column)):
            passed = 0.0
            for edge in six:
                passed += 1.0 if column[row] >= edge else 0.0
            codes[row] += np.int32(passed)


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
        x, count = ordered[j, : n_observed[j]], 0
        for place in range(len(x)):
            if not place or x[place] != x[place - 1]:
                edges[count], count = x[place], count + 1
            if count > bins:
                count = _edges(x, below[min(j, len(below) - 1)], bins, edges)
                break
        _code(columns[j], edges, count, codes[places[j]])
        n_bins[places[j]] = count


@inner_kernel
def _few_values(column: Floats, most: int, found: Floats) -> int:
    """How many values there are, if a sample shows them all and they are at most `most`; or else 0."""
    count = 0
    for row in range(0, len(column), len(column) // (4 * _SAMPLE) + 1):
        value, place = column[row], 0
        for other in range(count):
            place += found[other] < value
        if place == count or found[place] != value:
            if count == most:
                return 0
            for later in range(count, place, -1):
                found[later] = found[later - 1]
            found[place], count = value, count + 1
    n_known = 0
    for place in range(count):
        for row in range(len(column)):
            n_known += column[row] == found[place]
    return count if n_known == len(column) else 0


@inner_kernel
def _deal(column: Floats, keys: Ints, starts: Ints) -> int:
    """Give each row a bucket of equal width. Find where each starts, and count those that are used."""
    low = high = column[0]
    for row in range(
        0, len(column), len(column) // _SAMPLE + 1
    ):  # A sample seldom has a wild value.
        low, high = min(low, column[np.uint64(row)]), max(high, column[np.uint64(row)])
    scale, last = max((len(starts) - 4) / max(high - low, 1e-300), 1e-300), len(starts) - 2.0
    for row in range(len(column)):
        keys[row] = np.int32(min(max((column[row] - low) * scale + 1, 0.0), last))
    for bucket in range(len(starts)):
        starts[bucket] = 0
    for row in range(len(column)):
        starts[keys[row]] += 1
    total = n_used = 0
    for bucket in range(len(starts)):
        size = starts[bucket]
        starts[bucket], total, n_used = total, total + size, n_used + (size > 0)
    return n_used


@inner_kernel
def _sort_bucket(column: Floats, keys: Ints, bucket: int, x: Floats) -> bool:
    """Put its values in order in `x`, unless that takes many moves."""
    count, moves = 0, len(column) + 200
    for first in range(0, len(column), 32):
        members = pairs_equal(load(keys, 2 * first), bucket)
        while members:
            value, place = column[np.uint64(first + lowest_bit(members))], np.uint64(count)
            while place and x[place - _1] > value:
                x[place], place, moves = x[place - _1], place - _1, moves - 1
            x[place], count, members = value, count + 1, members & (members - 1)
        if moves < 0:
            return False
    return True


@inner_kernel
def _sort_at_borders(column: Floats, keys: Ints, starts: Ints, bins: int, x: Floats) -> bool:
    """Fill in `x` for the buckets that hold a bin's border, unless one is too crowded."""
    n, stop = len(column), 0
    for k in range(1, bins):
        place, n_started = n * k // bins, np.int32(0)
        if place < stop:
            continue
        for other in range(len(starts)):
            n_started = np.int32(n_started + (starts[other] <= np.uint32(place)))
        start = np.int64(starts[n_started - 1])
        # Infinity is unlike any value, so that a run of ties ends with its bucket.
        if start > stop:
            x[start - 1] = np.inf
        stop = np.int64(starts[n_started])
        x[min(stop, n - 1)] = np.inf
        if not _sort_bucket(column, keys, n_started - 1, x[start:stop]):
            return False
    return True


@bare_kernel
def _cut_quickly(
    columns: Floats,
    chosen: Ints,
    mass: Floats,
    bins: int,
    keys: Ints,
    x: Floats,
    edges: Floats,
    codes: Array,
    n_bins: Ints,
) -> None:
    """Without sorting whole columns. One that needs that gets 0 bins."""
    starts, n_used = (
        scratch(_MOST_BUCKETS, np.uint32)[: min(len(x) // 4 + 4 * bins, _MOST_BUCKETS)],
        0,
    )
    for j in range(len(chosen)):
        column = columns[chosen[j]]
        # Columns of few values tend to come together.
        count = _few_values(column, bins, edges) if n_used <= bins else 0
        if not count:
            n_used = _deal(column, keys, starts)
            if n_used <= bins:
                count = _few_values(column, bins, edges)
            elif _sort_at_borders(column, keys, starts, bins, x):
                count = _edges(x, mass, bins, edges)
        _code(column, edges, count, codes[chosen[j]])
        n_bins[chosen[j]] = count
