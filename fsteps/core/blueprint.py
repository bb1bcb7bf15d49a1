"""A recipe's contents apart from its data: the roles, the task and the steps."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from fsteps.core.columns import Name
from fsteps.core.formula import Formula
from fsteps.core.pandas_io import check_labels, training_table
from fsteps.core.schema import OUTCOME, PREDICTOR, Schema
from fsteps.core.selectors import Selector, resolve
from fsteps.core.step import Step, with_ids
from fsteps.core.table import Table
from fsteps.core.task import Task
from fsteps.runtime.errors import FstepsError, blame, listing, suggestion


@dataclass(frozen=True)
class Blueprint:
    formula: str | None = None
    outcomes: tuple[Name, ...] = ()
    task: Task | None = None
    role_changes: tuple[tuple[tuple[Any, ...], str], ...] = ()
    steps: tuple[Step, ...] = ()
    layout: dict[Name, str | None] | None = None
    """Each column of the frame that the recipe was made with, if any, and its role."""

    def position(self, step: int | str) -> int:
        """Where the step with this id, or this number from 1, stands."""
        ids = [each.id for each in self.steps]
        if isinstance(step, str) and step in ids:
            return ids.index(step)
        if (
            isinstance(step, int | np.integer)
            and not isinstance(step, bool)
            and 1 <= step <= len(ids)
        ):
            return int(step) - 1
        known = (
            f"The steps, numbered from 1, are {listing(ids, None)}." if ids else "It has no steps."
        )
        raise FstepsError(f"The recipe has no step {step!r}.{suggestion(step, ids)} {known}")

    def with_step(self, step: Step) -> "Blueprint":
        step.check_standalone()
        added = with_ids([step], taken=(each.id for each in self.steps))
        return replace(self, steps=self.steps + added)

    def updated(self, step: int | str, changes: dict[str, Any]) -> "Blueprint":
        steps, position = list(self.steps), self.position(step)
        steps[position] = steps[position].updated(**changes)
        steps[position].check_standalone()
        return replace(self, steps=with_ids(steps))

    def placed_steps(self) -> list[Step]:
        return [step.placed_after(self.steps[:i]) for i, step in enumerate(self.steps)]

    def fixed_to(self, frame: pd.DataFrame) -> "Blueprint":
        """Settle every column's role now, for whichever frame is later prepped."""
        labels, unsettled = frame.columns.tolist(), replace(self, layout=None)
        roles = (
            unsettled.read(frame)[1].roles if self.role_changes else unsettled._roles(frame, labels)
        )
        return replace(
            self, layout={**roles} if list(roles) == labels else dict.fromkeys(labels) | roles
        )

    def outcome_names(self) -> list[Name]:
        """The outcomes, as far as they are known without data."""
        if self.layout is not None:
            return [name for name, role in self.layout.items() if role == OUTCOME]
        named = [
            term
            for columns, role in self.role_changes
            if role == OUTCOME
            for term in _names(columns)
        ]
        return [
            *(Formula.parse(self.formula).outcomes if self.formula else ()),
            *self.outcomes,
            *named,
        ]

    def _roles(self, frame: pd.DataFrame, labels: list[Name]) -> dict[Name, str]:
        """The columns in use, and their roles before any that selectors assign."""
        check_labels(frame, ())
        if self.layout is None:
            roles = (
                Formula.parse(self.formula).roles(labels)
                if self.formula
                else dict.fromkeys(labels, PREDICTOR)
            )
            for columns, role in self.role_changes:  # Naming a column brings it into the recipe.
                roles = dict.fromkeys(_names(columns), role) | roles
        else:
            roles = cast(dict[Name, str], self.layout.copy())
            if None in roles.values():
                roles = {name: role for name, role in roles.items() if role}
            if labels != list(self.layout):
                needed = {name for name, role in roles.items() if role in (PREDICTOR, OUTCOME)}
                if absent := needed.difference(labels):
                    missing = listing(name for name in roles if name in absent)
                    raise FstepsError(
                        f"The training data lacks {missing}, which the recipe was made with."
                    )
        for name in self.outcomes:
            if name not in frame.columns:
                raise FstepsError(
                    f"The data has no outcome column {name!r}.{suggestion(name, labels)}"
                )
            if self.layout is None or name not in self.layout:
                roles[name] = OUTCOME
        check_labels(frame, roles)
        return roles

    def read(self, frame: pd.DataFrame) -> tuple[Table, Schema]:
        """The columns of a training frame that the recipe uses, and their roles."""
        labels = frame.columns.tolist()
        roles = self._roles(frame, labels)
        if list(roles) != labels:
            frame = frame.loc[:, [label in roles for label in labels]]
            labels = frame.columns.tolist()
            roles = {name: roles[name] for name in labels}
        table = training_table(frame, labels)
        schema = Schema(table.kinds, roles)
        with blame("update_role"):
            for columns, role in self.role_changes if self.layout is None else ():
                changed = dict.fromkeys(resolve(columns, schema), role)
                schema = Schema(table.kinds, schema.roles | changed)
        return table, schema


def _names(columns: tuple[Any, ...]) -> list[Name]:
    return [term for term in columns if not isinstance(term, Selector)]
