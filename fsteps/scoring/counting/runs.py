"""A variable's rows, put in runs that share a stratum and a level, for columns to be counted against."""

from typing import NamedTuple

import numpy as np

from fsteps.runtime.arrays import Array, Floats, Ints, Weights
from fsteps.runtime.jit import inner_kernel, kernel


class Runs(NamedTuple):
    """`starts` and `strata` end with their totals.

    Attributes:
        order: The rows, run after run.
        starts: The place in `order` where each run starts.
        strata: The number of each stratum's first run.
        sizes: The runs' weights.
        entropy: The variable's, within the strata.
    """

    order: Ints
    starts: Ints
    strata: Ints
    sizes: Floats
    entropy: float


@inner_kernel
def n_log_n(size: float) -> float:
    return size * np.log(size) if size > 0 else 0.0


@kernel
def group_rows(keys: Ints, most: int, width: int, weights: Weights) -> Runs:
    """A key is a row's stratum times `width`, plus its level, and is at most `most`."""
    free, starts, strata = (
        np.zeros(most + 1, np.int64),
        np.zeros(most + 2, np.int64),
        np.zeros(most + 2, np.int64),
    )
    for row in range(len(keys)):
        free[np.uint64(keys[row])] += 1
    n_runs, n_strata, last = 0, 0, -1
    for key in range(most + 1):
        if free[key]:
            if key // width != last:
                n_strata, last = n_strata + 1, key // width
            starts[n_runs + 1], free[key] = starts[n_runs] + free[key], starts[n_runs]
            strata[n_strata] = n_runs = n_runs + 1
    order, sizes, entropy = np.empty(len(keys), np.int64), np.zeros(n_runs, np.float64), 0.0
    for row in range(len(keys)):
        place = free[np.uint64(keys[row])]
        order[np.uint64(place)], free[np.uint64(keys[row])] = row, place + 1
    for stratum in range(n_strata):
        total = 0.0
        for run in range(strata[stratum], strata[stratum + 1]):
            if weights is None:
                sizes[run] = starts[run + 1] - starts[run]
            else:
                for place in range(starts[run], starts[run + 1]):
                    sizes[run] += weights[order[place]]
            total, entropy = total + sizes[run], entropy - n_log_n(sizes[run])
        entropy += n_log_n(total)
    return Runs(order, starts[: n_runs + 1], strata[: n_strata + 1], sizes, entropy / len(keys))


@kernel
def rows_by_pick(pick: Array, n_levels: int, y: Ints, n_classes: int) -> Runs:
    """The runs of the outcome given a column; or with `n_classes` 0, of the column itself."""
    keys = np.empty(len(y), np.int64)
    for row in range(len(y)):
        keys[row] = pick[row] * n_classes + y[row] if n_classes else pick[row]
    return group_rows(keys, n_levels * max(n_classes, 1), n_classes if n_classes else 2**62, None)


@kernel
def design_effects(codes: Array, units: Runs, weights: Floats) -> Floats:
    """For each column, the variance of its levels' shares if whole runs are drawn, as a multiple of
    that for single rows of weight 1 (Rao and Scott's mean design effect)."""
    order, runs, strata, sizes, _ = units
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
