"""Columns of few levels, held as a bit per level.

Adding up the rows that share a level of another variable then counts 512 cells of their tables at once.
"""

from typing import NamedTuple

import numpy as np

from fsteps.runtime.arrays import Array, Floats, Ints
from fsteps.runtime.jit import bare_kernel, inner_kernel
from fsteps.runtime.lanes import LANE_BYTES, blank, bytes_equal, fetch, load, scratch, store
from fsteps.scoring.counting.chance import by_chance
from fsteps.scoring.counting.runs import Runs

TILE_BITS = 8 * LANE_BYTES
_PLANE_BYTES = LANE_BYTES * LANE_BYTES
_LOW_BITS, _EVEN_BITS = 0x0101010101010101, 0x5555555555555555
_LOW_PAIRS, _LOW_NIBBLES = 0x3333333333333333, 0x0F0F0F0F0F0F0F0F


class Tiles(NamedTuple):
    """Level k of a tile is bit k // 64 of byte k % 64 in each of its rows.

    Attributes:
        bits: By tile, row and byte. A blank row follows the last.
        columns: Those that are packed.
        firsts: The place in `columns` where each tile starts, and then the total.
        n_levels: Of all columns.
    """

    bits: Array
    columns: Ints
    firsts: Ints
    n_levels: Ints

    @classmethod
    def empty(cls, columns: Ints, n_levels: Ints, n_rows: int) -> "Tiles":
        ends = n_levels[columns].cumsum()
        room = TILE_BITS + 1 - n_levels[columns].max()  # So that no column is parted.
        firsts = ends.searchsorted(np.arange(1, ends[-1] + 1 + room, room))
        size = (len(firsts) - 1) * (n_rows + 1) * LANE_BYTES
        memory = np.empty(size + LANE_BYTES, np.uint8)
        aligned = memory[-memory.__array_interface__["data"][0] % LANE_BYTES :][:size]
        return cls(aligned.reshape(-1, n_rows + 1, LANE_BYTES), columns, firsts, n_levels)


@bare_kernel
def pack(codes: Array, tiles: Tiles, start: int, stop: int) -> None:
    """Fill in some of the tiles. `codes` has a row of at least 64 bytes for each column."""
    bits, columns, firsts, n_levels = tiles
    planes, n_rows = scratch(_PLANE_BYTES, np.uint8), bits.shape[1] - 1
    for tile in range(start, stop):
        store(bits[tile], LANE_BYTES * n_rows, blank())
        for first_row in range(0, n_rows, LANE_BYTES):
            # The last stretch is read from further back, so as to stay within the codes.
            read, bit = min(first_row, codes.shape[1] - LANE_BYTES), 0
            for plane in range(LANE_BYTES):
                store(planes, LANE_BYTES * plane, blank())
            for place in range(firsts[tile], firsts[tile + 1]):
                found = load(codes[columns[place]], read)
                fetch(codes[columns[place]], read + 2 * LANE_BYTES)
                for level in range(n_levels[columns[place]]):
                    marks, at = (
                        bytes_equal(found, level) & (_LOW_BITS << (bit >> 6)),
                        LANE_BYTES * (bit & 63),
                    )
                    store(planes, at, load(planes, at) | marks)
                    bit += 1
            for row in range(first_row, min(first_row + LANE_BYTES, n_rows)):
                out, across = bits[tile, row], planes[row - read :]
                for plane in range(LANE_BYTES):
                    out[plane] = across[LANE_BYTES * plane]


@inner_kernel
def _add_rows(bits: Array, rows: Ints, octets: Array) -> None:
    """Count each bit of up to 255 rows, in a byte. Fifteen at a time fit in half of one."""
    for eighth in range(8):
        store(octets, LANE_BYTES * eighth, blank())
    count, none = len(rows), len(bits) - 1
    for start in range(0, count, 15):
        first = second = third = fourth = blank()
        for place in range(start, min(start + 15, count), 3):
            a = load(bits, LANE_BYTES * rows[np.uint64(place)])
            b = load(bits, LANE_BYTES * (rows[np.uint64(place + 1)] if place + 1 < count else none))
            c = load(bits, LANE_BYTES * (rows[np.uint64(place + 2)] if place + 2 < count else none))
            ones, twos = a ^ b ^ c, (a & b) | (c & (a ^ b))
            even = (ones & _EVEN_BITS) | ((twos & _EVEN_BITS) << 1)
            odd = ((ones >> 1) & _EVEN_BITS) | (twos & ~_EVEN_BITS)
            first, third = first + (even & _LOW_PAIRS), third + ((even >> 2) & _LOW_PAIRS)
            second, fourth = second + (odd & _LOW_PAIRS), fourth + ((odd >> 2) & _LOW_PAIRS)
        for eighth, nibbles in enumerate((first, second, third, fourth)):
            low, high = LANE_BYTES * eighth, LANE_BYTES * (eighth + 4)
            store(octets, low, load(octets, low) + (nibbles & _LOW_NIBBLES))
            store(octets, high, load(octets, high) + ((nibbles >> 4) & _LOW_NIBBLES))


@bare_kernel
def count_tiles(
    tiles: Tiles,
    start: int,
    stop: int,
    other: Runs,
    n_log_n: Floats,
    asked: Floats,
    known: Floats,
    out: Floats,
) -> None:
    """Add to `out`, for the columns of some tiles, what `count_rows` would."""
    (bits, columns, firsts, n_levels), (order, starts, strata, sizes, entropy) = tiles, other
    octets, sums = scratch(TILE_BITS, np.uint8), scratch(TILE_BITS, np.float64)
    counts, margins = scratch(TILE_BITS, np.uint32), scratch(TILE_BITS, np.uint32)
    share = 1 / len(order)
    for tile in range(start, stop):
        n_bits = 0
        for place in range(firsts[tile], firsts[tile + 1]):
            n_bits += n_levels[columns[place]]
            out[0, columns[place]] += entropy
        for stratum in range(len(strata) - 1):
            first, last = strata[stratum], strata[stratum + 1]
            for run in range(first, last):
                for row in range(starts[run], starts[run + 1], 255):
                    _add_rows(bits[tile], order[row : min(row + 255, starts[run + 1])], octets)
                    for level in range(TILE_BITS):
                        counts[level] += octets[level]
                for level in range(n_bits):
                    sums[level] += n_log_n[counts[level]]
                for level in range(TILE_BITS):
                    margins[level], counts[level] = margins[level] + counts[level], 0
            for figure in range(1 + len(asked)):
                bit = np.uint64(0)
                for place in range(firsts[tile], firsts[tile + 1]):
                    column, total = np.uint64(columns[place]), 0.0
                    for _ in range(n_levels[column]):
                        size = margins[bit]
                        if figure == 0:
                            total, sums[bit] = total + sums[bit] - n_log_n[size], 0
                        else:
                            ask, slot = (
                                np.uint64(figure - 1),
                                np.uint64(starts[first] + stratum + size),
                            )
                            if not known[ask, slot]:
                                found = by_chance(
                                    float(size), sizes[first:last], asked[ask, 0], asked[ask, 1]
                                )
                                known[ask, slot] = 1 + found
                            total += known[ask, slot] - 1
                        bit += np.uint64(1)
                    out[figure, column] += total * share
            for level in range(TILE_BITS):
                margins[level] = 0
