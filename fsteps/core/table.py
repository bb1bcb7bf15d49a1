"""The working table: blocks of named columns, passed from step to step without pandas."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fsteps.core.blocks import Categoricals, Coded, Coder, Loose, as_numbers
from fsteps.core.columns import Column, Kind, Levels, Name, Nominal
from fsteps.core.names import ByName, Names, repeated
from fsteps.numerics.blocks import Block, Store
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Array, Bools, Floats, Ints, Weights
from fsteps.runtime.errors import FstepsError, listing, warn
from fsteps.runtime.workers import Workers

Result = TypeVar("Result")
_ALL_CORES = Workers(n_jobs=-1)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by name. No block is ever changed in place, so tables share them freely.

    A numeric column may be held as booleans, an eighth of the size; it leaves as float64.
    """

    store: Store
    kinds: ByName[Kind]
    index: pd.Index
    sampling: Sampling
    training: bool = False
    workers: Workers = _ALL_CORES
    # pandas copies on the caller's next write only while a frame that shares the data is alive.
    owner: Any = None
    _coded: dict[Name, Nominal] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return self.store.n_rows

    @property
    def names(self) -> Names:
        return self.kinds.names

    @property
    def columns(self) -> Mapping[Name, Column]:
        """Each column as it is stored."""
        return _Columns(self)

    @property
    def weights(self) -> Weights:
        return self.sampling.weights

    def positions(self, names: Sequence[Name]) -> Ints:
        positions = self.names.locate(names)
        if -1 in positions:
            raise KeyError(names[int(positions.argmin())])
        return positions

    def numeric(self, names: Sequence[Name]) -> Floats:
        """A new float64 matrix with a column per name, each contiguous. Missing is NaN."""
        return self._finite(self.positions(names))

    def _finite(self, positions: Ints, out: Floats | None = None) -> Floats:
        return self.checked(self.store.floats(positions, out), positions)

    def checked(self, matrix: Floats, positions: Ints) -> Floats:
        """Values of the columns at `positions`, unless some are infinite."""
        if not self.store.is_finite(positions) and np.isinf(matrix).any():
            raise infinite_values(self.names.at(positions[np.isinf(matrix).any(axis=0)]))
        return matrix

    def each_block(
        self,
        names: Sequence[Name],
        function: Callable[[slice, Floats], Result],
        out: Floats | None = None,
    ) -> list[Result]:
        """Run `function` on pieces of `numeric(names)` that fit the processor's cache, in threads.

        The pieces are read into `out`, if it is given.
        """
        positions = self.positions(names)

        def run(span: slice) -> Result:
            room = None if out is None else out[:, span]
            return function(span, self._finite(positions[span], room))

        return self.workers.over_columns(run, len(self), len(names))

    def missing(self, names: Sequence[Name]) -> Bools:
        """A column per name, of any kind, that is true where a value is missing."""
        return self.store.missing(self.positions(names))

    def incomplete(self, names: Sequence[Name] | None = None) -> Bools:
        """Whether each row lacks a value in any of these columns; by default, in any at all."""
        store = self.store if names is None else self.store.columns(self.positions(names))
        if store.finite is not None:
            store = store.columns((~store.finite).nonzero()[0])
        gaps = np.zeros(len(self), dtype=bool)
        for found in self.workers.over_columns(
            lambda span: store.missing(span).any(axis=1), len(self) // 8, len(store)
        ):
            gaps |= found
        return gaps

    def nominal(self, name: Name, levels: Levels | None = None) -> Nominal:
        column = self.store.column(self.names.place(name))
        if not self.training or isinstance(column, Nominal):
            return Nominal.of(column, levels)
        # A step reads each training column twice: to learn and to bake.
        if name not in self._coded:
            self._coded[name] = Nominal.of(column)
        return Nominal.of(self._coded[name], levels)

    def nominals(self, coder: Coder) -> Coded:
        """Many columns as `nominal` gives each."""
        block, slots, _ = next(self.store.by_block(self.positions(coder.names)))
        coded = coder.at_once(block, slots) if len(slots) == len(coder.names) else None
        return coded or Coded.of(list(map(self.nominal, coder.names, coder.levels)))

    def as_declared(self, positions: Ints) -> Coded:
        """Many columns, each by its own levels."""
        block, slots, _ = next(self.store.by_block(positions))
        if isinstance(block, Categoricals) and len(slots) == len(positions):
            return block.coded(slots)
        return Coded.of(list(map(self.nominal, self.names.at(positions))))

    def read(self, name: Name) -> Column:
        """One column in its working form: floats, a `Nominal`, or a datetime array."""
        kind = self.kinds[name]
        if kind == "numeric":
            values = np.array(as_numbers(self.columns[name]), dtype=float)
            if np.isinf(values).any():
                raise infinite_values([name])
            return values
        return self.nominal(name) if kind == "nominal" else self.columns[name]

    def coded(self, names: Sequence[Name], levels: Mapping[Name, Levels]) -> Floats:
        """Like `numeric`, with the columns in `levels` given as their codes."""
        nominal = list(filter(levels.__contains__, names if levels else ()))
        if not nominal:
            return self.numeric(names)
        codes = Coded.of([self.nominal(name, levels[name]) for name in nominal])
        return self.with_block(nominal, codes, "nominal").numeric(names)

    def split(self, names: Sequence[Name]) -> tuple[list[Name], list[Name]]:
        """The numeric names, and the others."""
        is_numeric = self.kinds.marks("numeric")[self.positions(names)]
        if is_numeric.all():
            return list(names), []
        return list(compress(names, is_numeric)), list(compress(names, ~is_numeric))

    def with_block(
        self, names: Sequence[Name], block: Block | Store, kinds: Kind | Array
    ) -> "Table":
        """Replace columns where they stand, and append the rest."""
        if not names:
            return self
        positions, all_names, all_kinds = self.names.locate(names), self.names, self.kinds.array
        new = positions < 0
        if count := int(new.sum()):
            positions = np.where(new, len(all_names) + np.cumsum(new) - 1, positions)
            all_names = all_names.followed_by(list(compress(names, new.tolist())))
        store = self.store.with_block(block, positions)
        if not count and isinstance(kinds, str) and self.kinds.marks(kinds)[positions].all():
            return replace(self, store=store)
        all_kinds = np.concatenate([all_kinds, repeated(None, count)])
        all_kinds[positions] = repeated(kinds, 1) if isinstance(kinds, str) else kinds
        return replace(self, store=store, kinds=ByName(all_names, all_kinds))

    def with_columns(self, new: Mapping[Name, Column], kind: Kind | None = None) -> "Table":
        """Like `with_block`, for separate arrays. `kind` saves looking at each."""
        columns = list(new.values())
        kinds = kind or np.fromiter(map(_kind_of, columns), object, len(columns))
        return self.with_block(list(new), Loose(columns), kinds)

    def only(self, names: Sequence[Name]) -> "Table":
        return self._at(self.positions(names))

    def without(self, names: Collection[Name], but: Sequence[Name] = ()) -> "Table":
        if not names:
            return self
        kept = np.ones(len(self.kinds) + 1, dtype=bool)  # The last place is for absent names.
        kept[self.names.locate(names)] = False
        if but:
            kept[self.names.locate(but)] = True
        return self._at(np.flatnonzero(kept[:-1]))

    def _at(self, positions: Ints) -> "Table":
        return replace(self, store=self.store.columns(positions), kinds=self.kinds.only(positions))

    def renamed(self, new_names: Mapping[Name, Name]) -> "Table":
        names = Names([new_names.get(name, name) for name in self.kinds])
        return replace(self, kinds=ByName(names, self.kinds.array))

    def rows(self, positions: Ints) -> "Table":
        """Some of the rows. One that is taken again is known as a copy from then on."""
        positions = np.arange(len(self))[positions]
        return replace(
            self,
            store=self.store.rows(positions),
            index=self.index[positions],
            sampling=self.sampling.rows(positions),
        )

    def report_undefined(self, names: Sequence[Name], why: str) -> None:
        """Values without a result are an error in training data, and a warning in new data."""
        if names and self.training:
            raise FstepsError(f"some values of {listing(names)} have no result: {why}")
        if names:
            warn(f"Some values of {listing(names)} have no result, and become missing: {why}")


class _Columns(Mapping[Name, Column]):
    def __init__(self, table: Table) -> None:
        self._store, self._names = table.store, table.names

    def __getitem__(self, name: Name) -> Column:
        return self._store.column(self._names.place(name))

    def __iter__(self) -> Iterator[Name]:
        return iter(self._names.labels)

    def __len__(self) -> int:
        return len(self._names)


def infinite_values(names: Sequence[Name]) -> FstepsError:
    return FstepsError(
        f"there are infinite values in {listing(names)}. Replace them with missing "
        "values first, as in data.replace([np.inf, -np.inf], np.nan)."
    )


def _kind_of(computed: Column) -> Kind:
    if isinstance(computed, Nominal):
        return "nominal"
    return "datetime" if computed.dtype.kind == "M" else "numeric"
