"""The one index of a table's column names, and what is looked up by them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from operator import is_
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fsteps.core.columns import Name
from fsteps.core.pandas_versions import hash_table_of
from fsteps.numerics.blocks import as_run
from fsteps.runtime.arrays import Array, Bools, Ints

Value = TypeVar("Value")


class Names:
    """Names in order. Tables share one for as long as no column comes or goes."""

    def __init__(self, labels: list[Name]) -> None:
        self.labels = labels
        # A step's columns are looked up several times over, and comparing lists is far quicker.
        self._latest: tuple[tuple[list[Name], Ints], ...] = ()
        # Each bake of a plan makes the same changes, and so finds their results here.
        self._subset: tuple[bytes, Names] | None = None
        self._extension: tuple[list[Name], Names] | None = None
        # pandas' own, which spares making `position`.
        self._table: Any = None

    @classmethod
    def of(cls, index: pd.Index) -> "Names":
        table = hash_table_of(index)
        names = cls((index if table is None else table.values).tolist())
        names.index, names._table = index, table
        return names

    def __len__(self) -> int:
        return len(self.labels)

    def __reduce__(self) -> tuple[Any, ...]:
        return Names, (self.labels,)

    @cached_property
    def index(self) -> pd.Index:
        # Among text, pandas would make NaN of None, and then not find it.
        return pd.Index(self.labels, object if None in self.labels else None, tupleize_cols=False)

    @cached_property
    def position(self) -> dict[Name, int]:
        return dict(zip(self.labels, range(len(self)), strict=True))

    @property
    def are_unique(self) -> bool:
        return self._table is not None or len(self.position) == len(self)

    def find(self, name: object) -> int:
        """Where a name stands; -1 if it is not here."""
        if self._table is None or type(name) is not str:
            return self.position.get(name, -1)
        try:
            return int(self._table.get_loc(name))
        except KeyError:
            return -1

    def place(self, name: Name) -> int:
        if (position := self.find(name)) < 0:
            raise KeyError(name)
        return position

    def locate(self, names: Collection[Name]) -> Ints:
        """Where each of `names` stands; -1 for one that is not here."""
        names = names if isinstance(names, list) else list(names)
        if len(names) == 1:
            return np.array([self.find(names[0])])
        for known, positions in self._latest:
            if names == known:
                return positions
        if self._table is None:
            positions = np.fromiter(map(self.position.get, names, repeat(-1)), int, len(names))
        else:
            positions = self._table.get_indexer(np.fromiter(names, object, len(names)))
        self._latest = (names.copy(), positions), *self._latest[:1]
        return positions

    def at(self, positions: Ints) -> list[Name]:
        run = as_run(positions)
        names = self.labels[run] if isinstance(run, slice) else picked(self.labels, run)
        if len(names) > 1:
            self._latest = (names.copy(), positions), *self._latest[:1]
        return names

    def only(self, positions: Ints) -> "Names":
        key, known = positions.astype(int, copy=False).tobytes(), self._subset
        if known is None or known[0] != key:
            known = self._subset = key, Names(self.at(positions))
        return known[1]

    def followed_by(self, new: list[Name]) -> "Names":
        known = self._extension
        if known is None or not (len(new) == len(known[0]) and all(map(is_, new, known[0]))):
            known = self._extension = new, Names(self.labels + new)
        return known[1]


class ByName(Mapping[Name, Value]):
    """A value for each column, such as its kind or role: a mapping that is also an `array`."""

    def __init__(self, names: Names, array: Array) -> None:
        self.names, self.array = names, array
        self._where: dict[Value, Ints] = {}

    @classmethod
    def of(cls, mapping: Mapping[Name, Value]) -> "ByName[Value]":
        return cls(Names(list(mapping)), np.fromiter(mapping.values(), object, len(mapping)))

    def __getitem__(self, name: Name) -> Value:
        value: Value = self.array[self.names.place(name)]
        return value

    def __contains__(self, name: object) -> bool:
        return self.names.find(name) >= 0

    def __iter__(self) -> Iterator[Name]:
        return iter(self.names.labels)

    def __len__(self) -> int:
        return len(self.array)

    def values(self) -> list[Value]:  # type: ignore[override]
        return list(self.array.tolist())

    def items(self) -> Iterator[tuple[Name, Value]]:  # type: ignore[override]
        return zip(self.names.labels, self.values(), strict=True)

    def where(self, value: Value) -> Ints:
        if value not in self._where:
            self._where[value] = self.marks(value).nonzero()[0]
        return self._where[value]

    def marks(self, value: Value) -> Bools:
        """True for each column that has this value."""
        firsts, lengths = self._runs
        return (firsts == value).repeat(lengths)

    @cached_property
    def _runs(self) -> tuple[Array, Ints]:
        """Comparing objects is slow, and most columns share theirs with the one before."""
        addresses = np.frombuffer(self.array.tobytes(), np.uintp)
        is_end = np.empty(len(addresses) + 1, dtype=bool)
        is_end[0], is_end[1:-1], is_end[-1] = True, addresses[1:] != addresses[:-1], True
        ends = is_end.nonzero()[0]
        return self.array[ends[:-1]], ends[1:] - ends[:-1]

    def of_each(self, names: Sequence[Name], otherwise: Any = None) -> Array:
        return np.append(self.array, np.array(otherwise, dtype=object))[self.names.locate(names)]

    def only(self, positions: Ints) -> "ByName[Value]":
        return ByName(self.names.only(positions), self.array[positions])


def picked(labels: list[Name], positions: Ints) -> list[Name]:
    if 4 * len(positions) < len(labels):
        return list(map(labels.__getitem__, positions.tolist()))
    names: list[Name] = np.fromiter(labels, object, len(labels)).take(positions).tolist()
    return names


def repeated(value: Any, count: int) -> Array:
    """An array of one object. `np.full` would make a new string for each place."""
    array = np.empty(count, dtype=object)
    array.fill(value)
    return array
