"""Steps made of independent parts, each computing some columns from others."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fsteps.core.blocks import Coder
from fsteps.core.columns import Column, Kind, Name, Nominal
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block, Store
from fsteps.runtime.arrays import Array, check_size
from fsteps.runtime.errors import FstepsError, blame, listing
from fsteps.steps.bases.learning import LearnsByColumn

Learned = dict[str, Any]
"""Plain data: numbers, text, lists, arrays and `Levels`."""


@dataclass(frozen=True, eq=False)
class Part:
    reads: list[Name]
    writes: list[Name]
    learned: Learned = field(default_factory=dict)


class PartsStep(Step):
    """Override `plan` and `compute`. Bake runs only the parts whose columns are still wanted."""

    # Whether a part may write over a column that it reads.
    replaces: ClassVar[bool] = False
    # The kind of every column that it writes, if known: it saves looking at each.
    makes: ClassVar[Kind | None] = None

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        """Learn from the training table."""
        raise NotImplementedError

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        """A column for each name in `part.writes`."""
        raise NotImplementedError

    def compute_all(self, table: Table, fitted: "FittedParts") -> Block | Store | None:
        """Every part's columns at once, of the kind `makes`; or None, to leave them to `compute`."""
        return None

    def report(self, part: Part) -> TidyColumns:
        """The part's rows of the tidy table."""
        return {"terms": part.reads[:1] * len(part.writes), "columns": part.writes}

    def undo(self, values: Array, learned: Learned) -> Array:
        raise FstepsError(
            "it cannot be undone. Leave the outcome out of it, or convert predictions yourself."
        )

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        parts = list(self.plan(table, columns, context))
        writes = {name for part in parts for name in part.writes}
        keep = getattr(self, "keep_original_cols", True)
        reads = dict.fromkeys(name for part in parts for name in part.reads)
        dropped = [] if keep else [name for name in reads if name not in writes]
        return FittedParts(step=self, columns=columns, parts=parts, dropped=dropped)


class FittedParts(Fitted):
    step: PartsStep
    parts: list[Part]
    dropped: list[Name]

    @cached_property
    def reads(self) -> Sequence[Name]:
        return list(dict.fromkeys(name for part in self.parts for name in part.reads))

    @cached_property
    def writes(self) -> Sequence[Name]:
        return [name for part in self.parts for name in part.writes]

    @property
    def creates(self) -> Sequence[Name]:
        if self.step.replaces:
            return [new for part in self.parts for new in set(part.writes).difference(part.reads)]
        return self.writes

    @property
    def removes(self) -> Sequence[Name]:
        return self.dropped

    def descendants(self, sources: Set[Name]) -> Iterable[Name]:
        return (n for part in self.parts if not sources.isdisjoint(part.reads) for n in part.writes)

    def narrowed(self, wanted: Set[Name]) -> Self:
        parts = [part for part in self.parts if not wanted.isdisjoint(part.writes)]
        return replace(self, parts=parts, dropped=[])

    @cached_property
    def coder(self) -> Coder:
        """For a step whose parts each read one nominal column."""
        names = [part.reads[0] for part in self.parts]
        return Coder(names, [part.learned["levels"] for part in self.parts])

    def bake(self, table: Table) -> Table:
        if self.parts and (block := self.step.compute_all(table, self)) is not None:
            assert self.step.makes is not None
            return table.without(self.dropped).with_block(self.writes, block, self.step.makes)
        advice = "Choose fewer columns, or pool levels with step_other."
        check_size(
            len(table), len(self.writes), advice if table.training else "Bake fewer rows at a time."
        )
        new: dict[Name, Column] = {}
        with np.errstate(over="raise"):
            for part in self.parts:
                try:
                    new.update(zip(part.writes, self.step.compute(table, part), strict=True))
                except FloatingPointError:
                    raise FstepsError(
                        f"the values of {listing(part.reads)} are too large to compute with. Check or rescale them."
                    ) from None
        return table.without(self.dropped).with_columns(new, self.step.makes)

    def invert(self, name: Name, values: Array) -> Array:
        result: Array = self.step.undo(values, self.narrowed({name}).parts[0].learned)
        return result

    def tidy(self) -> TidyColumns:
        reports = [self.step.report(part) for part in self.parts] or [{"terms": []}]
        return {key: [value for report in reports for value in report[key]] for key in reports[0]}


class ColumnStep(PartsStep, LearnsByColumn, case_weights="needless"):
    """Replaces each column on its own: override `learn` and `transform`.

    `learn(column)`, or `learn(column, weights)`, returns what `transform` needs. A column arrives as
    floats, as a datetime array, or as a `Nominal` with its training levels.
    """

    replaces = True
    numbers_as_levels: ClassVar[bool] = False

    def transform(self, column: Column, learned: Learned) -> Column:
        raise NotImplementedError

    def outputs(self, name: Name, learned: Learned) -> list[Name]:
        return [name]

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        for name in columns:
            column = table.nominal(name) if self.numbers_as_levels else table.read(name)
            with blame(f"column {name!r}"):
                learned = self.learned_from(column, table)
            if isinstance(column, Nominal):
                learned = {"levels": column.levels, **learned}
            yield Part([name], self.outputs(name, learned), learned)

    def input(self, table: Table, part: Part) -> Column:
        name = part.reads[0]
        return (
            table.nominal(name, part.learned["levels"])
            if "levels" in part.learned
            else table.read(name)
        )

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        return [self.transform(self.input(table, part), part.learned)]

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.reads}


class ExpandingStep(ColumnStep):
    """Makes several columns from each one: override `suffixes` and `expand`."""

    replaces = False
    keep_original_cols: bool = False

    def suffixes(self, learned: Learned) -> Iterable[object]:
        raise NotImplementedError

    def expand(self, name: Name, column: Column, learned: Learned) -> Iterable[Column]:
        raise NotImplementedError

    def outputs(self, name: Name, learned: Learned) -> list[Name]:
        return [f"{name}_{suffix}" for suffix in self.suffixes(learned)]

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        return self.expand(part.reads[0], self.input(table, part), part.learned)

    def report(self, part: Part) -> TidyColumns:
        return PartsStep.report(self, part)


def numbered(prefix: str, count: int) -> list[str]:
    """PC1 … PC9, or PC01 … PC10: padded, so that the names sort."""
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]
