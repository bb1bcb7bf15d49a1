"""What a selection step finds: a ranking while it works, and a score table once fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from fsteps.core.columns import Name
from fsteps.core.fitted import Declared, Fitted, TidyColumns, tidy_frame
from fsteps.core.names import picked
from fsteps.core.pandas_versions import text_array
from fsteps.core.table import Table
from fsteps.numerics.outcomes import Task
from fsteps.runtime.arrays import Array, Bools, Floats, Ints
from fsteps.selection.keep import KeepRule
from fsteps.ubayfs.solution import Solution

_BLANKS = {"f": np.nan, "i": 0, "b": False}


class Memory(NamedTuple):
    """Costly work that `revise` may reuse, and the settings that it depends on."""

    key: Any = None
    value: Any = None

    def recall(self, key: Any) -> Any:
        return self.value if self.key == key else None


@dataclass(frozen=True, eq=False)
class Ranking:
    """`order` lists positions, best first. The other arrays are by position."""

    order: Ints
    scores: Floats
    selected: Bools
    notes: Array
    extras: dict[str, Array] = field(default_factory=dict)
    memory: Memory = field(default_factory=Memory)
    solution: Solution | None = None

    @classmethod
    def of_nothing(cls) -> "Ranking":
        return cls(np.empty(0, int), np.empty(0), np.empty(0, bool), np.empty(0, object))

    def spread(self, scored: Bools, why_not: Array) -> "Ranking":
        """This ranking of the `scored` columns as one of them all; the others come last."""

        def widen(values: Array) -> Array:
            kind = values.dtype.kind
            wide = np.full(
                len(scored), _BLANKS.get(kind), values.dtype if kind in _BLANKS else object
            )
            wide[scored] = values
            return wide

        return replace(
            self,
            order=np.concatenate([np.flatnonzero(scored)[self.order], np.flatnonzero(~scored)]),
            scores=widen(self.scores),
            selected=widen(self.selected),
            notes=np.where(scored, widen(self.notes), why_not),
            extras={name: widen(values) for name, values in self.extras.items()},
        )

    def table(self, names: list[Name]) -> dict[str, Any]:
        order = self.order
        return {
            "variable": picked(names, order),
            "score": self.scores[order],
            "rank": np.arange(1, len(order) + 1),
            "selected": self.selected[order],
            **{name: values[order] for name, values in self.extras.items()},
            "note": self.notes[order],
        }


class Selecting(Declared, Protocol):
    @property
    def title(self) -> str: ...
    @property
    def drop(self) -> bool: ...
    @property
    def rule(self) -> KeepRule: ...


class FittedSelection(Fitted):
    """A selection step after prep, as `prepped.step(id)` returns it."""

    step: Selecting
    table: dict[str, Any]
    task: Task | None
    memory: Memory | None = field(default=None, metadata={"transient": True})

    @property
    def scores(self) -> pd.DataFrame:
        """The score table: a row for every candidate, best first."""
        return tidy_frame(self.tidy(), self.id)

    @property
    def selected(self) -> list[Name]:
        """The selected columns, best first."""
        return picked(self.table["variable"], np.flatnonzero(self.table["selected"]))

    @property
    def exclude(self) -> list[Name]:
        """The columns that the step removes: none, with `drop=False`."""
        return list(self.removes)

    @cached_property
    def removes(self) -> Sequence[Name]:
        kept = set(self.selected)
        return list(filterfalse(kept.__contains__, self.columns)) if self.step.drop else []

    def bake(self, table: Table) -> Table:
        return table.without(self.columns, but=self.selected) if self.step.drop else table

    def tidy(self) -> TidyColumns:
        return {**self.table, "note": text_array(self.table["note"])}

    def describe(self) -> str:
        line = f"{self.step.title} feature selection ({len(self.removes)} excluded)"
        return line if self.step.drop else f"{line}, scoring only"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "memory": None}
