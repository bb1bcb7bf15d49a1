"""A recipe's contents apart from its data: the roles, the task and the steps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.columns import Name
from fsteps.core.formula import Formula, position_of
from fsteps.core.names import ByName, Names, repeated
from fsteps.core.pandas_io import check_labels, training_table
from fsteps.core.roles import ANNOTATION, ANNOTATIONS_KEY, OUTCOME, PREDICTOR
from fsteps.core.schema import Schema
from fsteps.core.selectors import Selector, as_selector
from fsteps.core.step import Step, with_ids
from fsteps.core.table import Table
from fsteps.numerics.outcomes import Task
from fsteps.runtime.errors import FstepsError, blame, listing, suggestion


@dataclass(frozen=True)
class Blueprint:
    formula: str | None = None
    outcomes: tuple[Name, ...] = ()
    task: Task | None = None
    role_changes: tuple[tuple[tuple[Any, ...], str], ...] = ()
    steps: tuple[Step, ...] = ()
    layout: ByName[str | None] | None = None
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
        unsettled = replace(self, layout=None)
        layout = unsettled._roles(frame)
        if self.role_changes:
            layout = ByName(layout.names, unsettled.read(frame)[1].roles.of_each(list(layout)))
        return replace(self, layout=layout)

    def outcome_names(self) -> list[Name]:
        """The outcomes, as far as they are known without data."""
        if self.layout is not None:
            if self.task == "survival":
                return list(self.survival_names(self.layout.names))
            return self.layout.names.at(self.layout.where(OUTCOME))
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

    def survival_names(self, raw: Names) -> tuple[Name, ...]:
        """The raw columns of the time and the event; none unless the task is survival."""
        if self.task != "survival":
            return ()
        spelt = Formula.parse(self.formula).outcomes if self.formula else ()
        return tuple(raw.labels[position_of(name, raw)] for name in spelt) or self.outcomes

    def named_for(self, role: str) -> list[Name]:
        """The columns that were given this role, whether or not a later frame has them."""
        if self.layout is not None:
            return self.layout.names.at(self.layout.where(role))
        named = {name: given for columns, given in self.role_changes for name in _names(columns)}
        return [name for name, given in named.items() if given == role]

    def _roles(self, frame: pd.DataFrame) -> ByName[str | None]:
        """Each column's role, before any that selectors assign; None if it is not in use."""
        if self.layout is not None and self.layout.names.index.equals(frame.columns):
            return self.layout
        names = Names.of(frame.columns)
        if isinstance(frame.columns, pd.MultiIndex):
            check_labels(frame)
        if self.layout is not None:
            roles = self._from_layout(self.layout, names)
        elif self.formula:
            roles = Formula.parse(self.formula).roles(names)
        else:
            roles = repeated(PREDICTOR, len(names))
        if self.layout is None:
            spelt = {name for _, name in Formula.parse(self.formula).terms} if self.formula else ()
            for name in frame.attrs.get(ANNOTATIONS_KEY, ()):
                j = names.position.get(name)
                if j is not None and roles[j] == PREDICTOR and str(name) not in spelt:
                    roles[j] = ANNOTATION
        for columns, role in self.role_changes if self.layout is None else ():
            positions = names.locate(_names(columns))  # Naming a column brings it into the recipe.
            roles[[j for j in positions if j >= 0 and not roles[j]]] = role
        for name in self.outcomes:
            if names.find(name) < 0:
                advice = suggestion(name, names.labels)
                raise FstepsError(f"The data has no outcome column {name!r}.{advice}")
            if self.layout is None or name not in self.layout:
                roles[names.place(name)] = OUTCOME
        if not names.are_unique:
            roles = roles[names.locate(names.labels)]
            check_labels(frame, names.at(np.flatnonzero(roles)))
        return ByName(names, roles)

    @staticmethod
    def _from_layout(layout: ByName[str | None], names: Names) -> Any:
        needed = [name for name, role in layout.items() if role in (PREDICTOR, OUTCOME)]
        if absent := [name for name in needed if name not in names.position]:
            raise FstepsError(
                f"The training data lacks {listing(absent)}, which the recipe was made with."
            )
        return layout.of_each(names.labels)

    def read(self, frame: pd.DataFrame) -> tuple[Table, Schema]:
        """The columns of a training frame that the recipe uses, and their roles."""
        roles: ByName[Any] = self._roles(frame)
        if len(used := np.flatnonzero(~roles.marks(None))) < len(roles):
            roles = roles.only(used)
        table = training_table(frame, roles.names, used)
        schema = Schema(table.kinds, roles)
        with blame("update_role"):
            for columns, role in self.role_changes if self.layout is None else ():
                changed = schema.roles.array.copy()
                changed[as_selector(columns).positions(schema)] = role
                schema = Schema(table.kinds, ByName(roles.names, changed))
        return table, schema


def _names(columns: tuple[Any, ...]) -> list[Name]:
    return [term for term in columns if not isinstance(term, Selector)]
