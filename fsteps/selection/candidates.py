"""A table's candidate columns, encoded once for every scoring method, and what each can take."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal, Self

import numpy as np
import pandas as pd

from fsteps.core.columns import Levels, Name, Nominal, in_name_order, is_missing
from fsteps.core.schema import Schema
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.core.task import Task
from fsteps.runtime.arrays import Bools, Ints
from fsteps.runtime.errors import FstepsError, listing
from fsteps.scoring.dataset import Dataset

_MOST_LEVELS_OF_ANY_ID = 20


@dataclass(frozen=True, eq=False)
class Candidates(Dataset):
    """A dataset that remembers what its columns, codes and classes are called.

    Columns are sorted by name and levels by their text, so that neither order can change a result.
    """

    names: list[Name]
    levels: dict[Name, Levels]
    classes: Levels | None
    outcome: Name | None
    task: Task | None
    offered: list[Name]
    """Every candidate in the table's order, constant ones included."""
    schema: Schema

    def columns(self, positions: Ints) -> Self:
        subset = super().columns(positions)
        return (
            self
            if subset is self
            else replace(subset, names=[self.names[j] for j in positions.tolist()])
        )

    def named(self, mask: Bools) -> str:
        return listing(self.names[j] for j in np.flatnonzero(mask))

    def as_pandas(self) -> tuple[pd.DataFrame, pd.Series | None]:
        """Copies of the columns and the outcome, with their own labels."""
        x = pd.DataFrame(self.x, columns=self.names, copy=True)
        for j in np.flatnonzero(self.nominal):
            codes = np.nan_to_num(self.x[:, j], nan=-1).astype(int)
            x.isetitem(j, pd.Categorical.from_codes(codes, dtype=self.levels[self.names[j]].dtype))
        if self.task is None:
            return x, None
        y = self.y if self.classes is None else self.classes.dtype.categories[self.y]
        return x, pd.Series(y, name=self.outcome, copy=True)


def _observed_levels(column: Nominal) -> Levels:
    observed = tuple(in_name_order(list(compress(column.levels.values, column.counts()))))
    return column.levels if observed == column.levels.values else Levels(observed)


def encode(
    table: Table, columns: list[Name], outcome: Name | None, task: Task | None, context: Context
) -> Candidates:
    """`task` is None if the method does not look at the outcome's values."""
    if outcome is not None and 0 < (lacking := is_missing(table.columns[outcome])).sum() < len(
        table
    ):
        table = table.rows(np.flatnonzero(~lacking))
    names = in_name_order(columns)
    levels = {name: _observed_levels(table.nominal(name)) for name in table.split(columns)[1]}
    most = max(_MOST_LEVELS_OF_ANY_ID, len(table) / 2)
    if ids := [name for name, found in levels.items() if len(found) > most]:
        raise FstepsError(
            f"{listing(ids)} has a different value in most rows, like an id, and would win for that "
            f'alone. Set it aside with update_role({ids[0]!r}, role="id"), or convert it if it holds '
            "numbers or dates."
        )
    n_levels = np.zeros(len(names), dtype=int)
    if levels:
        n_levels[:] = [len(levels.get(name, ())) for name in names]
    classes, y = None, np.zeros(len(table))
    if task == "classification":
        classes = _observed_levels(table.nominal(outcome))
        y = table.nominal(outcome, classes).codes.astype(int)
    elif task == "regression":
        y = table.read(outcome)
    return Candidates(
        table.coded(names, levels), n_levels, y, len(classes or ()), table.workers,
        names, levels, classes, outcome, task, columns, context.schema,
    )  # fmt: skip


@dataclass(frozen=True)
class Capabilities:
    """What a scoring method can take, and how to read its scores."""

    tasks: tuple[str, ...] = ("classification", "regression")
    outcome: Literal["required", "optional", "unused"] = "required"
    numeric: bool = True
    nominal: bool = False
    missing: bool = False
    smaller_is_better: bool = False
    decides: bool = False
    """Whether the method makes its own selection when there is no keep rule."""

    def check(self, data: Candidates) -> None:
        if data.task and data.task not in self.tasks and self.outcome != "unused":
            numeric = data.schema.kinds[data.outcome] == "numeric"
            raise FstepsError(
                f"it is for {self.tasks[0]}, but the outcome {data.outcome!r} calls for {data.task}. "
                "Choose another method"
                + (f', or give the recipe task="{self.tasks[0]}".' if numeric else ".")
            )
        if not self.nominal and data.nominal.any():
            raise FstepsError(
                f"it cannot score the nominal columns {data.named(data.nominal)}. "
                "Add step_dummy first, or give it all_numeric_predictors()."
            )
        if not self.numeric and not data.nominal.all():
            raise FstepsError(
                f"for {data.task}, it cannot score the numeric columns {data.named(~data.nominal)}. "
                "Add step_discretize or step_as_nominal first, or give it all_nominal_predictors()."
            )
        if not self.missing and data.incomplete.any():
            mend = "step_unknown" if data.nominal[data.incomplete].all() else "step_impute_median"
            raise FstepsError(
                f"it cannot score columns with missing values: {data.named(data.incomplete)}. "
                f"Add {mend} or another imputation step first."
            )
