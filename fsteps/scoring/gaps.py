"""Missing values in the neighbour search, as corrections to the differences of stand-in values.

A missing number stands at 0.5, and a missing code at -1. Where both rows of a pair lack a value,
each adds half of the correction.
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
    """

    starts: Ints
    columns: Ints
    classes: Ints
    nominal: Bools
    partners: Floats
    in_distance: Floats
    in_difference: Floats


def find_gaps(values: Floats, n_levels: Ints, classes: Ints, squared: bool) -> Gaps:
    """`values` has a row for each incomplete column, scaled, and is used up."""
    values = np.ascontiguousarray(values)
    missing, n_classes = np.isnan(values), classes.max() + 1
    tables, n_slots = [np.zeros((2, n_classes, 0))], 0
    for column, lacks, count in zip(values, missing, n_levels, strict=True):
        if (
            not count
        ):  # Against v, the difference is max(v, 1 - v), which is 0.5 more than from 0.5.
            column[:] = np.where(lacks, 0.5, np.abs(column - 0.5) + 0.25) if squared else 0.5
            continue
        chances = np.zeros((n_classes, count))
        np.add.at(chances, (classes[~lacks], column[~lacks].astype(int)), 1)
        chances[~chances.any(axis=1)] = chances.sum(axis=0)  # A class that never shows a value.
        chances /= chances.sum(axis=1, keepdims=True)
        # A slot for each level, and then one for lacking a value in each class.
        one, both = 1 - chances, 1 - chances @ chances.T
        tables.append(
            np.array([np.hstack([one**power - 1, both**power / 2]) for power in (1 + squared, 1)])
        )
        column[:] = n_slots + np.where(lacks, count + classes, column)
        n_slots += count + n_classes
    starts = np.concatenate([[0], np.cumsum(missing.sum(axis=0))])
    columns = (np.flatnonzero(missing.T) % len(values)).astype(np.uint32)
    in_distance, in_difference = np.concatenate(tables, axis=2)
    return Gaps(starts, columns, classes, n_levels > 0, values, in_distance, in_difference)
