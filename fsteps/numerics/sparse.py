"""Columns that are mostly 0, held as just their other values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from fsteps.numerics.blocks import Block, Store
from fsteps.runtime.arrays import CACHED_CELLS, Array, Bools, Floats, Ints, column_spans, spans
from fsteps.runtime.workers import Workers

Result = TypeVar("Result")
_ENTRIES_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Sparse(Block):
    """For each column, some rising rows and its values there, which may be 0 or missing too.

    Each column has arrays of its own, so that those of pandas or SciPy serve without a copy.

    Attributes:
        is_declared: Whether it leaves as sparse columns, as one does that came so.
    """

    rows: Sequence[Ints]
    values: Sequence[Array]
    n_rows: int
    is_declared: bool = False

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """From a SciPy matrix. One in CSC format is put in order in place, and shared."""
        matrix = matrix.tocsc()
        matrix.sum_duplicates()
        cuts = [slice(*ends) for ends in pairwise(matrix.indptr.tolist())]
        rows = matrix.indices.astype(np.int32, copy=False)
        return cls([rows[cut] for cut in cuts], [matrix.data[cut] for cut in cuts], matrix.shape[0])

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        rows = [each for block in blocks for each in block.rows]
        return cls(rows, [each for block in blocks for each in block.values], blocks[0].n_rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_compact(self) -> bool:
        return True

    @cached_property
    def sizes(self) -> Ints:
        return np.fromiter(map(len, self.rows), int, len(self))

    def column(self, slot: int) -> Array:
        stored = self.values[slot]
        column = np.zeros(self.n_rows, stored.dtype if self.is_declared else float)
        column[self.rows[slot]] = stored
        return column

    def fill(self, slots: Ints, out: Floats) -> None:
        out.fill(0)
        for column, slot in zip(out, slots.tolist(), strict=True):
            column[self.rows[slot]] = self.values[slot]

    def missing(self, slots: Ints) -> Bools:
        missing = np.zeros((len(slots), self.n_rows), dtype=bool)
        for column, slot in zip(missing, slots.tolist(), strict=True):
            column[self.rows[slot][np.isnan(self.values[slot])]] = True
        return missing

    def matrix(self, slots: Ints) -> Any:
        """A copy of some columns in SciPy's CSC format."""
        from scipy.sparse import csc_matrix  # LightGBM warns of the newer csc_array.

        starts = np.append(0, np.cumsum(self.sizes[slots]))
        values, rows = (
            np.concatenate([arrays[slot] for slot in slots.tolist()] or [np.empty(0, np.int32)])
            for arrays in (self.values, self.rows)
        )
        narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return csc_matrix((values, rows, narrow), (self.n_rows, len(slots)))

    def part(self, slots: Ints, rows: Ints) -> Self:
        at_once = len(slots) * _ENTRIES_AT_ONCE // max(self.sizes[slots].sum(), 1)
        pieces = [self.of(self.matrix(slots[span])[rows]) for span in spans(len(slots), at_once)]
        return replace(self.joined(pieces), is_declared=self.is_declared)


class Pack(NamedTuple):
    """A few sparse columns of about one size, and their places among those that were asked for."""

    block: Sparse
    slots: Ints
    places: Ints

    @property
    def sizes(self) -> Ints:
        return self.block.sizes[self.slots]

    def floats(self) -> Floats:
        """Each column's stored values, and then zeros: at least one, unless it has no other rows."""
        return self._padded(self.block.values, float)

    def rows(self) -> Ints:
        """The row of each stored value in `floats`, and -1 beside the zeros that follow."""
        return self._padded(self.block.rows, int, -1)

    def _padded(self, arrays: Sequence[Array], dtype: type, padding: int = 0) -> Array:
        height = min(self.sizes.max() + 1, self.block.n_rows)
        padded: Array = np.full((len(self.slots), height), padding, dtype)
        for column, slot in zip(padded, self.slots.tolist(), strict=True):
            column[: len(arrays[slot])] = arrays[slot]
        return padded.T

    def holding(self, x: Floats) -> Sparse:
        """These columns with other stored values, laid out as `floats` is."""
        rows = [self.block.rows[slot] for slot in self.slots.tolist()]
        values = [column[: len(own)].copy() for column, own in zip(x.T, rows, strict=True)]
        return Sparse(rows, values, self.block.n_rows)


def has_sparse(store: Store) -> bool:
    return Sparse in map(type, store.blocks)


def dense_width(store: Store) -> int:
    """How many full columns would hold as many values."""
    stored = sum(
        block.sizes[slots].sum() if isinstance(block, Sparse) else len(slots) * store.n_rows
        for block, slots, _ in store.by_block()
    )
    return int(-(-stored // max(store.n_rows, 1)))


def in_packs(store: Store, wanted: Bools | None = None) -> tuple[list[Pack], Ints]:
    """The `wanted` sparse columns in packs that fit the processor's cache, and the other columns."""
    packs, is_left = [], np.ones(len(store), dtype=bool)
    for block, slots, places in store.by_block(slice(None) if wanted is None else wanted):
        if isinstance(block, Sparse):
            places = places if wanted is None else np.flatnonzero(wanted)[places]
            order, start = np.argsort(-block.sizes[slots], kind="stable"), 0
            is_left[places] = False
            while start < len(order):
                count = max(CACHED_CELLS // (block.sizes[slots[order[start]]] + 64), 1)
                chosen, start = order[start : start + count], start + count
                packs.append(Pack(block, slots[chosen], places[chosen]))
    return packs, np.flatnonzero(is_left)


def over_packs(
    workers: Workers, function: Callable[[Pack], Result], packs: list[Pack]
) -> list[Result]:
    shares = workers.share_out(lambda span: list(map(function, packs[span])), len(packs), 2)
    return [result for share in shares for result in share]


def sparse_of(store: Store) -> Sparse:
    """Numeric columns of any storage as one block. Those that are sparse are shared."""
    rows: list[Any] = [None] * len(store)
    values = rows.copy()
    for block, slots, places in store.by_block():
        if isinstance(block, Sparse):
            for slot, place in zip(slots.tolist(), places.tolist(), strict=True):
                rows[place], values[place] = block.rows[slot], block.values[slot]
            continue
        for span in column_spans(store.n_rows, len(places)):
            for place, column in zip(places[span], store.floats(places[span]).T, strict=True):
                rows[place] = np.flatnonzero(column != 0).astype(np.int32)
                values[place] = column[rows[place]]
    return Sparse(rows, values, store.n_rows)
