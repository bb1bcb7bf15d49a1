"""Sorting short columns eight at a time, by a fixed series of exchanges that takes no branch."""

import numpy as np

from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.jit import bare_kernel, inner_kernel
from fsteps.runtime.lanes import LANE_BYTES, LANE_FLOATS, fetch, gather, load, scratch, store

SHORT = 320
"""The most rows. Eight such columns fit the nearest cache."""
TILE_FLOATS = SHORT * LANE_FLOATS


@inner_kernel
def sort_eight(columns: Floats, first: int, tile: Floats) -> None:
    """Interleave the columns from `first` in `tile`, each sorted: Batcher's merge exchange.

    `columns` has a row for each, with no gaps. Places are counted in bytes.
    """
    end, half = LANE_BYTES * columns.shape[1], LANE_BYTES
    for row in range(columns.shape[1]):
        store(tile, LANE_BYTES * row, gather(columns, first, row))
        fetch(columns, columns.strides[0] * (first + LANE_FLOATS) + LANE_BYTES * row)
    while 2 * half < end:
        half *= 2
    bit = half
    while bit >= LANE_BYTES:
        reach, side, apart = half, 0, bit
        while apart:
            place = 0
            while place + side + apart < end:
                low, high = place + side, place + side + apart
                a, b = load(tile, low), load(tile, high)
                store(tile, low, min(a, b))
                store(tile, high, max(a, b))
                place = (place + bit + LANE_BYTES) & ~bit  # The next without that bit.
            reach, side, apart = reach // 2, bit, reach - bit
        bit //= 2


@bare_kernel
def _fill(columns: Floats, places: Ints, found: Floats) -> None:
    tile = scratch(TILE_FLOATS, np.float64)
    for first in range(0, len(columns), LANE_FLOATS):
        sort_eight(columns, first, tile)
        for k in range(len(places)):
            store(found[k], found.itemsize * first, load(tile, LANE_BYTES * places[k]))


def values_of_short(columns: Floats, places: Ints) -> Floats:
    """A row for each of the `places` in sorted order."""
    found = np.empty((len(places), len(columns) + LANE_FLOATS))
    _fill(columns, places, found)
    return found[:, : len(columns)]
