"""The working table, when its rows are in a Dask frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import dask.config
import dask.dataframe as dd
import numpy as np
import pandas as pd

from fsteps.cluster import tasks
from fsteps.cluster.partitions import Partitions, Reader, joined
from fsteps.core.baking import Plan, least_work
from fsteps.core.columns import Kind, Name
from fsteps.core.fitted import Fitted
from fsteps.core.names import ByName
from fsteps.core.pandas_io import new_table, unusual_dtypes
from fsteps.core.table import Table
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Ints
from fsteps.runtime.errors import withheld_warnings
from fsteps.runtime.workers import ONE_THREAD

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False, kw_only=True)
class LazyTable(Table):
    """Its store has the columns but no rows. Tasks get the values by baking `steps` on each partition.

    Attributes:
        raw: The table before any step, without rows.
        steps: The fitted steps so far, except those that change the rows.
        taken: What those have left: rising positions in the frame, or None for all.
    """

    partitions: Partitions
    raw: Table
    steps: tuple[Fitted, ...] = ()
    taken: Ints | None = None

    def __len__(self) -> int:
        return self.sampling.n_rows

    @property
    def head(self) -> Table:
        """An ordinary table of these columns, without rows."""
        return Table(self.store, self.kinds, self.index, Sampling(0))

    def rows(self, positions: Ints) -> "LazyTable":
        taken = positions if self.taken is None else self.taken[positions]
        return replace(self, taken=taken, sampling=self.sampling.rows(positions))

    def after(self, fitted: Fitted) -> "LazyTable":
        head = fitted.bake(self.head)
        return replace(self, store=head.store, kinds=head.kinds, steps=(*self.steps, fitted))

    def each_batch(
        self, batches: Sequence[list[Name]], function: Callable[[int, Table], Result]
    ) -> Iterator[Result]:
        """Run `function` in a task for each batch, on its number and a table of its whole columns."""
        read, kinds, sampling = self.partitions.reader(self.taken), self.kinds, self.sampling

        def on_whole(number: int, pieces: list[pd.DataFrame]) -> Result:
            return function(number, _table(joined(pieces), kinds, sampling))

        return tasks.run(
            on_whole, range(len(batches)), lambda k: self._pieces(read, batches[k]), self.workers
        )

    def each_partition(self, names: list[Name], function: Callable[[Table], object]) -> None:
        """Run `function` on these columns of each partition, for its errors and warnings."""
        pieces, kinds = self._pieces(self.partitions.reader(self.taken), names), self.kinds

        def on_piece(_: int, piece: pd.DataFrame) -> None:
            function(_table(piece, kinds, Sampling(len(piece))))

        list(tasks.run(on_piece, range(len(pieces)), pieces.__getitem__, self.workers))

    def collected(self, names: list[Name]) -> Table:
        """Some columns, in this process."""
        [table] = self.each_batch([names], lambda _, table: table)
        return replace(table, workers=self.workers)

    def frame(self, names: Sequence[Name], finish: Any) -> Any:
        """Some columns as a Dask frame, which does not depend on today's scheduler."""
        plan = replace(self._plan(names), finish=finish)
        read = self.partitions.reader(self.taken, lambda take: take)
        meta = finish(self.head, names).set_axis(self.partitions.frame._meta.index)
        with dask.config.set({"dataframe.convert-string": False}):  # It makes text of any object.
            return dd.from_delayed(read(plan.inputs, plan.run), meta, verify_meta=False)

    def _plan(self, names: Sequence[Name]) -> Plan:
        work, needed = least_work(self.steps, names)
        raw = self.raw.only(sorted(needed, key=self.raw.names.position.__getitem__))
        dtypes = dict.fromkeys(raw.kinds, np.dtype(np.float64)) | unusual_dtypes(raw)
        return Plan(raw.kinds, dtypes, work, list(names), pd.Index(names), set())

    def _pieces(self, read: Reader, names: list[Name]) -> list[Any]:
        plan = self._plan(names)
        return read(plan.inputs, partial(_replayed, plan))


def _replayed(plan: Plan, part: pd.DataFrame) -> pd.DataFrame:
    with withheld_warnings():  # Each step gave its own when it was fitted.
        return plan.run(part)


def _table(frame: pd.DataFrame, kinds: ByName[Kind], sampling: Sampling) -> Table:
    table = new_table(frame, kinds.only(kinds.names.locate(frame.columns.tolist())), {})
    return replace(table, sampling=sampling, training=True, workers=ONE_THREAD)
