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
def add_manhattan(block: Floats, everyone: Floats, out: Floats) -> None:
    """Add the distance from each row of `block` to each of `everyone`, four by two at a time."""
    one = np.float32(1)
    last_i, last_j = len(block) - 1, len(everyone) - 1
    for start in range(0, block.shape[1], CHUNK):
        stop = start + CHUNK
        for j in range(0, len(everyone), 2):
            u, v = everyone[j, start:stop], everyone[min(j + 1, last_j), start:stop]
            for i in range(0, len(block), 4):
                a, b = block[i, start:stop], block[min(i + 1, last_i), start:stop]
                c, d = block[min(i + 2, last_i), start:stop], block[min(i + 3, last_i), start:stop]
                au = bu = cu = du = av = bv = cv = dv = np.float32(0)
                for k in range(len(u)):
                    au += min(abs(a[k] - u[k]), one)
                    bu += min(abs(b[k] - u[k]), one)
                    cu += min(abs(c[k] - u[k]), one)
                    du += min(abs(d[k] - u[k]), one)
                    av += min(abs(a[k] - v[k]), one)
                    bv += min(abs(b[k] - v[k]), one)
                    cv += min(abs(c[k] - v[k]), one)
                    dv += min(abs(d[k] - v[k]), one)
                to_u, to_v = (au, bu, cu, du), (av, bv, cv, dv)
                for row in range(min(4, len(block) - i)):
                    out[i + row, j] += to_u[row]
                    if j < last_j:
                        out[i + row, j + 1] += to_v[row]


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
def add_differences(
    z: Floats, left: Ints, right: Ints, weights: Floats, squared: bool, out: Floats
) -> None:
    """Add each pair's difference in every column, times the pair's weight."""
    for start in range(0, z.shape[1], CHUNK):
        stop = start + CHUNK
        totals = out[start:stop]
        for pair in range(len(left)):
            a, b, weight = z[left[pair], start:stop], z[right[pair], start:stop], weights[pair]
            for k in range(len(totals)):
                difference = min(abs(a[k] - b[k]), 1.0)
                totals[k] += weight * (difference * difference if squared else difference)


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
    relative_error: float,
    group_starts: Ints,
    k: int,
    pairs: Ints,
    shares: Floats,
) -> int:
    """Write each row's k nearest in each group to `pairs`, and return how many there are.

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
            distances = rough[place, first:stop]
            for j in range(len(distances)):
                values[j] = distances[j]
            if first <= i < stop:
                values[i - first] = 1e300
            last = _kth_smallest(values, len(distances), wanted, best)
            margin = 2 * (errors[place] + relative_error * abs(last))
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
                        difference = min(abs(a[column] - b[column]), 1.0)
                        total += difference * difference if squared else difference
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
