"""The values at a few places in a column's sorted order, found without sorting it."""

from typing import NamedTuple

import numpy as np

from fsteps.numerics.network import SHORT, values_of_short
from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.jit import bare_kernel, inner_kernel
from fsteps.runtime.lanes import (
    LANE_BYTES,
    blank,
    count_below,
    fetch,
    load,
    lowest_bit,
    pairs_equal,
    scratch,
    sum_of_pairs,
)

PER_LOAD = 32
_SAMPLE, _LONGEST_STEP, _MOST_BUCKETS = 16, 2003, 2**15
# So many rows show whether a column may have so few values.
_GLANCE, _FEW = 100, 4


class Sieve(NamedTuple):
    """Room for `sort_around` to work in, and what it leaves of the latest column.

    Attributes:
        buckets: Each row's, of equal width. The padding is in none.
        places: An even number of places in sorted order, rising.
        found: The bucket at each.
        starts: The place where that starts.
        stops: And where it stops.
        x: The sorted values, in those buckets alone.
    """

    buckets: Ints
    places: Ints
    found: Ints
    starts: Ints
    stops: Ints
    x: Floats

    @classmethod
    def of(cls, n_rows: int, places: list[int]) -> "Sieve":
        buckets = np.full(n_rows - n_rows % -PER_LOAD, _MOST_BUCKETS - 1, np.int16)
        rows = np.array([places + places[-1:] * (len(places) % 2)] * 4)
        return cls(buckets, rows[0], rows[1], rows[2], rows[3], np.empty(n_rows))


def values_at(columns: Floats, places: Ints) -> Floats:
    """A row for each of the `places`, which rise from the first to the last.

    `columns` has a row for each column, with no gaps.
    """
    if columns.shape[1] <= SHORT:
        return values_of_short(columns, places)
    found = np.full((len(places), len(columns)), np.nan)
    _fill(columns, Sieve.of(columns.shape[1], places[1:-1].tolist()), found)
    if (crowded := np.isnan(found[0])).any():
        found[:, crowded] = np.sort(columns[crowded], axis=1)[:, places].T
    return found


@inner_kernel
def _deal(column: Floats, n_buckets: int, buckets: Ints) -> None:
    """Give each row one of so many buckets of equal width."""
    low = high = column[0]
    step = min(len(column) // _SAMPLE + 1, _LONGEST_STEP)  # A sample seldom has a wild value.
    for row in range(0, len(column), step):
        low, high = min(low, column[np.uint64(row)]), max(high, column[np.uint64(row)])
    scale = max(0.6 * n_buckets / max(high - low, 1e-300), 1e-300)
    for row in range(len(column)):
        buckets[row] = np.int32(
            min(max((column[row] - low) * scale + 0.2 * n_buckets, 0.0), n_buckets - 2.0)
        )


@inner_kernel
def _find_buckets(column: Floats, n_buckets: int, sieve: Sieve) -> None:
    """The bucket at each of an even number of places in sorted order, and where it starts.

    Halving the range takes no branch that could be mispredicted. Meanwhile the next column is fetched.
    """
    (buckets, places, found, starts, _, _), ahead = sieve, column.itemsize * len(column)
    for k in range(len(places)):
        found[k] = starts[k] = 0
    while n_buckets > 1:
        n_buckets //= 2
        for k in range(0, len(places), 2):
            tried, next_tried = found[k] + n_buckets, found[k + 1] + n_buckets
            n_below = next_below = 0
            for _ in range(4):
                fetch(column, ahead)
                ahead += LANE_BYTES
            for first in range(0, len(buckets), _MOST_BUCKETS):
                counts = next_counts = blank()
                for row in range(first, min(first + _MOST_BUCKETS, len(buckets)), PER_LOAD):
                    some = load(buckets, 2 * row)
                    counts = count_below(counts, some, tried)
                    next_counts = count_below(next_counts, some, next_tried)
                n_below += sum_of_pairs(counts)
                next_below += sum_of_pairs(next_counts)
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
    for first in range(0, len(column), PER_LOAD):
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
def sort_around(column: Floats, sieve: Sieve) -> int:
    """Fill in the sieve. Returns how many values that shows at least; 0 if a bucket is too crowded."""
    buckets, places, found, starts, stops, x = sieve
    n, n_buckets, stop, n_values = len(column), 64, 0, 0
    while n_buckets < min(4 * n, _MOST_BUCKETS):
        n_buckets *= 2
    _deal(column, n_buckets, buckets)
    _find_buckets(column, n_buckets, sieve)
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
def few_values(column: Floats, most: int, found: Floats, ends: Ints) -> int:
    """How many values there are, or `most` + 1 if more; or 0 if a sample does not tell.

    They go to `found`, and the places in sorted order where each stops go to `ends`.
    """
    count = 0
    for row in range(0, len(column), len(column) // _GLANCE + 1):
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
        ends[place] = n_known
    return count if n_known == len(column) else 0


@bare_kernel
def _fill(columns: Floats, sieve: Sieve, found: Floats) -> None:
    values, ends = scratch(_FEW, np.float64), scratch(_FEW, np.int64)
    for j in range(len(columns)):
        count = few_values(columns[j], _FEW, values, ends)
        if 0 < count <= _FEW:
            found[0, j], found[-1, j], run = values[0], values[count - 1], 0
            for k in range(len(found) - 2):
                while ends[run] <= sieve.places[k]:
                    run += 1
                found[k + 1, j] = values[run]
        elif sort_around(columns[j], sieve):
            low = high = columns[j, 0]  # The outermost buckets are too crowded to sort.
            for row in range(columns.shape[1]):
                low, high = min(low, columns[j, row]), max(high, columns[j, row])
            found[0, j], found[-1, j] = low, high
            for k in range(len(found) - 2):
                found[k + 1, j] = sieve.x[sieve.places[k]]
