"""Columns held in blocks, each in the storage that suits it, and read as floats a few at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self, cast

import numpy as np

from fsteps.numerics.moments import varies
from fsteps.runtime.arrays import (
    MAX_CELLS,
    Array,
    Bools,
    Floats,
    Ints,
    check_size,
    column_spans,
    read_only,
)
from fsteps.runtime.workers import Workers

Where = slice | Ints | Sequence[int]
_NARROW_FIRST = "It needs dense columns, so narrow them first, as with a selection step."


def as_run(numbers: Ints) -> slice | Ints:
    """Consecutive numbers as a slice, which indexes without a copy."""
    if not (count := len(numbers)) or (first := int(numbers[0])) + count - 1 != numbers[-1]:
        return numbers
    is_rising = count < 3 or np.count_nonzero(numbers[1:] > numbers[:-1]) == count - 1
    return slice(first, first + count) if is_rising else numbers


def all_finite(values: Array) -> bool:
    """Whether they are numbers, and are sure to be finite as float64."""
    return values.dtype.kind in "iuf" and values.itemsize <= 8 and bool(np.isfinite(values).all())


class Block:
    """Columns of one length, each in a numbered slot. No block is ever changed."""

    def __len__(self) -> int:
        raise NotImplementedError

    @property
    def is_compact(self) -> bool:
        """Whether floats would take several times the memory."""
        return False

    def column(self, slot: int) -> Any:
        """One column as it is stored."""
        raise NotImplementedError

    def fill(self, slots: Ints, out: Floats) -> None:
        """Write some columns into the rows of the contiguous `out`, with NaN where a value is missing."""
        raise NotImplementedError

    def missing(self, slots: Ints) -> Bools:
        """A row for each of some columns, true where a value is missing."""
        raise NotImplementedError

    def is_finite(self, slots: Ints) -> bool:
        """True if one quick pass shows these columns to be numbers, none missing or infinite."""
        return False

    def part(self, slots: Ints, rows: Ints) -> Self:
        """A block of just these columns and rows."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Dense(Block):
    """Numbers of any one NumPy dtype, with a row for each column. Booleans stand for 0 and 1."""

    values: Array

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_compact(self) -> bool:
        return self.values.itemsize <= 2

    @property
    def is_plain(self) -> bool:
        """Whether it holds its columns just as `Store.floats` gives them."""
        return (
            self.values.dtype == float
            and self.values.flags.c_contiguous
            and self.values.flags.aligned
        )

    def column(self, slot: int) -> Any:
        return self.values[slot]

    def fill(self, slots: Ints, out: Floats) -> None:
        if isinstance(run := as_run(slots), slice) or not self.is_plain:
            out[...] = self.values[run]
        else:  # This mode writes straight to `out`.
            self.values.take(slots, axis=0, out=out, mode="clip")

    def missing(self, slots: Ints) -> Bools:
        return np.asarray(np.isnan(self.values[as_run(slots)]))

    def is_finite(self, slots: Ints) -> bool:
        return self.values.dtype.kind in "iub" or all_finite(self.values[as_run(slots)])

    def part(self, slots: Ints, rows: Ints) -> Self:
        return type(self)(self.values[as_run(slots)].take(rows, axis=1))

    def varying(self, slots: Ints) -> Bools:
        """Whether finite columns have values that more than rounding parts. For most, three rows tell."""
        n_rows = self.values.shape[1]
        run = as_run(slots)
        few = np.array([self.values[:, row][run] for row in (0, n_rows // 2, -1)], float)
        varying = varies(few.min(axis=0), few.max(axis=0))
        unsure = (~varying).nonzero()[0]
        for span in column_spans(n_rows, len(unsure)):
            x = self.values[slots[unsure[span]]]
            varying[unsure[span]] = varies(x.min(axis=1).astype(float), x.max(axis=1).astype(float))
        return varying


class Codes(Dense):
    """The codes of levels, as signed whole numbers; -1 is missing."""

    def fill(self, slots: Ints, out: Floats) -> None:
        out[...] = codes = self.values[as_run(slots)]
        if codes.min(initial=0) < 0:
            out[codes < 0] = np.nan

    def missing(self, slots: Ints) -> Bools:
        return self.values[as_run(slots)] < 0

    def is_finite(self, slots: Ints) -> bool:
        return bool(self.values[as_run(slots)].min(initial=0) >= 0)

    def varying(self, slots: Ints) -> Bools:
        codes = self.values[as_run(slots)]
        return np.asarray(codes.min(axis=1) < codes.max(axis=1))


@dataclass(frozen=True, eq=False)
class Deferred(Block):
    """Floats that are worked out from compact columns whenever they are read.

    Attributes:
        change: Given some of `numbers`, changes a matrix of those columns in place.
        numbers: What `change` knows each column of `source` by.
    """

    source: "Store"
    change: Callable[[Ints, Floats], Any]
    numbers: Ints

    def __len__(self) -> int:
        return len(self.source)

    @property
    def is_compact(self) -> bool:
        return True

    def column(self, slot: int) -> Floats:
        self.fill(np.array([slot]), out := np.empty((1, self.source.n_rows)))
        return np.asarray(out[0])

    def fill(self, slots: Ints, out: Floats) -> None:
        for span in column_spans(self.source.n_rows, len(slots)):
            self.change(self.numbers[slots[span]], self.source.floats(slots[span], out[span].T))

    def missing(self, slots: Ints) -> Bools:
        missing = np.empty((len(slots), self.source.n_rows), dtype=bool)
        for span in column_spans(self.source.n_rows, len(slots)):
            self.fill(slots[span], out := np.empty(missing[span].shape))
            missing[span] = np.isnan(out)
        return missing

    def part(self, slots: Ints, rows: Ints) -> Self:
        source = self.source.columns(slots).rows(rows)
        return replace(self, source=source, numbers=self.numbers[slots])


def code_type(n_levels: int) -> np.dtype:
    """The smallest dtype for `Codes` with that many levels."""
    return np.min_scalar_type(-max(n_levels, 1))


@dataclass(frozen=True, eq=False)
class Store:
    """Columns in order: column j is in slot `slots[j]` of `blocks[owners[j]]`.

    Attributes:
        finite: The columns that `surveyed` has found to need no check for gaps or infinite values.
    """

    blocks: tuple[Block, ...]
    owners: Ints
    slots: Ints
    n_rows: int
    finite: Bools | None = None

    @classmethod
    def of(cls, block: Block, n_rows: int) -> "Store":
        return cls((block,), np.zeros(len(block), dtype=int), np.arange(len(block)), n_rows)

    @classmethod
    def of_matrix(cls, x: Floats) -> "Store":
        return cls.of(Dense(x.T), len(x))

    @classmethod
    def placed(
        cls, pieces: Sequence[tuple[Block, Where]], n_rows: int, finite: Bools | None = None
    ) -> "Store":
        """Blocks, each with the positions that its columns take."""
        owners, slots = np.empty((2, sum(len(block) for block, _ in pieces)), dtype=int)
        for number, (block, positions) in enumerate(pieces):
            owners[positions], slots[positions] = number, np.arange(len(block))
        return cls(tuple(block for block, _ in pieces), owners, slots, n_rows, finite)

    @classmethod
    def of_used(
        cls,
        blocks: tuple[Block, ...],
        owners: Ints,
        slots: Ints,
        n_rows: int,
        finite: Bools | None = None,
    ) -> "Store":
        """Without the blocks that hold none of the columns, which lets go of their memory."""
        used = np.zeros(len(blocks), dtype=bool)
        used[owners] = True
        if np.count_nonzero(used) < len(blocks):
            blocks, owners = tuple(compress(blocks, used)), (used.cumsum() - 1).take(owners)
        return cls(blocks, owners, slots, n_rows, finite)

    def __len__(self) -> int:
        return len(self.owners)

    def column(self, position: int) -> Any:
        return self.blocks[self.owners[position]].column(self.slots[position])

    def by_block(self, where: Where = slice(None)) -> Iterator[tuple[Block, Ints, Ints]]:
        """Each block that holds some of these columns, their slots, and their places among them."""
        owners, slots = self.owners[where], self.slots[where]
        if len(owners) and (
            1 in (len(owners), len(self.blocks)) or not np.count_nonzero(owners != owners[0])
        ):
            yield self.blocks[owners[0]], slots, np.arange(len(owners))
            return
        order, start = owners.argsort(kind="stable"), 0
        for block, count in zip(self.blocks, np.bincount(owners).tolist(), strict=False):
            if count:
                places, start = order[start : start + count], start + count
                yield block, slots[places], places

    def surveyed(self, workers: Workers) -> "Store":
        """With `finite` filled in, so that one pass over the data spares all later ones.

        Columns that are known to be finite are not looked at again.
        """
        finite = np.zeros(len(self), dtype=bool) if self.finite is None else self.finite.copy()
        unknown = (~finite).nonzero()[0]

        def survey(block: Block, slots: Ints, places: Ints) -> None:
            def check(span: slice) -> None:
                finite[unknown[places[span]]] = block.is_finite(slots[span])

            workers.over_columns(check, self.n_rows // 4, len(slots))

        for part in self.by_block(unknown):
            survey(*part)
        return Store(self.blocks, self.owners, self.slots, self.n_rows, finite)

    def is_finite(self, where: Where = slice(None)) -> bool:
        """Whether all these columns are known to be."""
        return self.finite is not None and bool(self.finite[where].all())

    def compact(self, where: Where = slice(None)) -> Bools:
        return np.array([block.is_compact for block in self.blocks], bool)[self.owners[where]]

    def room_for(self, where: Where, advice: str = _NARROW_FIRST) -> Floats:
        """An empty matrix for `floats`, unless compact columns would grow past the limit."""
        if (count := len(self.owners[where])) * self.n_rows > MAX_CELLS:
            check_size(self.n_rows, int(self.compact(where).sum()), advice)
        return np.empty((count, self.n_rows)).T

    def floats(self, where: Where = slice(None), out: Floats | None = None) -> Floats:
        """Some columns as a new float64 matrix, each contiguous; or written to one, `out`."""
        rows = self.room_for(where).T if out is None else out.T
        for block, slots, places in self.by_block(where):
            if isinstance(run := as_run(places), slice):
                block.fill(slots, rows[run])
            elif type(block) is Dense:
                rows[places] = block.values[as_run(slots)]
            else:
                block.fill(slots, scattered := np.empty((len(slots), self.n_rows)))
                rows[places] = scattered
        return rows.T

    def view(self, where: Where) -> Floats:
        """As `floats`, but read-only, and with no copy if the columns lie together."""
        block, slots, _ = next(self.by_block(where))
        is_whole = (
            len(slots) == len(self.owners[where]) and isinstance(block, Dense) and block.is_plain
        )
        if is_whole and isinstance(run := as_run(slots), slice):
            return read_only(cast(Dense, block).values[run].T)
        return read_only(self.floats(where))

    def missing(self, where: Where = slice(None)) -> Bools:
        """True where a value is missing, laid out as `floats` is."""
        rows = np.empty((len(self.owners[where]), self.n_rows), dtype=bool)
        for block, slots, places in self.by_block(where):
            rows[as_run(places)] = block.missing(slots)
        return rows.T

    def columns(self, where: Where) -> "Store":
        finite = None if self.finite is None else self.finite[where]
        return Store.of_used(
            self.blocks, self.owners[where], self.slots[where], self.n_rows, finite
        )

    def rows(self, positions: Ints) -> "Store":
        pieces = [(block.part(slots, positions), at) for block, slots, at in self.by_block()]
        return Store.placed(pieces, len(positions), self.finite)

    def with_block(self, block: "Block | Store", positions: Ints) -> "Store":
        """The columns of a block, or of several, put at `positions`, which may run on from the end."""
        room = np.empty(max(positions.max(initial=-1) + 1 - len(self), 0), dtype=int)
        owners, slots = np.concatenate([self.owners, room]), np.concatenate([self.slots, room])
        new = block if isinstance(block, Store) else Store.of(block, self.n_rows)
        owners[positions], slots[positions] = len(self.blocks) + new.owners, new.slots
        if (finite := self.finite) is not None:
            finite = np.concatenate([finite, room.astype(bool)])
            finite[positions] = False if new.finite is None else new.finite
        return Store.of_used(self.blocks + new.blocks, owners, slots, self.n_rows, finite)
