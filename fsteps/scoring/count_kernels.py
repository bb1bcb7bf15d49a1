"""The compiled loops that count the joint levels of columns."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from fsteps.runtime.arrays import Array, Floats, Ints
from fsteps.runtime.jit import kernel

LANES = 256
"""Bitsets are stored in groups of this many, word by word, for vector instructions."""


def _count_set_bits(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_popcount: Any = intrinsic(_count_set_bits)


@kernel
def pack(codes: Array, columns: Ints, starts: Ints, bits: Array) -> None:
    """Set a bit for each row in the bitset of its level; `starts` numbers each column's first."""
    words = np.zeros(np.diff(starts).max(), np.uint64)
    for place in range(len(columns)):
        column = codes[columns[place]]
        for word in range(bits.shape[1]):
            rows = column[64 * word : 64 * word + 64]
            for row in range(len(rows)):
                words[rows[row]] |= np.uint64(1) << np.uint64(row)
            for level in range(starts[place + 1] - starts[place]):
                bitset = starts[place] + level
                bits[bitset // LANES, word, bitset % LANES] = words[level]
                words[level] = 0


@kernel
def overlap_terms(bits: Array, other: Ints, n_other: int, n_log_n: Floats, out: Floats) -> None:
    """For each bitset, the sum of n log n over its overlaps with the levels of `other`."""
    masks = np.zeros((n_other, bits.shape[1]), np.uint64)
    for row in range(len(other)):
        masks[other[row], row // 64] |= np.uint64(1) << np.uint64(row % 64)
    counts = np.zeros(LANES, np.uint64)
    for group in range(len(bits)):
        terms = out[group * LANES : (group + 1) * LANES]
        for level in range(n_other):
            for word in range(bits.shape[1]):
                mask = masks[level, word]
                if mask:
                    lanes = bits[group, word]
                    for lane in range(len(lanes)):
                        counts[lane] += _popcount(lanes[lane] & mask)
            for lane in range(LANES):
                terms[lane] += n_log_n[counts[lane]]
                counts[lane] = 0


@kernel
def counted_terms(
    codes: Array,
    columns: Ints,
    order: Ints,
    group_ends: Ints,
    n_levels: int,
    n_log_n: Floats,
    out: Floats,
) -> None:
    """The same sums for whole columns, row by row: quicker where the levels are many."""
    counts = np.zeros(n_levels, np.uint32)
    for place in range(len(columns)):
        column, total, start = codes[columns[place]], 0.0, 0
        for end in group_ends:
            rows = order[start:end]
            for index in range(len(rows)):
                counts[column[rows[index]]] += 1
            for index in range(min(len(rows), n_levels)):
                level = np.uint32(column[rows[index]] if len(rows) < n_levels else index)
                total += n_log_n[counts[level]]
                counts[level] = 0
            start = end
        out[place] = total
