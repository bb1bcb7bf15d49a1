"""The rows to evaluate on: their outcomes, groups and weights, and their folds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from fsteps.adapter.outcomes import outcome_names, plain_targets, strata_of, task_for, usable_rows
from fsteps.core.arguments import Several, checked
from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Name, Nominal
from fsteps.core.pandas_io import rows_of
from fsteps.core.related_rows import passed_sampling
from fsteps.core.schema import Schema
from fsteps.core.table import Table
from fsteps.core.training import read_training
from fsteps.numerics.outcomes import Task
from fsteps.numerics.sampling import Sampling, Split, joined_groups
from fsteps.runtime.arrays import Array, Ints
from fsteps.runtime.errors import FstepsError, blame, listing, warn
from fsteps.scoring.splits import draw_splits, inner_splits, is_stock, listed_splits

RecipeName = str | None
"""None where there is only one."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Those that have an outcome and some weight.

    Attributes:
        frames: Each recipe's data.
        places: Where each row stands in the data as it was given.
        classes: Sorted; None unless there is one outcome, of classes.
        levels: The same, in any order that the column declares.
    """

    frames: dict[RecipeName, pd.DataFrame]
    places: Ints
    outcomes: list[Name]
    task: Task
    truth: Array
    classes: Array | None
    levels: list[Any]
    sampling: Sampling

    @property
    def frame(self) -> pd.DataFrame:
        return next(iter(self.frames.values()))

    def x(self, recipe: RecipeName, positions: Ints) -> pd.DataFrame:
        return rows_of(self._without_outcomes[recipe], positions)

    @cached_property
    def _without_outcomes(self) -> dict[RecipeName, pd.DataFrame]:
        frames = {name: frame.copy(deep=False) for name, frame in self.frames.items()}
        for frame, outcome in product(frames.values(), self.outcomes):
            del frame[outcome]  # Unlike `drop`, this never copies the rest.
        return frames

    def shuffled(self, random: np.random.Generator) -> "Rows":
        """With outcomes that have nothing to do with the rest."""
        sampling = self.sampling
        whole = sampling.is_constant_in_groups(self.truth)
        donors = sampling.shuffle(random) if whole else sampling.shuffle_within_groups(random)
        frames = {name: frame.copy(deep=False) for name, frame in self.frames.items()}
        for frame in frames.values():
            for outcome in self.outcomes:
                frame[outcome] = frame[outcome].array.take(donors)
        truth = self.truth[donors]
        sampling = sampling.stratified(strata_of(truth, self.task))
        return replace(self, frames=frames, truth=truth, sampling=sampling)

    def splits(self, cv: Any, seed: int) -> list[Split]:
        """`cv` comes from `settled_cv`."""
        is_binary = self.classes is not None and len(self.classes) == 2
        return draw_splits(cv, self.frame, self.truth, self.sampling, seed, is_binary)

    def splits_within(self, positions: Ints, count: int, seed: int) -> list[Split]:
        """Folds of a training set. Where it repeats a row, the copies are tested together."""
        sampling, y = self.sampling.rows(positions), self.truth[positions]
        splits = inner_splits(min(count, sampling.n_units), positions, y, sampling, seed)
        return [(positions[training], positions[test]) for training, test in splits]


def read_rows(
    blueprints: Mapping[RecipeName, Blueprint],
    frames: Mapping[RecipeName, pd.DataFrame],
    model: Any,
    groups: Any,
) -> Rows:
    read = [_read_one(blueprints[name], frames[name], model, groups) for name in blueprints]
    first, codes = read[0], [r.sampling.groups for r in read if r.sampling.groups is not None]
    for name, other in zip(blueprints, read, strict=True):
        if difference := _difference(first, other):
            raise FstepsError(
                f"the recipes {listing([next(iter(blueprints)), name])} differ in their {difference}, "
                "so their scores cannot be compared."
            )
    for more in codes[1:]:
        codes[0] = joined_groups(codes[0], more)
    own = first.sampling
    sampling = Sampling.of(own.n_rows, own.strata, codes[0] if codes else None, own.weights)
    its_frames = {name: rows.frame for name, rows in zip(blueprints, read, strict=True)}
    return replace(first, frames=its_frames, sampling=sampling)


def _difference(first: Rows, other: Rows) -> str | None:
    if not first.frame.index.equals(other.frame.index):
        return "rows"
    if first.outcomes != other.outcomes or not np.array_equal(first.truth, other.truth):
        return "outcomes"
    ours, theirs = (1 if r.sampling.weights is None else r.sampling.weights for r in (first, other))
    return None if np.allclose(ours, theirs) else "case weights"


def _read_one(blueprint: Blueprint, frame: pd.DataFrame, model: Any, groups: Any) -> Rows:
    table, schema = read_training(blueprint, frame, passed_sampling(frame, groups))
    outcomes, task = outcome_names(blueprint, schema, schema), task_for(model, blueprint)
    if not outcomes:
        raise FstepsError('it needs an outcome. Give the recipe one, as in recipe("y ~ .", data).')
    if table.sampling.groups is None:
        _warn_of_repeated_ids(table, schema)
    places = usable_rows(table, outcomes)
    if not len(places):
        raise FstepsError(f"no row has the outcome {listing(outcomes)}.")
    frame = frame if len(places) == len(frame) else rows_of(frame, places)
    truth, classes, levels = plain_targets(frame[outcomes], task), None, []
    if task == "classification" and truth.ndim == 1:
        classes, column = np.unique(truth), Nominal.of(frame[outcomes[0]].values)
        levels = [v for v, n in zip(column.levels.values, column.counts(), strict=True) if n]
        if truth.dtype.kind == "f" and (classes % 1).any():
            raise FstepsError(
                f"the model is a classifier, but the outcome {outcomes[0]!r} holds measurements."
            )
    sampling = table.sampling.rows(places).stratified(strata_of(truth, task))
    return Rows({None: frame}, places, outcomes, task, truth, classes, levels, sampling)


def _warn_of_repeated_ids(table: Table, schema: Schema) -> None:
    for name in schema.with_role("id"):
        if schema.kinds[name] != "other" and table.nominal(name).counts().max(initial=0) > 1:
            warn(
                f"The id column {name!r} repeats its values. If those rows belong together, the "
                f'score will be too good: use update_role({name!r}, role="group").'
            )


def settled_cv(cv: Any, rows: Rows, whole: pd.DataFrame, seed: int) -> Any:
    """A number, a splitter that can take just `rows`, or else splits of them.

    Splits, and a splitter that may hold some, refer to the `whole` data.
    """
    is_splitter = hasattr(cv, "get_n_splits")
    if not is_splitter and (isinstance(cv, str) or not np.iterable(cv)):
        count, sampling = checked("cv", cv, Several), rows.sampling
        if count > sampling.n_units:
            units = "rows" if sampling.groups is None else "groups"
            raise FstepsError(
                f"cv={count} needs as many {units}, but there are {sampling.n_units}."
            )
        return count
    if is_splitter and is_stock(cv) and not isinstance(cv, PredefinedSplit):
        return cv
    position = np.full(len(whole), -1)
    position[rows.places] = np.arange(len(rows.places))
    # The rows that are left out borrow an outcome and a group, so that a splitter can read them.
    groups = None if rows.sampling.groups is None else rows.sampling.groups[position]
    with blame("cv"):
        splits = listed_splits(cv, whole, rows.truth[position], groups, seed)
    kept = [tuple(position[side][position[side] >= 0] for side in split) for split in splits]
    kept = [(training, test) for training, test in kept if len(test)]
    if not kept or not all(len(training) for training, _ in kept):
        raise FstepsError("cv must give splits that have training rows and test rows.")
    return kept
