"""The kinds of column, and how nominal ones are held between steps."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd

from fsteps.runtime.arrays import Array, Bools, Ints, Weights
from fsteps.runtime.errors import listing, warn

Name = Hashable
Kind = Literal["numeric", "nominal", "datetime", "other"]
Column = Any
"""A NumPy array, a pandas extension array or a `Nominal`."""


def in_name_order(names: Iterable[Any]) -> list[Any]:
    """Names or levels, sorted; mixed types sort by their text."""
    try:
        return sorted(names)
    except TypeError:
        return sorted(names, key=lambda name: (str(name), type(name).__name__))


def plain(value: Any) -> Any:
    """Make 1, 1.0 and NumPy's 1 the same level."""
    if isinstance(value, np.generic):
        value = value.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _dtype(ordered: bool, *values: Any) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(values), ordered)


# Making one is slow, and thousands of columns may have the same few levels.
_shared_dtype, _FEW_LEVELS = lru_cache(maxsize=64)(_dtype), 32


@dataclass(frozen=True)
class Levels:
    """The values that a nominal column can take."""

    values: tuple[Any, ...]
    ordered: bool = False

    @classmethod
    def declared(cls, dtype: pd.CategoricalDtype) -> "Levels":
        return cls(tuple(map(plain, dtype.categories.tolist())), bool(dtype.ordered))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def is_sorted(self) -> bool:
        return tuple(in_name_order(self.values)) == self.values

    @cached_property
    def positions(self) -> dict[Any, int]:
        # A level also answers to its text: a trip through CSV turns "1" into 1, and back.
        by_text = {str(value): code for code, value in enumerate(self.values)}
        return by_text | {value: code for code, value in enumerate(self.values)}

    def find(self, value: Any) -> int | None:
        code = self.positions.get(value)
        return self.positions.get(str(plain(value))) if code is None else code

    @cached_property
    def dtype(self) -> pd.CategoricalDtype:
        is_common = len(self) <= _FEW_LEVELS and {*map(type, self.values)} <= {str, int}
        return (_shared_dtype if is_common else _dtype)(self.ordered, *self.values)


@dataclass(frozen=True, eq=False, slots=True)
class Nominal:
    """A nominal column as codes: -1 is missing, and codes past the levels point into `unseen`.

    Unseen values travel along so that a later `step_novel` or `step_other` can still place them.
    """

    codes: Ints
    levels: Levels
    unseen: tuple[Any, ...] = ()

    @classmethod
    def of(cls, column: Column, levels: Levels | None = None) -> "Nominal":
        """Code a column by `levels`, or else by its declared levels or its sorted values."""
        if isinstance(column, Nominal):
            if levels is None or column.levels is levels:
                return column
            return cls._matched(column.codes, column.levels.values + column.unseen, levels)
        if isinstance(column, pd.Categorical):
            if levels is None:
                return cls(column.codes.astype(np.int32), Levels.declared(column.dtype))
            codes, values = column.codes, column.categories.tolist()
        elif (
            levels is not None
            and len(column) == 1
            and isinstance(value := column[0], str)
            and value in levels.positions
        ):
            # Serving one row at a time.
            return cls(np.array([levels.positions[value]], dtype=np.int32), levels)
        else:
            codes, found = pd.factorize(column)
            values = found.tolist()
            if levels is None:
                levels = Levels(tuple(map(plain, in_name_order(values))))
        return cls._matched(codes, values, levels)

    @classmethod
    def _matched(cls, codes: Ints, values: Iterable[Any], levels: Levels) -> "Nominal":
        unseen: list[Any] = []
        targets = []
        for value in values:
            code = levels.find(value)
            if code is None:
                code = len(levels) + len(unseen)
                unseen.append(plain(value))
            targets.append(code)
        return cls(_translated(codes, targets), levels, tuple(unseen))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Nominal":
        return Nominal(self.codes[rows], self.levels, self.unseen)

    def counts(self, weights: Weights = None) -> Array:
        """How many rows, or how much weight, each level has."""
        return np.bincount(self.codes + 1, weights, len(self.levels) + 1)[1 : len(self.levels) + 1]

    def observed(self) -> "Nominal":
        """Coded by just the levels that occur, sorted, so that no declared order has any effect."""
        column = self.with_unseen_as_levels()
        values = tuple(in_name_order(list(compress(column.levels.values, column.counts()))))
        return column if values == column.levels.values else column.recoded(Levels(values), -1)

    def filled(self, missing: Any) -> "Nominal":
        """Put the code or codes `missing` where there is no value."""
        gaps = self.codes < 0
        if not np.count_nonzero(gaps):
            return self
        return Nominal(np.where(gaps, missing, self.codes), self.levels, self.unseen)

    def recoded(self, levels: Levels, rest: int) -> "Nominal":
        """Code by `levels`, with the code `rest` for every value that is not among them."""
        found = map(levels.find, self.levels.values + self.unseen)
        return Nominal(_translated(self.codes, [rest if c is None else c for c in found]), levels)

    def trained_codes(self, name: Name) -> Ints:
        """The codes with unseen values made missing, and a warning if there are any."""
        if not self.unseen:
            return self.codes
        is_unseen = self.codes >= len(self.levels)
        if present := np.unique(self.codes[is_unseen] - len(self.levels)).tolist():
            warn(
                f"Column {name!r} has levels that were not seen in training: "
                f"{listing(self.unseen[code] for code in present)}. They become missing values; "
                "add step_novel earlier in the recipe to give them a level."
            )
        return np.where(is_unseen, -1, self.codes)

    def with_unseen_as_levels(self) -> "Nominal":
        if not self.unseen:
            return self
        return Nominal(self.codes, Levels(self.levels.values + self.unseen, self.levels.ordered))


def _translated(codes: Ints, targets: list[int]) -> Ints:
    # Code -1 reads the last entry, and so stays missing.
    return np.array([*targets, -1], dtype=np.int32).take(codes)


def is_missing(column: Column) -> Bools:
    missing: Bools = column.codes < 0 if isinstance(column, Nominal) else pd.isna(column)
    return missing
