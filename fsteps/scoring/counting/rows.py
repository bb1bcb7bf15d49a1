"""Counting a column's table with another variable row by row: for weights, many levels or few columns."""

from typing import NamedTuple

import numpy as np

from fsteps.runtime.arrays import Array, Floats, Ints, Weights
from fsteps.runtime.jit import bare_kernel
from fsteps.scoring.counting.chance import by_chance
from fsteps.scoring.counting.runs import Runs, n_log_n

_IN_A_WORD = 7


class Tally(NamedTuple):
    """The columns, and room for one thread to count the levels of any of them."""

    codes: Array
    n_levels: Ints
    counts: Array
    margins: Floats
    found: Ints

    @classmethod
    def of(cls, codes: Array, n_levels: Ints, most: int, is_weighted: bool) -> "Tally":
        counts = np.zeros(most, float if is_weighted else np.uint32)
        return cls(codes, n_levels, counts, np.zeros(most), np.zeros(most + 1, np.uint32))


@bare_kernel
def count_rows(
    tally: Tally,
    columns: Ints,
    other: Runs,
    weights: Weights,
    whole: Floats,
    asked: Floats,
    known: Floats,
    out: Floats,
) -> None:
    """Add to the first row of `out` each column's information, and to the others what chance gives.

    Args:
        whole: n log n of the whole numbers.
        asked: A unit and a moment for each of those other rows.
        known: For each, 1 more than chance for a level of each size in each stratum, or 0 until needed.
    """
    codes, n_levels, counts, margins, found = tally
    order, starts, strata, sizes, entropy = other
    share = 1 / len(order)
    for place in range(len(columns)):
        column, count, terms = codes[columns[place]], n_levels[columns[place]], 0.0
        for stratum in range(len(strata) - 1):
            first, last, n_found, total = strata[stratum], strata[stratum + 1], np.uint64(0), 0.0
            for run in range(first, last):
                rows, total = order[starts[run] : starts[run + 1]], total + sizes[run]
                if weights is None and count <= _IN_A_WORD and len(rows) < 512:
                    word = 0  # Nine bits a level. An array would wait for each change to land.
                    for index in range(len(rows)):
                        word += 1 << 9 * column[np.uint64(rows[index])]
                    for index in range(count):
                        terms += whole[word & 511]
                        margins[index], word = margins[index] + (word & 511), word >> 9
                    continue
                for index in range(len(rows)):
                    row = np.uint64(rows[index])
                    counts[column[row]] += 1 if weights is None else weights[row]
                is_full = count <= len(rows)
                for index in range(count if is_full else len(rows)):
                    level = np.uint32(index if is_full else column[np.uint64(rows[index])])
                    cell, counts[level], found[n_found] = counts[level], 0, level
                    terms += whole[np.uint32(cell)] if weights is None else n_log_n(cell)
                    n_found += np.uint64((margins[level] == 0) & (cell > 0))
                    margins[level] += cell
            step = 1.0 if weights is None else total / (starts[last] - starts[first])
            for index in range(count if count <= _IN_A_WORD else np.int64(n_found)):
                level = np.uint32(index if count <= _IN_A_WORD else found[index])
                size, margins[level] = margins[level], 0
                terms -= whole[np.uint32(size)] if weights is None else n_log_n(size)
                # Chance is worked out once for each whole number of average rows.
                n_rows = max(int(size / step + 0.5 + 1e-9), 1)
                slot = np.uint64(starts[first] + stratum + n_rows)
                for ask in range(len(asked)):
                    if not known[ask, slot]:
                        chance = by_chance(
                            n_rows * step, sizes[first:last], asked[ask, 0], asked[ask, 1]
                        )
                        known[ask, slot] = 1 + chance
                    out[1 + ask, place] += (known[ask, slot] - 1) * min(size / step, 1.0) * share
        out[0, place] += terms * share + entropy
