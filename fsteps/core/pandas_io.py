"""Leaving pandas once and returning once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any, cast

import numpy as np
import pandas as pd

from fsteps.core.blocks import Categoricals, Loose
from fsteps.core.columns import Column, Kind, Name, Nominal
from fsteps.core.dtypes import conformed, kind_of_dtype, typed
from fsteps.core.names import ByName, Names, repeated
from fsteps.core.pandas_versions import SHARING, frame_from_blocks, sparse_array, storage_of
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block, Deferred, Dense, Store
from fsteps.numerics.sampling import Sampling
from fsteps.numerics.sparse import Sparse
from fsteps.runtime.arrays import Bools, Ints, read_only
from fsteps.runtime.errors import FstepsError, listing

# Arrays of up to so many columns are joined, unless so tall that a visit to each costs less than a copy.
_NARROW, _TALL = 8, 30_000
_FLOAT, _BOOL = np.dtype(np.float64), np.dtype(bool)
ASK_FOR_SPARSE = "Ask for sparse=True, or for fewer rows or columns."


def check_labels(frame: pd.DataFrame, used: Iterable[Name] | None = None) -> None:
    labels = frame.columns
    if isinstance(labels, pd.MultiIndex):
        raise FstepsError(
            "The columns have several levels of labels. Flatten them first, as in "
            'data.columns = ["_".join(map(str, label)) for label in data.columns].'
        )
    if not labels.is_unique:
        repeated = labels[labels.duplicated()].unique()
        if repeated := (repeated if used is None else repeated.intersection(list(used))).tolist():
            raise FstepsError(f"More than one column is called {listing(repeated)}. Rename them.")


def _read(
    frame: pd.DataFrame,
    numeric: Bools,
    settle: Callable[[int, Column], Column],
    used: Ints | slice = slice(None),
    keeps_categories: bool = False,
) -> Store:
    """Take `numeric` columns that hold plain numbers as they are, and the others through `settle`."""
    arrays, owners, slots = storage_of(frame)
    owners, slots = owners[used], slots[used]
    blocks, block_of, first_slot = _number_blocks(
        arrays, np.bincount(owners).nonzero()[0], len(frame)
    )
    new_owners, new_slots = np.where(numeric, block_of[owners], -1), first_slot[owners] + slots
    alike: dict[tuple[Any, Any], dict[int, Column]] = defaultdict(dict)
    rest = (new_owners < 0).nonzero()[0]
    for position, owner, slot in zip(
        *(a.tolist() for a in (rest, owners[rest], slots[rest])), strict=True
    ):
        column = _column(arrays[owner], slot)
        if keeps_categories and type(column) is pd.Categorical:
            alike[Categoricals, None][position] = column
        elif is_mostly_zero(column.dtype) and numeric[position]:
            alike[sparse_block, column.dtype.subtype][position] = column
        elif isinstance(column := settle(position, column), pd.Categorical):
            alike[Categoricals, None][position] = column
        else:  # Small numbers get a block of their own, which is then compact.
            alike[Loose, _is_small_number(column.dtype)][position] = column
    for (make, _), columns in alike.items():
        positions = np.fromiter(columns, int, len(columns))
        new_owners[positions], new_slots[positions] = len(blocks), np.arange(len(columns))
        blocks.append(make(list(columns.values())))
    return Store.of_used(tuple(blocks), new_owners, new_slots, len(frame))


def _column(array: Any, slot: int) -> Column:
    if type(array) is pd.Categorical or array.ndim == 1:
        return array
    return read_only(np.asarray(array)[slot]) if isinstance(array.dtype, np.dtype) else array[slot]


def _number_blocks(arrays: list[Any], used: Ints, n_rows: int) -> tuple[list[Block], Ints, Ints]:
    """Blocks of the arrays of plain numbers; and for each array, its block or -1, and its first slot."""
    blocks: list[Block] = []
    block_of, first_slot = np.full(len(arrays), -1), np.zeros(len(arrays), dtype=int)
    narrow: dict[np.dtype, list[int]] = defaultdict(list)
    for number in used.tolist():
        if type(array := arrays[number]) is np.ndarray and array.dtype.kind in "iuf":
            if len(array) > _NARROW:
                block_of[number] = len(blocks)
                blocks.append(Dense(read_only(array)))
            elif n_rows < _TALL:  # As from read_csv, which gives each column its own.
                narrow[array.dtype].append(number)
    for numbers in narrow.values():
        parts = list(map(arrays.__getitem__, numbers))
        block_of[numbers] = len(blocks)
        first_slot[numbers] = list(accumulate(map(len, parts[:-1]), initial=0))
        blocks.append(Dense(read_only(np.concatenate(parts))))
    return blocks, block_of, first_slot


def _is_small_number(dtype: Any) -> bool:
    return dtype.kind in "iu" and getattr(dtype, "itemsize", 8) <= 2


def is_mostly_zero(dtype: Any) -> bool:
    """Whether it is a sparse dtype, of numbers that SciPy takes, that leaves out zeros and not gaps."""
    if not isinstance(dtype, pd.SparseDtype) or dtype.subtype.char not in "bhilqBHILQfd":
        return False
    return dtype.fill_value is not pd.NA and bool(dtype.fill_value == 0)


def sparse_block(columns: Sequence[Column]) -> Sparse:
    rows = [column.sp_index.to_int_index().indices for column in columns]
    return Sparse(rows, [column.sp_values for column in columns], len(columns[0]), True)


def rows_of(frame: pd.DataFrame, positions: Ints) -> pd.DataFrame:
    """`frame.iloc[positions]`, for which pandas would search each sparse column for every row."""
    arrays, owners, _ = storage_of(frame)
    is_sparse = np.array([is_mostly_zero(array.dtype) for array in arrays], bool)[owners]
    if not is_sparse.any():
        return frame.take(positions)
    sparse, rest = frame.iloc[:, is_sparse], frame.iloc[:, ~is_sparse].iloc[positions]
    store = _read(sparse, is_sparse[is_sparse], lambda _, column: column).rows(positions)
    blocks = [
        column
        for block, slots, places in store.by_block()
        for column in sparse_columns(cast(Sparse, block), slots, places)
    ]
    sparse = frame_from_blocks(blocks, rest.index, sparse.columns)
    both = pd.concat([sparse, rest], axis=1, **SHARING)
    return both.take(np.argsort(np.argsort(~is_sparse, kind="stable")), axis=1)


def training_table(frame: pd.DataFrame, names: Names, used: Ints | slice = slice(None)) -> Table:
    """It shares the data of the columns at `used`. If it is to last, the frame must be `detached`."""
    kinds = repeated("numeric", len(names))

    def settle(position: int, column: Column) -> Column:
        column, kinds[position] = typed(column)
        return column

    store = _read(frame, np.ones(len(names), dtype=bool), settle, used, keeps_categories=True)
    for number, block in enumerate(store.blocks):
        if isinstance(block, Categoricals):
            kinds[store.owners == number] = repeated("nominal", 1)
    sampling = Sampling(len(frame))
    return Table(store, ByName(names, kinds), frame.index, sampling, training=True, owner=frame)


def new_table(frame: pd.DataFrame, kinds: ByName[Kind], dtypes: Mapping[Name, Any]) -> Table:
    """Read a frame that has just the columns of `kinds`. Those in `dtypes` must match training."""

    def settle(position: int, column: Column) -> Column:
        name, kind = kinds.names.labels[position], kinds.array[position]
        if name not in dtypes or kind_of_dtype(column.dtype) == kind == "numeric":
            return column
        return conformed(name, column, kind, dtypes[name])

    store = _read(frame, kinds.marks("numeric"), settle)
    return Table(store, kinds, frame.index, Sampling(len(frame)))


def unusual_dtypes(table: Table) -> dict[Name, Any]:
    """The dtype of each column of a table fresh from pandas, unless that is float64."""
    dtypes: dict[Name, Any] = {}
    for block, slots, places in table.store.by_block():
        if isinstance(block, Sparse):
            if (dtype := block.values[0].dtype) != _FLOAT:
                dtypes.update(dict.fromkeys(table.names.at(places), dtype))
        elif isinstance(block, Loose):
            found = map(block.dtypes.__getitem__, slots.tolist())
            dtypes.update(zip(table.names.at(places), found, strict=True))
        elif isinstance(block, Dense) and block.values.dtype != _FLOAT:
            dtypes.update(dict.fromkeys(table.names.at(places), block.values.dtype))
    return {name: dtype for name, dtype in dtypes.items() if dtype is not _FLOAT}


def to_frame(table: Table, names: Sequence[Name], labels: pd.Index | None = None) -> pd.DataFrame:
    """Copy columns into a frame, with one block for each NumPy dtype."""
    positions = table.positions(names)
    is_numeric = table.kinds.marks("numeric")[positions]
    is_float = np.zeros(len(names), dtype=bool)
    others: dict[Any, dict[int, Column]] = defaultdict(dict)
    blocks = []
    for block, slots, places in table.store.by_block(positions):
        if type(block) is Dense:
            if block.values.dtype in (_FLOAT, _BOOL):
                is_float[places] = True
            else:
                blocks.append((block.values[slots], places))
            continue
        if isinstance(block, Sparse) and block.is_declared:
            blocks += sparse_columns(block, slots, places)
            continue
        if isinstance(block, Sparse | Deferred):
            is_float[places] = True
            continue
        for slot, place in zip(slots.tolist(), places.tolist(), strict=True):
            if not isinstance(column := block.column(slot), np.ndarray):
                blocks.append((_extension_block(column, names[place]), np.array([place])))
            elif column.dtype == _FLOAT or (column.dtype == _BOOL and is_numeric[place]):
                is_float[place] = True
            else:
                others[column.dtype][place] = column
    if (floats := np.flatnonzero(is_float)).size:
        room = table.store.room_for(positions[floats], ASK_FOR_SPARSE)
        blocks.append((table.store.floats(positions[floats], room).T, floats))
    for columns in others.values():
        blocks.append((np.stack(list(columns.values())), np.array(list(columns))))
    labels = pd.Index(names) if labels is None else labels
    return frame_from_blocks(blocks, table.index.view(), labels.view())


def sparse_columns(block: Sparse, slots: Ints, places: Ints) -> list[tuple[Any, Ints]]:
    """Copies for `frame_from_blocks`."""
    return [
        (sparse_array(block.rows[slot], block.values[slot].copy(), block.n_rows), place)
        for slot, place in zip(slots.tolist(), places[:, None], strict=True)
    ]


def _extension_block(column: Column, name: Name) -> Any:
    if isinstance(column, Nominal):
        codes = column.trained_codes(name).copy()
        return pd.Categorical.from_codes(codes, dtype=column.levels.dtype, validate=False)
    if isinstance(column, pd.arrays.DatetimeArray) and column.tz is None:
        return np.array(column, ndmin=2)
    return column.copy()
