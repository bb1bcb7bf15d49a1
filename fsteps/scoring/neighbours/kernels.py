"""The compiled loops of the neighbour search.

Rows are scaled so that min(|a - b|, 1) is the difference in any column without missing values,
numeric or nominal. Missing values are put right afterwards; see `gaps`.
"""

from typing import Any

import numpy as np

from fsteps.runtime.arrays import Array, Floats, Ints
from fsteps.runtime.jit import bare_kernel, inner_kernel, kernel
from fsteps.runtime.lanes import LANE_BYTES, LANE_FLOATS, fetch, gather, lowest_bit, scratch, store

CHUNK = 512
TIE = 1e-10


@bare_kernel
def lay_out(columns: Floats, scales: Floats, order: Ints, start: int, z: Floats) -> None:
    """Write `columns` to `z` from its column `start`, with the rows in `order`.

    `scales` has a row for each: two limits to clip at, what to subtract, and what to divide by.
    """
    spare = scratch(LANE_FLOATS, np.float64)
    for first in range(0, len(columns), LANE_FLOATS):
        low, high = gather(scales, first, 0), gather(scales, first, 1)
        origin, width = gather(scales, first, 2), gather(scales, first, 3)
        for i in range(len(order)):
            scaled = (min(max(gather(columns, first, order[i]), low), high) - origin) / width
            at = z.strides[0] * i + z.itemsize * (start + first)
            if first + LANE_FLOATS <= len(columns):
                store(z, at, scaled)
            else:
                store(spare, 0, scaled)
                for j in range(len(columns) - first):
                    z[i, start + first + j] = spare[j]
            fetch(columns, columns.strides[0] * (first + LANE_FLOATS) + LANE_BYTES * i)
            fetch(z, at + 3 * LANE_BYTES)


@bare_kernel
def from_products(down: Floats, across: Floats, out: Floats) -> None:
    """Turn products into squared distances, given the squared lengths `down` and `across`."""
    for i in range(len(down)):
        for j in range(len(across)):
            out[i, j] = down[i] + across[j] - (out[i, j] + out[i, j])


@inner_kernel
def _overlap(a: Any, b: Any, match: Any) -> Any:
    if match is None:  # Numba settles this while compiling.
        return min(a, b)
    return match if a == b else match - match


@bare_kernel
def add_overlaps(rows: Floats, points: Floats, match: Any, factor: Any, out: Floats) -> None:
    """Add `factor` times the overlap of each of `rows` with every point, two by four at a time.

    Numbers overlap by their minimum, as |a - b| = a + b - 2 min(a, b), and codes by `match` where
    they are equal. Multiplying inside the loop moves the sums to arithmetic units that would idle.
    """
    last_i, last_j = len(rows) - 1, len(points) - 1
    for start in range(0, points.shape[1], CHUNK):
        stop = start + CHUNK
        for first in range(0, len(rows), 64):  # These rows stay in the cache.
            for j in range(0, len(points), 4):
                a, b = points[j, start:stop], points[min(j + 1, last_j), start:stop]
                c, d = (
                    points[min(j + 2, last_j), start:stop],
                    points[min(j + 3, last_j), start:stop],
                )
                for i in range(first, min(first + 64, len(rows)), 2):
                    u, v = rows[i, start:stop], rows[min(i + 1, last_i), start:stop]
                    au = bu = cu = du = av = bv = cv = dv = np.float32(0)
                    for k in range(len(u)):
                        au += factor * _overlap(a[k], u[k], match)
                        bu += factor * _overlap(b[k], u[k], match)
                        cu += factor * _overlap(c[k], u[k], match)
                        du += factor * _overlap(d[k], u[k], match)
                        av += factor * _overlap(a[k], v[k], match)
                        bv += factor * _overlap(b[k], v[k], match)
                        cv += factor * _overlap(c[k], v[k], match)
                        dv += factor * _overlap(d[k], v[k], match)
                    from_u, from_v = (au, bu, cu, du), (av, bv, cv, dv)
                    for offset in range(min(4, len(points) - j)):
                        out[i, j + offset] += from_u[offset]
                        if i < last_i:
                            out[i + 1, j + offset] += from_v[offset]


@bare_kernel
def add_gap_distances(gaps: Any, owners: Ints, partners: Floats, out: Floats) -> None:
    """Add what each owner's missing values add to its distances. `partners` is from `gaps.partners`."""
    starts, columns, nominal = gaps.starts, gaps.columns, gaps.nominal
    for place in range(len(owners)):
        i, totals = owners[place], out[place]
        by_slot = gaps.in_distance[gaps.classes[i]]
        for gap in range(starts[i], starts[i + 1]):
            values = partners[columns[gap]]
            if nominal[columns[gap]]:
                for j in range(len(totals)):
                    totals[j] += by_slot[np.uint32(values[j])]
            else:
                for j in range(len(totals)):
                    totals[j] += values[j]


@inner_kernel
def _gap_distance(gaps: Any, i: int, j: int) -> float:
    total = 0.0
    for column in gaps.columns[gaps.starts[i] : gaps.starts[i + 1]]:
        value = gaps.partners[column, j]
        total += gaps.in_distance[gaps.classes[i], int(value)] if gaps.nominal[column] else value
    return total


@bare_kernel
def add_gap_differences(
    gaps: Any, owners: Ints, others: Ints, weights: Floats, out: Floats
) -> None:
    """Add what the owners' missing values add to each pair's differences, by incomplete column."""
    starts, columns, nominal, partners, by_slot = (
        gaps.starts,
        gaps.columns,
        gaps.nominal,
        gaps.partners,
        gaps.in_difference,
    )
    for pair in range(len(owners)):
        i, weight = owners[pair], weights[pair]
        own_class = gaps.classes[i]
        for gap in range(starts[i], starts[i + 1]):
            column = columns[gap]
            change = (
                by_slot[own_class, np.uint32(partners[column, others[pair]])]
                if nominal[column]
                else gaps.in_numbers
            )
            out[column] += weight * change


@inner_kernel
def _difference(a: float, b: float, squared: bool) -> float:
    difference = min(abs(a - b), 1.0)
    return difference * difference if squared else difference


@bare_kernel
def add_differences(
    z: Floats, left: Ints, right: Ints, weights: Floats, squared: bool, first: int, out: Floats
) -> None:
    """Add each pair's difference in the columns from `first`, times its weight.

    Runs of one `left` go four at a time.
    """
    width = CHUNK if len(z) < 128 else 2 * CHUNK  # Few rows then stay in the cache.
    for start in range(first, first + len(out), width):
        totals, pair = out[start - first : start - first + width], 0
        while pair < len(left):
            own, a, wa = z[left[pair], start:], z[right[pair], start:], weights[pair]
            last = min(pair + 3, len(left) - 1)
            while left[last] != left[pair]:
                last -= 1
            if last < pair + 2 or squared:
                for k in range(len(totals)):
                    totals[k] += wa * _difference(own[k], a[k], squared)
                pair += 1
                continue
            b, c, d = z[right[pair + 1], start:], z[right[pair + 2], start:], z[right[last], start:]
            wb, wc, wd = weights[pair + 1], weights[pair + 2], weights[last] * (last == pair + 3)
            for k in range(len(totals)):
                totals[k] += (
                    wa * _difference(own[k], a[k], False)
                    + wb * _difference(own[k], b[k], False)
                    + wc * _difference(own[k], c[k], False)
                    + wd * _difference(own[k], d[k], False)
                )
            pair = last + 1


@inner_kernel
def _usual_radius(apart: Floats, units: Ints, weights: Floats, own: int) -> float:
    """The mean distance from the rows of other units, less half its standard deviation."""
    total = mean = squares = 0.0
    for j in range(len(apart)):
        weight = weights[j] * (units[j] != own)
        total, mean = total + weight, mean + weight * apart[j]
    mean /= max(total, 1e-300)
    for j in range(len(apart)):
        squares += weights[j] * (units[j] != own) * (apart[j] - mean) ** 2
    return float(mean * (1 - TIE) - np.sqrt(squares / max(total, 1e-300)) / 2)


@inner_kernel
def _add_nearest(
    apart: Floats, is_eligible: Array, weights: Floats, near: Array, place: int
) -> tuple[float, int]:
    """Mark the nearest eligible row, and any as near. Returns their weight and their number."""
    least, weight, count = 1e300, 0.0, 0
    for j in range(len(apart)):
        least = min(least, apart[j] if is_eligible[j] else 1e300)
    for j in range(len(apart)):
        if is_eligible[j] and apart[j] <= least + TIE * (1 + least):
            near[j, place], weight, count = 1, weight + weights[j], count + 1
    return weight, count


@kernel
def nearer_than_usual(
    distances: Floats,
    rows: Ints,
    y: Floats,
    alike: float,
    units: Ints,
    weights: Floats,
    robust: bool,
) -> tuple[Ints, Ints, Floats]:
    """MultiSURF's pairs for `rows`, ordered by the neighbour, and their weights.

    If robust, a row with no hit or no miss among its neighbours takes its nearest one.
    """
    n, count = distances.shape[1], 0
    near, listed = np.zeros((n, len(rows)), np.uint8), np.empty(n + 1, np.uint32)
    factors, is_eligible = np.zeros((len(rows), 2)), np.empty(n, np.bool_)  # For hits, and misses.
    for place in range(len(rows)):
        i, apart, totals = rows[place], distances[place], factors[place]
        radius, found = _usual_radius(apart, units, weights, units[i]), 0
        for j in range(n):  # Lists the neighbours without a branch.
            listed[found] = j
            found += (apart[j] < radius) & (units[j] != units[i])
        for j in listed[:found]:
            near[j, place] = 1
            totals[int(abs(y[i] - y[j]) >= alike)] += weights[j]
        for is_miss in range(2):
            if robust and totals[is_miss] == 0:
                for j in range(n):
                    is_eligible[j] = units[j] != units[i] and (abs(y[i] - y[j]) >= alike) == is_miss
                totals[is_miss], added = _add_nearest(apart, is_eligible, weights, near, place)
                found += added
        own = 0.0 if robust and min(totals[0], totals[1]) == 0 else weights[i]
        totals[0], totals[1] = -own / max(totals[0], 1e-300), own / max(totals[1], 1e-300)
        count += found
    neighbours, owners = np.empty(count + 1, np.int32), np.empty(count + 1, np.int32)
    shares, count = np.empty(count + 1), 0
    for j in range(n):
        for place in range(len(rows)):
            neighbours[count], owners[count] = j, rows[place]
            shares[count] = weights[j] * factors[place, int(abs(y[rows[place]] - y[j]) >= alike)]
            count += near[j, place]
    return neighbours[:count], owners[:count], shares[:count]


@inner_kernel
def _keep_smallest(best: Floats, k: int, value: float) -> None:
    """Put `value` among the k smallest so far, which are in order, if it belongs there."""
    place = k - 1
    if value < best[place]:
        while place > 0 and value < best[place - 1]:
            best[place] = best[place - 1]
            place -= 1
        best[place] = value


@bare_kernel
def bound_smallest(values: Ints, class_starts: Ints, new: Ints, best: Ints, bounds: Ints) -> None:
    """Lower `bounds` towards the k-th smallest value in each class and column. `best` has k rows.

    They become the k-th smallest among the minima of runs of rows, which takes no branch to find.
    """
    k = len(best)
    for number in range(len(bounds)):
        for place in range(k):
            for i in range(len(new)):
                best[place, i] = bounds[number, i]
        first, stop = class_starts[number], class_starts[number + 1]
        run = max((stop - first) // (16 * k), 1)
        for start in range(first, stop, run):
            for i in range(len(new)):
                new[i] = values[start, i]
            for j in range(start + 1, min(start + run, stop)):
                for i in range(len(new)):
                    new[i] = min(new[i], values[j, i])
            for place in range(k):
                for i in range(len(new)):
                    old = best[place, i]
                    best[place, i], new[i] = min(old, new[i]), max(old, new[i])
        for i in range(len(new)):
            bounds[number, i] = best[k - 1, i]


@bare_kernel
def mark_within(rough: Floats, class_starts: Ints, limits: Floats, marks: Ints) -> None:
    """Mark the rows within their class's limit in each column, 32 to a word of `marks`."""
    for number in range(len(limits)):
        for j in range(class_starts[number], class_starts[number + 1]):
            bit = np.uint32(1 << (j & 31))
            for i in range(rough.shape[1]):
                marks[j >> 5, i] |= bit * (rough[j, i] <= limits[number, i])


@inner_kernel
def _list_marked(marks: Ints, place: int, first: int, stop: int, listed: Ints) -> int:
    """List the rows from `first` to `stop` that are marked in one column, and count them."""
    count = 0
    for word in range(first >> 5, (stop + 31) >> 5):
        bits = np.int64(marks[word, place])
        while bits:
            listed[count] = j = 32 * word + lowest_bit(bits)
            count, bits = count + ((first <= j) & (j < stop)), bits & (bits - 1)
    return count


@inner_kernel
def _distance(z: Floats, gaps: Any, squared: bool, i: int, j: int) -> float:
    total, a, b = 0.0, z[i], z[j]
    for column in range(len(a)):
        total += _difference(a[column], b[column], squared)
    if gaps is not None:
        total += _gap_distance(gaps, i, j) + _gap_distance(gaps, j, i)
    return total


@bare_kernel
def nearest(
    z: Floats,
    gaps: Any,
    squared: bool,
    rows: Ints,
    rough: Floats,
    margins: Floats,
    class_starts: Ints,
    marks: Ints,
    work: tuple[Floats, Floats, Ints],
    pairs: Ints,
    shares: Floats,
) -> int:
    """Write each row's k nearest in each class to `pairs`, and return how many.

    Among the marked, `rough` distances settle who is surely in or out; those within a margin of
    the last neighbour are measured exactly. Each row's shares sum to 1 within a class.
    """
    (best, exact, close), count = work, 0
    for place in range(len(rows)):
        i, margin = rows[place], margins[place]
        for number in range(len(class_starts) - 1):
            first, stop = class_starts[number], class_starts[number + 1]
            n_listed = _list_marked(marks, place, first, stop, close)
            wanted, last = min(len(best), n_listed), 1e300
            if n_listed > wanted:
                best[:] = 1e300
                for index in range(n_listed):
                    _keep_smallest(best, wanted, np.float64(rough[close[index], place]))
                last = best[wanted - 1]
            n_close, left_over = 0, wanted
            for index in range(n_listed):
                j = close[index]
                if n_listed == wanted or rough[j, place] < last - margin:
                    pairs[0, count], pairs[1, count], shares[count] = i, j, 1 / wanted
                    count, left_over = count + 1, left_over - 1
                elif rough[j, place] <= last + margin:
                    close[n_close], n_close = j, n_close + 1
            if n_close == 0:
                continue
            best[:] = 1e300
            for index in range(n_close):
                is_contest = n_close > left_over
                exact[index] = _distance(z, gaps, squared, i, close[index]) if is_contest else 0.0
                _keep_smallest(best, left_over, exact[index])
            last, n_tied = best[left_over - 1], 0
            below, above = last * (1 - TIE), last * (1 + TIE)
            for index in range(n_close):
                left_over -= exact[index] < below
                n_tied += below <= exact[index] <= above
            for index in range(n_close):
                if exact[index] <= above:
                    pairs[0, count], pairs[1, count] = i, close[index]
                    shares[count] = (1.0 if exact[index] < below else left_over / n_tied) / wanted
                    count += 1
    return count
