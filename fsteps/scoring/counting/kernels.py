"""The compiled loops that count the joint levels of columns with one other variable.

The rows come in `order`, in runs that share a stratum and a level of the other variable. `runs`
has the place where each run starts, and `strata` the number of each stratum's first run; both end
with the total. `sizes` are the runs' weights.
"""

import numpy as np

from fsteps.runtime.arrays import Array, Floats, Ints, Weights
from fsteps.runtime.jit import kernel

_EVEN_BITS = np.uint64(0x5555555555555555)
_LOW_PAIRS = np.uint64(0x3333333333333333)
_LOW_NIBBLES = np.uint64(0x0F0F0F0F0F0F0F0F)
_1, _2, _4 = np.uint64(1), np.uint64(2), np.uint64(4)
_FULL_CELL = 5


@kernel
def pack(codes: Array, columns: Ints, n_levels: Ints, bits: Array) -> None:
    """Give each level of each column a bit in every row of `bits`, set where the row has that level.

    The bits lie so that `count_packed` finds their counts in the order of the levels.
    """
    width = bits.shape[1]
    places = np.arange(64 * width)
    words = (places // 8 % width).astype(np.uint32)
    masks = np.uint64(1) << (places % 8 * 8 + places // (8 * width)).astype(np.uint64)
    for start in range(0, codes.shape[1], 32):
        tile, first = bits[start : start + 32], 0
        for column in columns:
            levels, its_words, its_masks = (
                codes[column, start : start + 32],
                words[first:],
                masks[first:],
            )
            for row in range(len(levels)):
                tile[row, its_words[levels[row]]] |= its_masks[levels[row]]
            first += n_levels[column]


@kernel
def _n_log_n(size: float) -> float:
    return size * np.log(size) if size > 0 else 0.0


@kernel
def group_rows(keys: Ints, width: int, weights: Weights) -> tuple[Ints, Ints, Ints, Floats, float]:
    """`order`, `runs`, `strata`, `sizes`, and the other variable's entropy times the total weight.

    A key is a row's stratum times `width`, plus its level.
    """
    most = 0
    for key in keys:
        most = max(most, key)
    free = np.zeros(most + 1, np.int64)
    for key in keys:
        free[np.uint64(key)] += 1
    runs, strata = np.zeros(most + 2, np.int64), np.zeros(most + 2, np.int64)
    n_runs, n_strata, last = 0, 0, -1
    for key in range(most + 1):
        if free[key]:
            if key // width != last:
                n_strata, last = n_strata + 1, key // width
            runs[n_runs + 1], free[key] = runs[n_runs] + free[key], runs[n_runs]
            strata[n_strata] = n_runs = n_runs + 1
    order, sizes, entropy = np.zeros(len(keys), np.uint32), np.zeros(n_runs), 0.0
    for row in range(len(keys)):
        key = np.uint64(keys[row])
        order[np.uint64(free[key])] = row
        free[key] += 1
    for stratum in range(n_strata):
        total = 0.0
        for run in range(strata[stratum], strata[stratum + 1]):
            if weights is None:
                sizes[run] = runs[run + 1] - runs[run]
            else:
                for place in range(runs[run], runs[run + 1]):
                    sizes[run] += weights[order[place]]
            total, entropy = total + sizes[run], entropy - _n_log_n(sizes[run])
        entropy += _n_log_n(total)
    return order, runs[: n_runs + 1], strata[: n_strata + 1], sizes, entropy


@kernel
def _binomial_cell(draws: int, share: float) -> tuple[float, float]:
    """The mean of n log(n / its mean), and its variance less the part that is linear in n."""
    expected = draws * share
    if expected >= _FULL_CELL:
        mean = (1 - share) / 2 + (1 - share * share + (1 - share) / expected) / (12 * expected)
        return mean, (1 - share) ** 2 * (0.5 + 1 / (6 * expected))
    chance, mean, square, slope = (1 - share) ** float(draws), 0.0, 0.0, 0.0
    for n in range(1, min(draws, int(8 + 3 * expected)) + 1):
        chance *= (draws - n + 1) * share / (n * (1 - share))
        term = n * np.log(n / expected)
        mean, square = mean + chance * term, square + chance * term * term
        slope += chance * term * (n - expected)
    return mean, max(square - mean * mean - slope * slope / (expected * (1 - share)), 0.0)


@kernel
def _by_chance(size: float, sizes: Floats, unit: float, moment: float) -> float:
    """What a level of this size adds to the mean (`moment` 1) or variance (2) under shuffling.

    The shuffled units weigh `unit` each. A cell is taken as a binomial, in which its smaller margin
    draws from its larger one, corrected for drawing without replacement.
    """
    total = result = 0.0
    for other in sizes:
        total += other
    for other in sizes:
        smaller, share = min(size, other), max(size, other) / total
        if share > 1 - 1e-9:
            continue
        draws = int(smaller / unit)
        part = smaller / unit - draws
        mean, variance = _binomial_cell(draws, share) if draws else (0.0, 0.0)
        if part > 1e-9:
            next_mean, next_variance = _binomial_cell(draws + 1, share)
            mean += part * (next_mean - mean)
            variance += part * (next_variance - variance)
        left = (total - smaller) / (total - min(unit, smaller))
        result += left * unit * (mean if moment == 1 else unit * variance / (1 - share))
    return result


@kernel
def _add_rows(bits: Array, rows: Ints, nibbles: Array, octets: Array) -> None:
    """Add up to 255 rows into a byte for each bit. Fifteen at a time fit in half a byte."""
    width, blank = bits.shape[1], len(bits) - 1
    for start in range(0, len(rows), 15):
        for place in range(start, min(start + 15, len(rows)), 3):
            a = bits[rows[place]]
            b = bits[rows[place + 1] if place + 1 < len(rows) else blank]
            c = bits[rows[place + 2] if place + 2 < len(rows) else blank]
            for w in range(width):
                ones, twos = a[w] ^ b[w] ^ c[w], (a[w] & b[w]) | (c[w] & (a[w] | b[w]))
                even = (ones & _EVEN_BITS) | ((twos << _1) & ~_EVEN_BITS)
                odd = ((ones >> _1) & _EVEN_BITS) | (twos & ~_EVEN_BITS)
                nibbles[0, w] += even & _LOW_PAIRS
                nibbles[1, w] += odd & _LOW_PAIRS
                nibbles[2, w] += (even >> _2) & _LOW_PAIRS
                nibbles[3, w] += (odd >> _2) & _LOW_PAIRS
        halves, low, high = nibbles.reshape(-1), octets[: 4 * width], octets[4 * width :]
        for w in range(len(halves)):
            low[w] += halves[w] & _LOW_NIBBLES
            high[w] += (halves[w] >> _4) & _LOW_NIBBLES
            halves[w] = 0


@kernel
def count_packed(
    bits: Array,
    n_levels: Ints,
    order: Ints,
    runs: Ints,
    strata: Ints,
    sizes: Floats,
    asked: Floats,
    n_log_n: Floats,
    out: Floats,
) -> None:
    """Add to a row of `out` for each column: the sum of n log n over the cells of its tables less
    that over its margins, and then `_by_chance` for each unit and moment in `asked`."""
    width, n_bits = bits.shape[1], 0
    for count in n_levels:
        n_bits += count
    nibbles, octets = np.zeros((4, width), np.uint64), np.zeros(8 * width, np.uint64)
    small, sums = octets.view(np.uint8), np.zeros((1 + len(asked), n_bits))
    counts, margins = np.zeros(n_bits, np.uint32), np.zeros(n_bits, np.uint32)
    for stratum in range(len(strata) - 1):
        first, last = strata[stratum], strata[stratum + 1]
        for run in range(first, last):
            for start in range(runs[run], runs[run + 1], 255):
                _add_rows(bits, order[start : min(start + 255, runs[run + 1])], nibbles, octets)
                for level in range(n_bits):
                    counts[level] += small[level]
                octets[:] = 0
            for level in range(n_bits):
                sums[0, level] += n_log_n[counts[level]]
            for level in range(n_bits):
                margins[level] += counts[level]
            counts[:] = 0
        for level in range(n_bits):
            sums[0, level] -= n_log_n[margins[level]]
        for ask in range(len(asked)):
            known = np.zeros(runs[last] - runs[first] + 1)  # Plus 1, so that 0 is unknown.
            for level in range(n_bits):
                size = margins[level]
                if not known[size]:
                    unit, moment = asked[ask, 0], asked[ask, 1]
                    known[size] = 1 + _by_chance(float(size), sizes[first:last], unit, moment)
                sums[1 + ask, level] += known[size] - 1
        margins[:] = 0
    for figure in range(len(sums)):
        level = 0
        for column in range(len(n_levels)):
            total = 0.0
            for _ in range(n_levels[column]):
                total, level = total + sums[figure, np.uint64(level)], level + 1
            out[column, figure] += total


@kernel
def count_rows(
    codes: Array,
    columns: Ints,
    n_levels: Ints,
    order: Ints,
    runs: Ints,
    strata: Ints,
    sizes: Floats,
    asked: Floats,
    n_log_n: Floats,
    weights: Weights,
    counts: Array,
    out: Floats,
) -> None:
    """The same sums, row by row: for weights, many levels or few columns.

    `counts` has a 0 for each level, as a float if there are weights.
    """
    margins, found = np.zeros(len(counts)), np.zeros(len(counts) + 1, np.uint32)
    known = np.zeros((len(order) + len(strata), len(asked)))
    for place in range(len(columns)):
        column, count, terms = codes[columns[place]], n_levels[columns[place]], 0.0
        for stratum in range(len(strata) - 1):
            first, last, n_found, total = strata[stratum], strata[stratum + 1], 0, 0.0
            for run in range(first, last):
                start, stop, total = runs[run], runs[run + 1], total + sizes[run]
                for index in range(start, stop):
                    row = order[np.uint64(index)]
                    counts[column[row]] += 1 if weights is None else weights[row]
                is_full = count <= stop - start
                for index in range(count if is_full else stop - start):
                    level = np.uint32(index if is_full else column[order[start + index]])
                    cell, counts[level], found[n_found] = counts[level], 0, level
                    terms += n_log_n[np.uint32(cell)] if weights is None else _n_log_n(cell)
                    n_found += (margins[level] == 0) & (cell > 0)
                    margins[level] += cell
            step = total / (runs[last] - runs[first])
            for index in range(n_found):
                size, margins[found[index]] = margins[found[index]], 0
                terms -= n_log_n[int(size)] if weights is None else _n_log_n(size)
                # Chance is worked out once for each whole number of average rows.
                rows = max(int(size / step + 0.5 + 1e-9), 1)
                slot = runs[first] + stratum + rows
                for ask in range(len(asked)):
                    if not known[slot, ask]:
                        unit, moment = asked[ask, 0], asked[ask, 1]
                        its_sizes = sizes[first:last]
                        known[slot, ask] = 1 + _by_chance(rows * step, its_sizes, unit, moment)
                    out[place, 1 + ask] += (known[slot, ask] - 1) * min(size / step, 1.0)
        out[place, 0] += terms


@kernel
def design_effects(
    codes: Array, order: Ints, runs: Ints, strata: Ints, sizes: Floats, weights: Floats
) -> Floats:
    """For each column, the variance of its levels' shares if whole runs are drawn, as a multiple of
    that for single rows of weight 1 (Rao and Scott's mean design effect)."""
    effects, n_levels = np.zeros(len(codes)), int(codes.max()) + 1
    counts, margins = np.zeros(n_levels), np.zeros(n_levels)
    for place in range(len(codes)):
        column, spread, degrees = codes[place], 0.0, 0
        for stratum in range(len(strata) - 1):
            first, last, total = strata[stratum], strata[stratum + 1], 0.0
            for row in order[runs[first] : runs[last]]:
                degrees += margins[column[row]] == 0
                margins[column[row]] += weights[row]
                total += weights[row]
            for run in range(first, last):
                for index in range(runs[run], runs[run + 1]):
                    counts[column[order[index]]] += weights[order[index]]
                for index in range(runs[run], runs[run + 1]):
                    level = column[order[index]]
                    spread += counts[level] ** 2 / margins[level]
                    counts[level] = 0
                spread -= sizes[run] ** 2 / total
            for row in order[runs[first] : runs[last]]:
                margins[column[row]] = 0
            degrees -= 1
        effects[place] = max(spread / degrees, 1e-9) if degrees else 1.0
    return effects
