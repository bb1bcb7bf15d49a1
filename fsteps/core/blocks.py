"""The blocks of a table that are more than numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from operator import attrgetter
from typing import Any, Self

import numpy as np
import pandas as pd

from fsteps.core.columns import Column, Levels, Name, Nominal, is_missing
from fsteps.core.pandas_versions import categories_key, codes_of
from fsteps.numerics.blocks import Block, Codes, all_finite, as_run, code_type
from fsteps.runtime.arrays import Array, Bools, Floats, Ints

_DTYPE = attrgetter("dtype")
_FEW_ROWS = 128


@dataclass(frozen=True, eq=False)
class Coded(Codes):
    """Nominal columns, with the levels of each and the unseen values that follow them."""

    levels: Sequence[Levels]
    unseen: Sequence[tuple[Any, ...]]

    @classmethod
    def of(cls, columns: Sequence[Nominal]) -> "Coded":
        most = max(len(column.levels) + len(column.unseen) for column in columns)
        codes = np.array([column.codes for column in columns], dtype=code_type(most))
        return cls(codes, [each.levels for each in columns], [each.unseen for each in columns])

    def column(self, slot: int) -> Nominal:
        return Nominal(self.values[slot].astype(np.int32), self.levels[slot], self.unseen[slot])

    def observed(self) -> "Coded":
        """Each column as `Nominal.observed` gives it. For most, a few rows show that it is so already."""
        # A bit for each level that occurs, after one for "missing".
        shown = np.bitwise_or.reduce(
            1 << (self.values[:, :_FEW_ROWS].astype(np.uint64) + 1), axis=1
        )
        facts = zip(self.levels, self.unseen, np.bitwise_count(shown >> 1).tolist(), strict=True)
        others = [
            slot
            for slot, (levels, unseen, count) in enumerate(facts)
            if unseen or count != len(levels.values) or not levels.is_sorted
        ]
        if not others:
            return self
        values, all_levels = self.values.copy(), list(self.levels)
        for slot in others:
            column = self.column(slot).observed()
            values[slot], all_levels[slot] = column.codes, column.levels
        return Coded(values, all_levels, [()] * len(self))

    def only(self, slots: Ints) -> Self:
        chosen = slots.tolist()
        levels, unseen = [self.levels[j] for j in chosen], [self.unseen[j] for j in chosen]
        return type(self)(self.values[as_run(slots)], levels, unseen)

    def part(self, slots: Ints, rows: Ints) -> Self:
        chosen = self.only(slots)
        return replace(chosen, values=chosen.values.take(rows, axis=1))


@dataclass(frozen=True, eq=False)
class Loose(Block):
    """Columns that each have an array of their own, of any type."""

    columns: Sequence[Column]

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def dtypes(self) -> list[Any]:
        return list(map(getattr, self.columns, repeat("dtype"), repeat(None)))

    @cached_property
    def is_compact(self) -> bool:
        return all(getattr(dtype, "itemsize", 8) <= 2 for dtype in self.dtypes)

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

    def is_finite(self, slots: Ints) -> bool:
        return all(type(column) is np.ndarray and all_finite(column) for column in self._at(slots))

    def part(self, slots: Ints, rows: Ints) -> Self:
        return type(self)([column[rows] for column in self._at(slots)])


class Categoricals(Loose):
    """pandas' categorical columns, whose codes can be read all at once."""

    @cached_property
    def _codes(self) -> Ints:
        return np.concatenate(list(map(codes_of, self.columns))).reshape(
            len(self), len(self.columns[0])
        )

    def missing(self, slots: Ints) -> Bools:
        return self._codes[as_run(slots)] < 0

    def coded(self, slots: Ints) -> Coded:
        """By their declared levels. Columns with the same levels share them."""
        dtypes = list(map(self.dtypes.__getitem__, slots.tolist()))
        keys = list(map(categories_key, dtypes))
        known = {
            key: Levels.declared(dtype)
            for key, dtype in dict(zip(keys, dtypes, strict=True)).items()
        }
        return Coded(
            self._codes[as_run(slots)], list(map(known.__getitem__, keys)), [()] * len(keys)
        )


class Text(Loose):
    """Columns of strings, floats and None, whose `columns` are the rows of one array of objects."""

    @property
    def cells(self) -> Array:
        return np.asarray(self.columns)


class Coder:
    """Reads many nominal columns by their training levels, all at once where it can."""

    def __init__(self, names: list[Name], levels: list[Levels]) -> None:
        self.names, self.levels = names, levels
        self._positions = [each.positions for each in levels]
        self.n_levels = np.array(list(map(len, levels)))
        self._dtype = code_type(int(self.n_levels.max()))

    def at_once(self, block: Block, slots: Ints) -> Coded | None:
        """If the block has them coded so already, or as one row of known or missing text."""
        if isinstance(block, Coded):
            chosen = block.only(slots)
            return chosen if chosen.levels == self.levels else None
        if isinstance(block, Text) and block.cells.shape[1] == 1:
            cells = block.cells[slots, 0].tolist()
            codes = list(map(dict.get, self._positions, cells, repeat(-1)))
            if -1 not in codes or all(
                code >= 0 or pd.isna(cell) for code, cell in zip(codes, cells, strict=True)
            ):
                return Coded(np.array(codes, self._dtype)[:, None], self.levels, [()] * len(codes))
        return None


def as_numbers(column: Column) -> Floats:
    """A numeric column of any storage as a NumPy array, with NaN where it is missing."""
    if not isinstance(column, np.ndarray):
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    return column if column.dtype.kind != "O" else np.where(pd.isna(column), np.nan, column)
