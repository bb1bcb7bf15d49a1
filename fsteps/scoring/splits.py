"""A user's `cv`, be it a number, a splitter or splits, as folds that part no group."""

import copy
from typing import Any

import numpy as np

from fsteps.numerics.sampling import Sampling, Split
from fsteps.runtime.arrays import Array
from fsteps.runtime.errors import FstepsError

DEFAULT_FOLDS = 5


def is_stock(splitter: Any) -> bool:
    """Whether it is scikit-learn's own, so that its needs are known."""
    return type(splitter).__module__.startswith("sklearn.")


def listed_splits(cv: Any, x: Any, y: Array, groups: Any, seed: int) -> list[Split]:
    """A splitter's or a user's splits, as positions. They may come as masks, and may repeat rows."""
    if hasattr(cv, "get_n_splits"):
        if getattr(cv, "random_state", seed) is None:
            cv = copy.copy(cv)
            cv.random_state = seed
        if groups is not None and is_stock(cv):  # One that ignores groups would warn of them.
            groups = groups if cv.get_metadata_routing().consumes("split", ["groups"]) else None
        cv = cv.split(x, y["event"] if y.dtype.names else y, groups)
    positions = np.arange(len(y))
    return [(positions[np.asarray(training)], positions[np.asarray(test)]) for training, test in cv]


def draw_splits(
    cv: Any, x: Any, y: Array, sampling: Sampling, seed: int, spare_lone_rows: bool = True
) -> list[Split]:
    groups = sampling.groups
    if isinstance(cv, int | np.integer):
        return sampling.folds(int(cv), seed, spare_lone_rows)
    splits = listed_splits(cv, x, y, groups, seed)
    if groups is not None and any(np.isin(groups[b], groups[a]).any() for a, b in splits):
        raise FstepsError(
            "cv puts rows of one group on both sides of a fold. Give a number, or a group splitter."
        )
    return splits


def inner_splits(cv: Any, x: Any, y: Array, sampling: Sampling, seed: int) -> list[Split]:
    """Splits of the original rows, in which each copy follows its original. Synthetic rows are in none."""
    origins, rows = sampling.origins, sampling.learning_rows(copies=False)
    if origins is None or rows is None:
        return draw_splits(cv, x, y, sampling, seed, spare_lone_rows=False)
    its_x = x.iloc[rows] if hasattr(x, "iloc") else x[rows]
    splits = inner_splits(cv, its_x, y[rows], sampling.rows(rows), seed)

    def with_copies(side: Array) -> Array:
        return np.flatnonzero(np.isin(origins, origins[rows[side]]))

    return [(with_copies(training), with_copies(test)) for training, test in splits]
