"""Missing values in the neighbour search, as corrections to the differences of stand-in values.

A missing number stands at 0.5, or if robust at its column's mean, and a missing code at -1. Where
both rows of a pair lack a value, each adds half of the correction.
"""

from typing import NamedTuple

import numpy as np

from fsteps.runtime.arrays import Bools, Floats, Ints


class Gaps(NamedTuple):
    """Columns are numbered among the incomplete ones.

    Attributes:
        starts: Where each row's stretch of `columns` starts.
        columns: The columns that each row lacks.
        classes: Each row's class.
        nominal: By column.
        partners: By column and row, what that row's value adds to its distance from one that has
            none; for a nominal column, the slot to look that up in.
        in_distance: By the lacking row's class, and slot.
        in_difference: The same, never squared.
        in_numbers: What a missing number adds to the difference in its column.
    """

    starts: Ints
    columns: Ints
    classes: Ints
    nominal: Bools
    partners: Floats
    in_distance: Floats
    in_difference: Floats
    in_numbers: float


def find_gaps(
    values: Floats, n_levels: Ints, classes: Ints, weights: Floats, squared: bool, robust: bool
) -> tuple[Gaps, Floats]:
    """The corrections and the stand-ins. `values` has a scaled row per incomplete column, and is used up.

    If robust, a missing value is like any other of its column, whatever its row's class.
    """
    values = np.ascontiguousarray(values)
    classes = np.zeros_like(classes) if robust else classes
    missing, n_classes = np.isnan(values), classes.max() + 1
    tables, n_slots = [np.zeros((2, n_classes, 0))], 0
    stand_ins = np.where(n_levels > 0, -1, 0.5)
    for number, (column, lacks, count) in enumerate(zip(values, missing, n_levels, strict=True)):
        if count:
            chances = np.zeros((n_classes, count))
            np.add.at(chances, (classes[~lacks], column[~lacks].astype(int)), weights[~lacks])
            tables.append(_level_corrections(chances, squared))
            column[:] = n_slots + np.where(lacks, count + classes, column)
            n_slots += count + n_classes
        elif robust:
            shares = weights[~lacks] / weights[~lacks].sum()
            stand_ins[number], column[~lacks], column[lacks] = _expected(
                column[~lacks], shares, squared
            )
        else:  # Against v, the difference is max(v, 1 - v), which is 0.5 more than from 0.5.
            column[:] = np.where(lacks, 0.5, np.abs(column - 0.5) + 0.25) if squared else 0.5
    starts = np.concatenate([[0], np.cumsum(missing.sum(axis=0))])
    columns = (np.flatnonzero(missing.T) % len(values)).astype(np.uint32)
    in_distance, in_difference = np.concatenate(tables, axis=2)
    corrections = values, in_distance, in_difference, 0.0 if robust else 0.5
    return Gaps(starts, columns, classes, n_levels > 0, *corrections), stand_ins


def _level_corrections(chances: Floats, squared: bool) -> Floats:
    """A slot for each level, and then one for lacking a value in each class."""
    chances[~chances.any(axis=1)] = chances.sum(axis=0)  # A class that never shows a value.
    chances /= chances.sum(axis=1, keepdims=True)
    one, both = 1 - chances, 1 - chances @ chances.T
    return np.array([np.hstack([one**power - 1, both**power / 2]) for power in (1 + squared, 1)])


def _expected(known: Floats, shares: Floats, squared: bool) -> tuple[float, Floats | float, float]:
    """The mean; and what a random value adds to its distance from each known one, and from another."""
    mean = float(shares @ known)
    if squared:
        variance = float(shares @ (known - mean) ** 2)
        return mean, variance, variance
    order = np.argsort(known)
    below, below_sum = np.empty((2, len(known)))
    below[order], below_sum[order] = np.cumsum(shares[order]), np.cumsum((shares * known)[order])
    apart = known * (2 * below - 1) + mean - 2 * below_sum
    return mean, apart - np.abs(known - mean), float(shares @ apart) / 2
