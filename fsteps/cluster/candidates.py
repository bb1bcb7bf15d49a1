"""A selection step's candidates, when they stay on the cluster.

The step itself runs in the user's process, so q-values and keep rules take in every column. Only what
it asks of each block of columns is sent away.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from typing import Any, NoReturn, TypeVar

import numpy as np

from fsteps.cluster import tasks
from fsteps.cluster.table import LazyTable
from fsteps.core.columns import Name, in_name_order
from fsteps.core.names import Names
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block, Store
from fsteps.runtime.arrays import Bools, Floats, Ints, column_spans, spans
from fsteps.runtime.errors import FstepsError
from fsteps.runtime.workers import ONE_THREAD
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates

Result = TypeVar("Result")
_IN_HAND: ContextVar[Candidates] = ContextVar("in_hand")
"""The columns that the running task was given."""


@contextmanager
def _in_hand(data: Candidates) -> Iterator[None]:
    token = _IN_HAND.set(data)
    try:
        yield
    finally:
        _IN_HAND.reset(token)


@dataclass(frozen=True, eq=False)
class _Distant(Block):
    """Columns of a lazy table. A task reads those that it was given; elsewhere they are fetched."""

    names: Names
    table: LazyTable
    blank: Candidates
    """The outcome and all else that is known of the rows, with no columns."""

    def __getstate__(self) -> dict[str, Any]:
        return {"names": self.names}

    def __len__(self) -> int:
        return len(self.names)

    def each_batch(
        self, batches: Sequence[list[Name]], function: Callable[[int, Candidates], Result]
    ) -> Iterator[Result]:
        blank = self.blank

        def run(number: int, table: Table) -> Result:
            return function(number, blank.holding(table, table.names.labels))

        return self.table.each_batch(batches, run)

    def _store(self, slots: Ints) -> Store:
        names = self.names.at(slots)
        if (data := _IN_HAND.get(None)) is None:
            [data] = self.each_batch([list(dict.fromkeys(names))], lambda _, data: data)
        return data.store.columns(Names(data.names).locate(names))

    def fill(self, slots: Ints, out: Floats) -> None:
        self._store(slots).floats(out=out.T)

    def missing(self, slots: Ints) -> Bools:
        return self._store(slots).missing().T


@dataclass(frozen=True, eq=False, kw_only=True)
class LazyCandidates(Candidates):
    distant: _Distant

    def gather(
        self, function: Callable[[slice], Result], receive: Callable[[slice, Result], None]
    ) -> None:
        # The blocks are those that memory would have, so that even rounding is the same.
        blocks = column_spans(self.n_rows, self.n_columns)
        n_batches = len(tasks.batches(self.n_rows, self.n_columns))
        shares = [blocks[span] for span in spans(len(blocks), len(blocks) // max(n_batches, 1))]

        def run(number: int, data: Candidates) -> list[Result]:
            with _in_hand(data):
                return list(map(function, shares[number]))

        batches = [self.names[share[0].start : share[-1].stop] for share in shares]
        for share, results in zip(shares, self.distant.each_batch(batches, run), strict=True):
            for span, result in zip(share, results, strict=True):
                receive(span, result)

    def each_block(self, function: Callable[[slice], Result]) -> list[Result]:
        results: list[Result] = []
        self.gather(function, lambda _, result: results.append(result))
        return results

    def by_part(self, function: Callable[[Any], Floats]) -> Floats:
        batches = [self.names[span] for span in tasks.batches(self.n_rows, self.n_columns)]
        return np.concatenate([*self.distant.each_batch(batches, lambda _, data: function(data))])

    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise FstepsError('it reads all its columns at once, so it must declare sees="table".')

    x = property(_refuse)
    transformed = rows = _refuse


def lazy_candidates(
    step: SelectionStep, table: LazyTable, columns: list[Name], context: Context
) -> Candidates:
    """Only the outcome and the given columns come to this process, and a few facts of the others."""
    blank = step.candidates(table.collected(step.learns_from([], context)), [], context)
    if not columns:
        return blank
    if blank.n_rows < len(table):
        table = table.rows(blank.index.to_numpy())
    names = in_name_order(columns)
    distant = _Distant(Names(names), table, replace(blank, workers=ONE_THREAD))
    batches = [names[span] for span in tasks.batches(len(table), len(names))]
    surveys, n_levels, levels = zip(
        *distant.each_batch(batches, lambda _, data: (data._survey, data.n_levels, data.levels)),
        strict=True,
    )
    known = {field.name: getattr(blank, field.name) for field in fields(blank)}
    return LazyCandidates(**known, distant=distant)._surveyed(
        np.hstack(surveys),
        store=Store.of(distant, len(table)),
        n_levels=np.concatenate(n_levels),
        levels={name: found for part in levels for name, found in part.items()},
        names=names,
        offered=columns,
        workers=table.workers.quiet(),
    )
