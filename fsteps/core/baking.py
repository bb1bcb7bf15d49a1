"""Bake: walking back from the wanted columns to the least work that gives them."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.columns import Kind, Name
from fsteps.core.fitted import Fitted
from fsteps.core.names import ByName
from fsteps.core.pandas_io import check_labels, new_table, to_frame
from fsteps.core.records import RecordReader, Records
from fsteps.core.roles import OUTCOME, PREDICTOR
from fsteps.core.table import Table
from fsteps.core.training import Trained
from fsteps.runtime.arrays import Array
from fsteps.runtime.errors import FstepsError, blame, listing, suggestion


@dataclass(frozen=True, eq=False)
class Plan:
    """The raw columns to read, the narrowed steps to run, and the columns to return."""

    kinds: ByName[Kind]
    dtypes: dict[Name, Any]
    steps: list[Fitted]
    outputs: list[Name]
    output_labels: pd.Index
    optional: set[Name]
    """The inputs that only pass through, or are outcomes."""
    finish: Callable[[Table, Sequence[Name], pd.Index], Any] = to_frame

    @property
    def inputs(self) -> list[Name]:
        return list(self.kinds)

    def check(self, labels: Any) -> None:
        """Refuse data whose `labels` lack a needed column."""
        if missing := [name for name in self.kinds if name not in labels]:
            hint = suggestion(missing[0], set(labels).difference(self.kinds))
            raise FstepsError(
                f"The new data lacks columns that the recipe needs: {listing(missing, None)}.{hint}"
            )

    def run(self, frame: pd.DataFrame) -> pd.DataFrame:
        check_labels(frame, self.kinds)
        if frame.shape[1] != len(self.kinds) or frame.columns.tolist() != self.kinds.names.labels:
            positions = frame.columns.get_indexer_for(self.kinds.names.index)
            if (positions < 0).any():
                self.check(frame.columns)
            frame = frame.take(positions, axis=1)
        return self._baked(new_table(frame, self.kinds, self.dtypes))

    def run_on_records(self, records: Records) -> pd.DataFrame:
        return self._baked(self._reader.read(records))

    @cached_property
    def _reader(self) -> RecordReader:
        shown = set(self.outputs)
        for step in reversed(self.steps):
            old_names = [old for old, new in step.renames.items() if new in shown]
            shown = shown.difference(step.writes).union(old_names)
        consumed = set(self.dtypes).difference(shown)
        return RecordReader(self.kinds, self.dtypes, consumed, self.optional)

    def _baked(self, table: Table) -> pd.DataFrame:
        for step in self.steps:
            with blame(f"Step {step.id!r}"):
                table = step.bake(table)
        return self.finish(table, self.outputs, self.output_labels)


def make_plan(
    trained: Trained,
    wanted: Sequence[Name],
    absent: Set[Name],
    insist: Set[Name],
    row_steps: bool = True,
) -> Plan:
    """Plan for new data that lacks the raw non-predictors `absent`.

    What depends on those is left out, unless it is a predictor or among `insist`.
    """
    active = [
        step
        for step in trained.steps
        if not step.step.skip and (row_steps or not step.step.changes_rows)
    ]
    lost = set(absent)
    lost_outcomes = {name for name in absent if trained.inputs.roles[name] == OUTCOME}
    steps = []
    for step in active:
        steps.append(step.lacking(lost_outcomes) if step.step.changes_rows else step)
        carried = step.carry(lost)
        lost, lost_outcomes = (
            carried,
            carried if lost == lost_outcomes else step.carry(lost_outcomes),
        )
    roles = trained.outputs.roles
    outputs = [n for n in wanted if n not in lost or roles[n] == PREDICTOR or n in insist]

    work, needed = least_work(steps, outputs)
    read = {name for step in work for name in step.reads}
    raw = trained.inputs.kinds
    positions = np.sort(raw.names.locate(needed))
    kinds = dict(raw.only(positions[positions >= 0]).items())
    # A column that only passes through, such as an id, may be of any type.
    dtypes = {
        name: trained.dtypes.get(name, np.dtype(np.float64))
        for name in kinds
        if name in read or trained.inputs.roles[name] in (PREDICTOR, OUTCOME)
    }
    kinds.update(dict.fromkeys(kinds.keys() - dtypes.keys(), "other"))
    optional = {name for name in kinds if trained.inputs.roles[name] != PREDICTOR}
    return Plan(ByName.of(kinds), dtypes, work, outputs, pd.Index(outputs), optional)


def least_work(steps: Sequence[Fitted], outputs: Sequence[Name]) -> tuple[list[Fitted], set[Name]]:
    """The narrowed steps that give `outputs`, and the raw columns that they start from."""
    needed = set(outputs)
    work: list[Fitted] = []
    for step in reversed(steps):
        if step.step.changes_rows or not needed.isdisjoint(step.writes):
            step = step.narrowed(needed)
            needed.difference_update(step.writes)
            needed.update(step.reads)
            work.insert(0, step)
    return work, needed


def invert(trained: Trained, outcome: Name, values: Array) -> Array:
    """Undo every step that wrote the outcome, skipped ones too: models learn from those rows."""
    for step in reversed(trained.steps):
        if outcome in step.renames.values():
            outcome = next(old for old, new in step.renames.items() if new == outcome)
        elif outcome in step.writes:
            with blame(f"Step {step.id!r}"):
                values = step.invert(outcome, values)
    return values
