"""The compiled loops of the neighbour search.

Rows are scaled so that min(|a - b|, 1) is the difference in any column without missing values,
numeric or nominal. Missing values are few, and are put right afterwards, one by one.
"""

from typing import Any

import numpy as np

from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.jit import kernel

CHUNK = 512
TIE = 1e-10


@kernel
def _overlap(a: Any, b: Any, match: Any) -> Any:
    if match is None:  # Numba settles this while compiling.
        return min(a, b)
    return match if a == b else match - match


@kernel
def subtract_overlaps(points: Floats, rows: Ints, match: Any, out: Floats) -> None:
    """Subtract twice the overlap of each of `rows` with every point, four by two at a time.

    Numbers overlap by their minimum, as |a - b| = a + b - 2 min(a, b), which is half the work.
    Codes overlap by `match` where they are equal.
    """
    last_i, last_j = len(rows) - 1, len(points) - 1
    for start in range(0, points.shape[1], CHUNK):
        stop = start + CHUNK
        for first in range(0, len(rows), 64):  # These rows stay in the cache.
            for j in range(0, len(points), 2):
                u, v = points[j, start:stop], points[min(j + 1, last_j), start:stop]
                for i in range(first, min(first + 64, len(rows)), 4):
                    a, b = points[rows[i], start:stop], points[rows[min(i + 1, last_i)], start:stop]
                    c = points[rows[min(i + 2, last_i)], start:stop]
                    d = points[rows[min(i + 3, last_i)], start:stop]
                    au = bu = cu = du = av = bv = cv = dv = np.float32(0)
                    for k in range(len(u)):
                        au += _overlap(a[k], u[k], match)
                        bu += _overlap(b[k], u[k], match)
                        cu += _overlap(c[k], u[k], match)
                        du += _overlap(d[k], u[k], match)
                        av += _overlap(a[k], v[k], match)
                        bv += _overlap(b[k], v[k], match)
                        cv += _overlap(c[k], v[k], match)
                        dv += _overlap(d[k], v[k], match)
                    to_u, to_v = (au, bu, cu, du), (av, bv, cv, dv)
                    for row in range(min(4, len(rows) - i)):
                        out[i + row, j] -= 2 * to_u[row]
                        if j < last_j:
                            out[i + row, j + 1] -= 2 * to_v[row]


@kernel
def _gap_correction(z: Floats, gaps: Any, i: int, j: int, column: int, squared: bool) -> float:
    """What to add to the plain difference of rows i and j, in a column that row i lacks."""
    both = gaps.mask[j, column]
    first, stop = gaps.level_starts[column], gaps.level_starts[column + 1]
    if first == stop:
        true = 1.0 if both else max(z[j, column], 1 - z[j, column])
    elif both:
        true = 1.0
        for level in range(first, stop):
            true -= gaps.chances[gaps.classes[i], level] * gaps.chances[gaps.classes[j], level]
    else:
        true = 1 - gaps.chances[gaps.classes[i], first + int(z[j, column])]
    plain = min(abs(z[i, column] - z[j, column]), 1.0)
    change = true * true - plain * plain if squared else true - plain
    return float(change / 2 if both else change)  # Row j's turn adds the other half.


@kernel
def _pair_correction(z: Floats, gaps: Any, i: int, j: int, squared: bool) -> float:
    total = 0.0
    for place in range(gaps.starts[i], gaps.starts[i + 1]):
        total += _gap_correction(z, gaps, i, j, gaps.columns[place], squared)
    for place in range(gaps.starts[j], gaps.starts[j + 1]):
        total += _gap_correction(z, gaps, j, i, gaps.columns[place], squared)
    return total


@kernel
def add_gap_distances(z: Floats, gaps: Any, rows: Ints, squared: bool, out: Floats) -> None:
    for j in range(len(z)):
        for place in range(len(rows)):
            out[place, j] += _pair_correction(z, gaps, rows[place], j, squared)


@kernel
def add_gap_differences(
    z: Floats, gaps: Any, left: Ints, right: Ints, weights: Floats, out: Floats
) -> None:
    for pair in range(len(left)):
        for i, j in ((left[pair], right[pair]), (right[pair], left[pair])):
            for place in range(gaps.starts[i], gaps.starts[i + 1]):
                column = gaps.columns[place]
                out[column] += weights[pair] * _gap_correction(z, gaps, i, j, column, False)


@kernel
def _difference(a: float, b: float, squared: bool) -> float:
    difference = min(abs(a - b), 1.0)
    return difference * difference if squared else difference


@kernel
def add_differences(
    z: Floats, left: Ints, right: Ints, weights: Floats, squared: bool, out: Floats
) -> None:
    """Add each pair's difference in every column, times its weight. Runs of one `left` go four at a time."""
    for start in range(0, z.shape[1], CHUNK // 2):
        stop, pair = start + CHUNK // 2, 0
        totals = out[start:stop]
        while pair < len(left):
            own, a = z[left[pair], start:stop], z[right[pair], start:stop]
            if pair + 3 < len(left) and left[pair + 3] == left[pair] and not squared:
                b, c, d = (
                    z[right[pair + 1], start:stop],
                    z[right[pair + 2], start:stop],
                    z[right[pair + 3], start:stop],
                )
                wa, wb, wc, wd = (
                    weights[pair],
                    weights[pair + 1],
                    weights[pair + 2],
                    weights[pair + 3],
                )
                for k in range(len(totals)):
                    totals[k] += (
                        wa * _difference(own[k], a[k], False)
                        + wb * _difference(own[k], b[k], False)
                        + wc * _difference(own[k], c[k], False)
                        + wd * _difference(own[k], d[k], False)
                    )
                pair += 4
            else:
                wa = weights[pair]
                for k in range(len(totals)):
                    totals[k] += wa * _difference(own[k], a[k], squared)
                pair += 1


@kernel
def nearer_than_usual(
    distances: Floats, rows: Ints, y: Floats, alike: float, n_classes: int
) -> tuple[Ints, Ints, Floats]:
    """MultiSURF's pairs for `rows`, ordered by the neighbour, and their weights. Overwrites `distances`."""
    n, count = distances.shape[1], 0
    near = np.zeros((n, len(rows)), np.uint8)
    tallies = np.zeros((len(rows), max(n_classes, 2) + 1))  # Hits, and then misses by class.
    for place in range(len(rows)):
        i, apart = rows[place], distances[place]
        apart[i] = 0
        mean, squares = apart.sum() / (n - 1), 0.0
        apart[i] = mean
        for j in range(n):
            squares += (apart[j] - mean) ** 2
        radius = mean * (1 - TIE) - np.sqrt(squares / (n - 1)) / 2
        found = 0
        for j in range(n):  # The row is reused to list its neighbours, without a branch.
            is_near = apart[j] < radius
            apart[found] = j
            found += is_near
        for index in range(found):
            j = int(apart[index])
            near[j, place] = 1
            tallies[
                place, 0 if abs(y[i] - y[j]) < alike else 1 + (int(y[j]) if n_classes else 0)
            ] += 1
        count += found
        # As in scikit-rebate, each other class counts by its share of the misses.
        misses = tallies[place, 1:]
        misses *= max(n_classes - 1, 1) / max(misses.sum(), 1) ** 2
        tallies[place, 0] = -1 / max(tallies[place, 0], 1)
    neighbours, owners, weights = (
        np.empty(count + 1, np.int32),
        np.empty(count + 1, np.int32),
        np.empty(count + 1),
    )
    count = 0
    for j in range(n):
        kind = 1 + (int(y[j]) if n_classes else 0)
        for place in range(len(rows)):
            neighbours[count], owners[count] = j, rows[place]
            weights[count] = tallies[place, kind * (abs(y[rows[place]] - y[j]) >= alike)]
            count += near[j, place]
    return neighbours[:count], owners[:count], weights[:count]


@kernel
def _kth_smallest(values: Floats, count: int, k: int, best: Floats) -> float:
    for place in range(k):
        best[place] = 1e300
    for index in range(count):
        value = values[index]
        if value < best[k - 1]:
            place = k - 1
            while place > 0 and value < best[place - 1]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = value
    return float(best[k - 1])


@kernel
def nearest(
    z: Floats,
    gaps: Any,
    squared: bool,
    rows: Ints,
    rough: Floats,
    errors: Floats,
    group_starts: Ints,
    k: int,
    pairs: Ints,
    shares: Floats,
) -> int:
    """Write each row's k nearest in each group to `pairs`, and return how many; -1 if there is no room.

    `rough` distances settle who is surely in or out; those within their error of the last
    neighbour are measured exactly. Each row's shares sum to 1 within a group.
    """
    count = 0
    best, values, close = np.empty(k), np.empty(len(z)), np.empty(len(z), np.int64)
    for place in range(len(rows)):
        i = rows[place]
        for group in range(len(group_starts) - 1):
            first, stop = group_starts[group], group_starts[group + 1]
            wanted = min(k, stop - first - (first <= i < stop))
            if wanted == 0:
                continue
            if count + stop - first > len(shares):
                return -1
            distances = rough[place, first:stop]
            for j in range(len(distances)):
                values[j] = distances[j]
            if first <= i < stop:
                values[i - first] = 1e300
            last = _kth_smallest(values, len(distances), wanted, best)
            margin = 2 * errors[place]
            n_close, left_over = 0, wanted
            for j in range(len(distances)):
                if values[j] <= last + margin:
                    if values[j] < last - margin:
                        pairs[0, count], pairs[1, count], shares[count] = i, first + j, 1 / wanted
                        count, left_over = count + 1, left_over - 1
                    else:
                        close[n_close], n_close = first + j, n_close + 1
            for index in range(n_close):
                total = 0.0
                if n_close > left_over:
                    a, b = z[i], z[close[index]]
                    for column in range(len(a)):
                        total += _difference(a[column], b[column], squared)
                    if gaps is not None:
                        total += _pair_correction(z, gaps, i, close[index], squared)
                values[index] = total
            last = _kth_smallest(values, n_close, left_over, best)
            below, above, n_tied = last * (1 - TIE), last * (1 + TIE), 0
            for index in range(n_close):
                left_over -= values[index] < below
                n_tied += below <= values[index] <= above
            for index in range(n_close):
                if values[index] <= above:
                    share = 1.0 if values[index] < below else left_over / n_tied
                    pairs[0, count], pairs[1, count], shares[count] = (
                        i,
                        close[index],
                        share / wanted,
                    )
                    count += 1
    return count
