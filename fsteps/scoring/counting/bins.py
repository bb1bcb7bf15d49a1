"""Cutting numeric columns into bins of equal width, or of equal count."""

from typing import NamedTuple

import numpy as np

from fsteps.numerics.moments import extremes, nonzero
from fsteps.runtime.arrays import Array, Floats, Ints, Weights
from fsteps.runtime.jit import bare_kernel, inner_kernel
from fsteps.runtime.lanes import blank, count_below, load, lowest_bit, pairs_equal, sum_of_pairs

_SAMPLE, _LARGE_SAMPLE = 16, 100
_MOST_BUCKETS, _PER_LOAD = 2**15, 32


class _Work(NamedTuple):
    """Room to cut one column after another.

    Attributes:
        buckets: Each row's, of equal width. The padding is in none.
        borders: Four rows: an even number of places in sorted order; their buckets; and the places
            where those start and stop.
        firsts: The first whole bucket of each bin.
        x: The sorted values, in those buckets alone.
    """

    buckets: Ints
    borders: Ints
    firsts: Ints
    x: Floats

    @classmethod
    def of(cls, n_rows: int, bins: int) -> "_Work":
        buckets = np.full(n_rows - n_rows % -_PER_LOAD, _MOST_BUCKETS - 1, np.int16)
        places = [n_rows * min(k, bins - 1) // bins for k in range(1, bins + 1 - bins % 2)]
        return cls(buckets, np.array([places] * 4), np.empty(bins + 3, np.int16), np.empty(n_rows))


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
    (n_columns, n_rows), edges = columns.shape, np.empty(bins + 3)
    codes, n_bins = np.zeros(columns.shape, np.min_scalar_type(bins + 1)), np.zeros(n_columns, int)
    below, rest = np.arange(n_rows + 1.0)[None], np.arange(n_columns)
    if weights is None:
        quick = rest if is_complete else rest[~np.isnan(columns).any(axis=1)]
        _cut_quickly(columns, quick, below[0], bins, _Work.of(n_rows, bins), edges, codes, n_bins)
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
    """How many values there are, or `most` + 1 if more; or 0 if a sample does not tell."""
    count = 0
    for row in range(0, len(column), len(column) // _LARGE_SAMPLE + 1):
        value, place = column[row], 0
        for other in range(count):
            place += found[other] < value
        if place == count or found[place] != value:
            if count == most:
                return most + 1
            for later in range(count, place, -1):
                found[later] = found[later - 1]
            found[place], count = value, count + 1
    n_known = 0
    for place in range(count):
        for row in range(len(column)):
            n_known += column[row] == found[place]
    return count if n_known == len(column) else 0


@inner_kernel
def _deal(column: Floats, n_buckets: int, buckets: Ints) -> None:
    """Give each row one of so many buckets of equal width."""
    low = high = column[0]
    for row in range(
        0, len(column), len(column) // _SAMPLE + 1
    ):  # A sample seldom has a wild value.
        low, high = min(low, column[np.uint64(row)]), max(high, column[np.uint64(row)])
    scale = max(0.6 * n_buckets / max(high - low, 1e-300), 1e-300)
    for row in range(len(column)):
        buckets[row] = np.int32(
            min(max((column[row] - low) * scale + 0.2 * n_buckets, 0.0), n_buckets - 2.0)
        )


@inner_kernel
def _find_borders(buckets: Ints, n_buckets: int, places: Ints, found: Ints, starts: Ints) -> None:
    """The bucket at each of an even number of places in sorted order, and where it starts.

    Halving the range takes no branch that could be mispredicted.
    """
    for k in range(len(places)):
        found[k] = starts[k] = 0
    while n_buckets > 1:
        n_buckets //= 2
        for k in range(0, len(places), 2):
            tried, next_tried, n_below, next_below = (
                found[k] + n_buckets,
                found[k + 1] + n_buckets,
                0,
                0,
            )
            for first in range(0, len(buckets), _MOST_BUCKETS):
                counts = next_counts = blank()
                for row in range(first, min(first + _MOST_BUCKETS, len(buckets)), _PER_LOAD):
                    some = load(buckets, 2 * row)
                    counts, next_counts = (
                        count_below(counts, some, tried),
                        count_below(next_counts, some, next_tried),
                    )
                n_below, next_below = (
                    n_below + sum_of_pairs(counts),
                    next_below + sum_of_pairs(next_counts),
                )
            for j, size in ((np.uint64(k), n_below), (np.uint64(k + 1), next_below)):
                is_reached = size <= places[j]
                found[j], starts[j] = (
                    found[j] + n_buckets * is_reached,
                    max(starts[j], size * is_reached),
                )


@inner_kernel
def _sort_bucket(column: Floats, buckets: Ints, bucket: int, x: Floats) -> int:
    """Put its values in order in `x`, and count them; or return 0 if that takes many moves."""
    count, moves = 0, len(column) + 200
    for first in range(0, len(column), _PER_LOAD):
        members = pairs_equal(load(buckets, 2 * first), bucket)
        while members:
            value, place = column[first + lowest_bit(members)], count
            while place and x[place - 1] > value:
                x[place], place, moves = x[place - 1], place - 1, moves - 1
            x[place], count, members = value, count + 1, members & (members - 1)
        if moves < 0:
            return 0
    return count


@inner_kernel
def _sort_at_borders(column: Floats, work: _Work) -> int:
    """Fill in `x` around the borders. Returns how many values that shows at least; 0 if it is too crowded."""
    buckets, borders, _, x = work
    n, n_buckets, stop, n_values = len(column), 64, 0, 0
    while n_buckets < min(4 * n, _MOST_BUCKETS):
        n_buckets *= 2
    _deal(column, n_buckets, buckets)
    places, found, starts, stops = borders[0], borders[1], borders[2], borders[3]
    _find_borders(buckets, n_buckets, places, found, starts)
    for k in range(len(places)):
        stops[k] = stop
        if starts[k] < stop:
            continue
        if starts[k] > stop:  # Infinity is unlike any value, so a run of ties ends with its bucket.
            x[starts[k] - 1], n_values = np.inf, n_values + 1
        stop, n_values = (
            starts[k] + _sort_bucket(column, buckets, found[k], x[starts[k] :]),
            n_values + 1,
        )
        stops[k] = stop
        if stop == starts[k]:
            return 0
        if stop < n:
            x[stop] = np.inf
    return n_values + (stop < n)


@inner_kernel
def _code_by_buckets(column: Floats, edges: Floats, count: int, work: _Work, codes: Array) -> None:
    """As `_code`, which is several times quicker on numbers of two bytes."""
    (buckets, borders, firsts, x), k = work, 0
    for number in range(1, count):
        edge = edges[number]
        while k + 1 < borders.shape[1] and x[borders[2, k + 1]] <= edge:
            k += 1
        bucket, low, high = borders[1, k], x[borders[2, k]], x[borders[3, k] - 1]
        firsts[number] = bucket + (edge > low)
        for first in range(0, len(column) if low < edge <= high else 0, _PER_LOAD):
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
    work: _Work,
    edges: Floats,
    codes: Array,
    n_bins: Ints,
) -> None:
    """Without sorting whole columns. One that needs that gets 0 bins."""
    had_few = True
    for j in chosen:
        column = columns[j]
        # Columns of few values tend to come together.
        count = _few_values(column, bins, edges) if had_few else 0
        if not 0 < count <= bins:
            n_values = _sort_at_borders(column, work)
            had_few = max(count, n_values) <= bins
            if had_few:
                count = _few_values(column, bins, edges)
                had_few = count <= bins
            if not had_few:
                count = _edges(work.x, mass, bins, edges) if n_values else 0
        if had_few:
            _code(column, edges, count, codes[j])
        else:
            _code_by_buckets(column, edges, count, work, codes[j])
        n_bins[j] = count
