"""The blocks of a table that are more than numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Self

import numpy as np
import pandas as pd

from fsteps.core.columns import Column, Levels, Nominal, is_missing
from fsteps.numerics.blocks import Block, Codes, as_run, code_type
from fsteps.runtime.arrays import Bools, Floats, Ints

_DTYPE = attrgetter("dtype")


@dataclass(frozen=True, eq=False)
class Coded(Codes):
    """Nominal columns, and the levels of each."""

    levels: Sequence[Levels]

    @classmethod
    def of(cls, columns: Sequence[Nominal]) -> "Coded":
        """Any unseen values keep their codes, past the levels."""
        most = max(len(column.levels) + len(column.unseen) for column in columns)
        codes = np.array([column.codes for column in columns], dtype=code_type(most))
        return cls(codes, [column.levels for column in columns])

    def column(self, slot: int) -> Nominal:
        return Nominal(self.values[slot].astype(np.int32), self.levels[slot])

    def part(self, slots: Ints, rows: Ints) -> Self:
        levels = [self.levels[slot] for slot in slots.tolist()]
        return type(self)(self.values[as_run(slots)].take(rows, axis=1), levels)


@dataclass(frozen=True, eq=False)
class Loose(Block):
    """Columns that each have an array of their own, of any type."""

    columns: Sequence[Column]

    def __len__(self) -> int:
        return len(self.columns)

    def column(self, slot: int) -> Column:
        return self.columns[slot]

    def _at(self, slots: Ints) -> list[Column]:
        return list(map(self.columns.__getitem__, slots.tolist()))

    def fill(self, slots: Ints, out: Floats) -> None:
        columns = self._at(slots)
        if set(map(type, columns)) != {np.ndarray} or object in map(_DTYPE, columns):
            columns = list(map(as_numbers, columns))
        np.concatenate(columns, out=out.reshape(-1), casting="unsafe")

    def missing(self, slots: Ints) -> Bools:
        return np.array([is_missing(column) for column in self._at(slots)])

    def part(self, slots: Ints, rows: Ints) -> Self:
        return type(self)([column[rows] for column in self._at(slots)])


def as_numbers(column: Column) -> Floats:
    """A numeric column of any storage as a NumPy array, with NaN where it is missing."""
    if not isinstance(column, np.ndarray):
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    return column if column.dtype.kind != "O" else np.where(pd.isna(column), np.nan, column)
