"""The fitted half of the step contract: what a step learned, and which columns it touches."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, Protocol, Self

import pandas as pd

from fsteps.core.columns import Name
from fsteps.core.declaring import Frozen, OwnClasses, is_built_in
from fsteps.core.table import Table
from fsteps.runtime.arrays import Array
from fsteps.runtime.errors import FstepsError

OWN_FITTED = OwnClasses()

TidyColumns = Mapping[str, Any]


class Declared(Protocol):
    """What the engine knows of the step that a `Fitted` came from."""

    @property
    def id(self) -> str | None: ...
    @property
    def skip(self) -> bool: ...
    @property
    def changes_rows(self) -> bool: ...
    def line(self, names: Sequence[Name]) -> str: ...


class Fitted(Frozen):
    """What a step learned, as plain data, and a record of what it reads and writes.

    That record gives `required_columns`, `derived_from` and the guard against leaks.
    """

    step: Declared
    columns: list[Name]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not is_built_in(cls):
            OWN_FITTED.add(cls.__name__, cls)

    @property
    def id(self) -> str:
        return str(self.step.id)

    @property
    def reads(self) -> Sequence[Name]:
        return ()

    @property
    def writes(self) -> Sequence[Name]:
        return ()

    @property
    def creates(self) -> Sequence[Name]:
        """The written columns that are new rather than replacements."""
        return ()

    @property
    def removes(self) -> Sequence[Name]:
        return ()

    @property
    def renames(self) -> Mapping[Name, Name]:
        return {}

    def descendants(self, sources: Set[Name]) -> Iterable[Name]:
        """The written columns that are computed from any of `sources`."""
        return () if sources.isdisjoint(self.reads) else self.writes

    def carry(self, sources: Set[Name]) -> set[Name]:
        """The columns after this step that are, or come from, any of `sources` before it."""
        if not sources:
            return set()
        return set(sources).difference(self.removes, self.writes).union(self.descendants(sources))

    def narrowed(self, wanted: Set[Name]) -> Self:
        """A copy that does only the work that the `wanted` columns need."""
        return self

    def lacking(self, absent: Set[Name]) -> Self:
        """For a row step: a copy that does without these outcomes, which new data lacks."""
        return self

    def bake(self, table: Table) -> Table:
        return table.without(self.removes)

    def invert(self, name: Name, values: Array) -> Array:
        """Undo the step for one of the columns that it writes."""
        raise FstepsError(f"it cannot be undone for {name!r}.")

    def describe(self) -> str:
        return self.step.line(self.columns)

    def tidy(self) -> TidyColumns:
        return {"terms": self.columns}

    def tables(self) -> Mapping[str, Callable[[], TidyColumns]]:
        """Further tidy tables, by `type`."""
        return {}

    def __repr__(self) -> str:
        return f"<fitted step {self.id!r}: {self.describe()}>"


def tidy_frame(columns: TidyColumns, step_id: str | None) -> pd.DataFrame:
    return pd.DataFrame({**columns}).assign(id=step_id)
