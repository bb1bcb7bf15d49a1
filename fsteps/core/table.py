"""The working table: named arrays, passed from step to step without pandas."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, filterfalse, repeat
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fsteps.core.columns import Column, Kind, Levels, Name, Nominal
from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.errors import FstepsError, listing, warn
from fsteps.runtime.workers import Workers

Result = TypeVar("Result")
_ALL_CORES = Workers(n_jobs=-1)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by name. No array is ever changed in place, so tables share them freely.

    A numeric column may be held as booleans, an eighth of the size; it leaves as float64.
    """

    columns: dict[Name, Column]
    kinds: dict[Name, Kind]
    index: pd.Index
    training: bool = False
    workers: Workers = _ALL_CORES
    # pandas copies on the caller's next write only while a frame that shares the data is alive.
    owner: Any = None
    _coded: dict[Name, Nominal] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.index)

    def numeric(self, names: Sequence[Name]) -> Floats:
        """A new float64 matrix with a column per name, each contiguous. Missing is NaN."""
        matrix = stacked(list(map(self.columns.__getitem__, names)), len(self)).T
        if np.isinf(matrix).any():
            infinite = compress(names, np.ravel(np.isinf(matrix).any(axis=0)))
            raise FstepsError(
                f"there are infinite values in {listing(infinite)}. Replace them with missing "
                "values first, as in data.replace([np.inf, -np.inf], np.nan)."
            )
        return matrix

    def each_block(
        self, names: Sequence[Name], function: Callable[[slice, Floats], Result]
    ) -> list[Result]:
        """Run `function` on pieces of `numeric(names)` that fit the processor's cache, in threads."""
        return self.workers.over_columns(
            lambda span: function(span, self.numeric(names[span])), len(self), len(names)
        )

    def nominal(self, name: Name, levels: Levels | None = None) -> Nominal:
        column = self.columns[name]
        if not self.training or isinstance(column, Nominal):
            return Nominal.of(column, levels)
        if (
            name not in self._coded
        ):  # A step reads each training column twice: to learn and to bake.
            self._coded[name] = Nominal.of(column)
        return Nominal.of(self._coded[name], levels)

    def read(self, name: Name) -> Column:
        """One column in its working form: floats, a `Nominal`, or a datetime array."""
        if self.kinds[name] == "numeric":
            return self.numeric([name])[:, 0]
        return self.nominal(name) if self.kinds[name] == "nominal" else self.columns[name]

    def coded(self, names: Sequence[Name], levels: Mapping[Name, Levels]) -> Floats:
        """Like `numeric`, with the columns in `levels` given as their codes."""
        codes = {}
        for name in filter(levels.__contains__, names if levels else ()):
            found = self.nominal(name, levels[name]).codes
            codes[name] = np.where(found < 0, np.nan, found)
        return (self.with_columns(codes, "numeric") if codes else self).numeric(names)

    def split(self, names: Sequence[Name]) -> tuple[list[Name], list[Name]]:
        """The numeric names, and the others."""
        kinds = list(map(self.kinds.__getitem__, names))
        if kinds.count("numeric") == len(kinds):
            return list(names), []
        is_numeric = np.array(kinds) == "numeric"
        return list(compress(names, is_numeric)), list(compress(names, ~is_numeric))

    def with_columns(self, new: Mapping[Name, Column], kind: Kind | None = None) -> "Table":
        """Replace columns where they stand, and append the rest. `kind` saves looking at each."""
        kinds = self.kinds.copy()
        kinds.update(zip(new, repeat(kind) if kind else map(_kind_of, new.values()), strict=False))
        return replace(self, columns={**self.columns, **new}, kinds=kinds)

    def without(self, names: Collection[Name]) -> "Table":
        if not names:
            return self
        kept = list(filterfalse(set(names).__contains__, self.columns))
        columns, kinds = ({name: old[name] for name in kept} for old in (self.columns, self.kinds))
        return replace(self, columns=columns, kinds=kinds)

    def rows(self, positions: Ints) -> "Table":
        columns = {name: column[positions] for name, column in self.columns.items()}
        return replace(self, columns=columns, index=self.index[positions])

    def report_undefined(self, names: Sequence[Name], why: str) -> None:
        """Values without a result are an error in training data, and a warning in new data."""
        if names and self.training:
            raise FstepsError(f"some values of {listing(names)} have no result: {why}")
        if names:
            warn(f"Some values of {listing(names)} have no result, and become missing: {why}")


def stacked(columns: Sequence[Column], n_rows: int) -> Floats:
    """Copy numeric columns into the rows of a float64 matrix."""
    if not columns:
        return np.empty((0, n_rows))
    if set(map(type, columns)) != {np.ndarray}:
        columns = [
            column if isinstance(column, np.ndarray) else column.to_numpy(float, na_value=np.nan)
            for column in columns
        ]
    return np.concatenate(columns, dtype=np.float64).reshape(len(columns), n_rows)


def _kind_of(computed: Column) -> Kind:
    if isinstance(computed, Nominal):
        return "nominal"
    return "datetime" if computed.dtype.kind == "M" else "numeric"
