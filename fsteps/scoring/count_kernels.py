"""The compiled loops that count the joint levels of columns with one other variable."""

import numpy as np

from fsteps.runtime.arrays import Array, Floats, Ints
from fsteps.runtime.jit import kernel

_EVEN_BITS = np.uint64(0x5555555555555555)
_LOW_PAIRS = np.uint64(0x3333333333333333)
_LOW_NIBBLES = np.uint64(0x0F0F0F0F0F0F0F0F)
_1, _2, _4 = np.uint64(1), np.uint64(2), np.uint64(4)


@kernel
def pack(codes: Array, columns: Ints, n_levels: Ints, bits: Array) -> None:
    """Give each level of each column a bit in every row of `bits`, set where the row has that level.

    The bits lie so that `packed_terms` finds their counts in the order of the levels.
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
def group_rows(other: Ints, n_log_n: Floats) -> tuple[Ints, Ints, float]:
    """The rows in order of `other`, where each of its levels ends, and the sum of n log n over those."""
    sizes = np.zeros(other.max() + 1, np.int64)
    for level in other:
        sizes[level] += 1
    free, order, terms = np.cumsum(sizes) - sizes, np.empty(len(other), np.uint32), 0.0
    for row in range(len(other)):
        order[free[other[row]]] = row
        free[other[row]] += 1
    for size in sizes:
        terms += n_log_n[size]
    return order, free[sizes > 0], terms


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
def packed_terms(
    bits: Array, order: Ints, ends: Ints, n_levels: Ints, n_log_n: Floats, out: Floats
) -> None:
    """For each column, the sum of n log n over the cells of its table with the groups of rows."""
    width = bits.shape[1]
    nibbles, octets = np.zeros((4, width), np.uint64), np.zeros(8 * width, np.uint64)
    small = octets.view(np.uint8)[: n_levels.sum()]
    counts, terms, start = np.zeros(len(small), np.uint32), np.zeros(len(small)), 0
    for end in ends:
        for first in range(start, end, 255):
            _add_rows(bits, order[first : min(first + 255, end)], nibbles, octets)
            for level in range(len(small)):
                counts[level] += small[level]
            octets[:] = 0
        for level in range(len(small)):
            terms[level] += n_log_n[counts[level]]
        counts[:], start = 0, end
    level = 0
    for column in range(len(n_levels)):
        total = 0.0
        for _ in range(n_levels[column]):
            total, level = total + terms[level], level + 1
        out[column] = total


@kernel
def counted_terms(
    codes: Array,
    columns: Ints,
    order: Ints,
    ends: Ints,
    n_levels: Ints,
    n_log_n: Floats,
    out: Floats,
) -> None:
    """The same sums, row by row: quicker where the levels are many."""
    counts = np.zeros(n_levels.max(), np.uint32)
    for place in range(len(columns)):
        column, total, start = codes[columns[place]], 0.0, 0
        for end in ends:
            for index in range(start, end):
                counts[column[order[np.uint64(index)]]] += 1
            for index in range(start, end):
                level = column[order[np.uint64(index)]]
                total += n_log_n[counts[level]]
                counts[level] = 0
            start = end
        out[place] = total
