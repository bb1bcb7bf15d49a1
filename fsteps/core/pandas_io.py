"""Leaving pandas once and returning once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from fsteps.core.blocks import Loose
from fsteps.core.columns import Column, Kind, Name, Nominal
from fsteps.core.dtypes import conformed, kind_of_dtype, typed
from fsteps.core.names import ByName, Names, repeated
from fsteps.core.pandas_versions import SHARING, frame_from_blocks, sparse_array
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block, Deferred, Dense, Store, as_run
from fsteps.numerics.sampling import Sampling
from fsteps.numerics.sparse import Sparse
from fsteps.runtime.arrays import Bools, Ints
from fsteps.runtime.errors import FstepsError, listing

# Fetching a column from pandas costs as much as copying this many of its rows.
_ROWS_PER_FETCH = 30_000
# Up to here, it is quickest to take all cells as Python objects in one call.
_FEW_CELLS = 1000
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


def _by_dtype(frame: pd.DataFrame) -> list[tuple[Any, Ints]]:
    """Each dtype object of the frame, and the positions of the columns that have it."""
    dtypes = frame.dtypes.to_numpy()
    identities = np.frombuffer(dtypes.tobytes(), np.uintp)  # An array of objects holds addresses.
    order = np.argsort(identities, kind="stable")
    starts = np.flatnonzero(np.diff(identities[order], prepend=np.uintp(0))).tolist()
    ends = [*starts[1:], len(order)]
    return [(dtypes[order[a]], order[a:b]) for a, b in zip(starts, ends, strict=False)]


def _read(frame: pd.DataFrame, numeric: Bools, settle: Callable[[int, Column], Column]) -> Store:
    """Take `numeric` columns that hold plain numbers as they are, and the others through `settle`."""
    pieces: list[tuple[Block, Any]] = []
    loose: dict[int, Column] = {}
    singly: list[int] = []
    cells = frame.to_numpy(object).T if frame.size <= _FEW_CELLS else None
    for dtype, members in _by_dtype(frame):
        code = dtype.kind if isinstance(dtype, np.dtype) else "extension"
        if code in "iufbO" and cells is not None:
            values = cells[members].astype(dtype)
        elif code in "iufbO" and len(members) > 8 and len(frame) < _ROWS_PER_FETCH:
            values = frame.iloc[:, as_run(members)].to_numpy().T
        else:
            singly += members.tolist()
            continue
        if code in "iuf" and numeric[members].all():
            pieces.append((Dense(values), members))
        else:
            loose.update(zip(members.tolist(), values, strict=True))
    loose.update(zip(singly, _fetched(frame, singly), strict=True))
    sparse: dict[np.dtype, dict[int, Column]] = defaultdict(dict)
    others: dict[bool, dict[int, Column]] = defaultdict(dict)
    for position, column in loose.items():
        if numeric[position] and is_mostly_zero(column.dtype):
            sparse[column.dtype.subtype][position] = column
        else:  # Small numbers get a block of their own, which is then compact.
            others[_is_small_number(column.dtype)][position] = settle(position, column)
    pieces += [(sparse_block(list(each.values())), list(each)) for each in sparse.values()]
    pieces += [(Loose(list(each.values())), list(each)) for each in others.values()]
    return Store.placed(pieces, len(frame))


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


def _fetched(frame: pd.DataFrame, positions: list[int]) -> list[Column]:
    if len(positions) > frame.shape[1] / 4:  # Going through all columns beats looking up this many.
        series = list(map([column for _, column in frame.items()].__getitem__, positions))
    else:
        series = [frame[label] for label in (frame.columns.take(positions) if positions else ())]
    return [s.to_numpy() if isinstance(s.dtype, np.dtype) else s.array for s in series]


def rows_of(frame: pd.DataFrame, positions: Ints) -> pd.DataFrame:
    """`frame.iloc[positions]`, for which pandas would search each sparse column for every row."""
    is_sparse = np.fromiter(map(is_mostly_zero, frame.dtypes), bool)
    if not is_sparse.any():
        return frame.iloc[positions]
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


def training_table(frame: pd.DataFrame, names: Names) -> Table:
    frame, kinds = frame.copy(deep=False), repeated("numeric", len(names))
    frame.columns = pd.RangeIndex(
        len(names)
    )  # pandas would index the labels, to slice by position.

    def settle(position: int, column: Column) -> Column:
        column, kinds[position] = typed(column)
        return column

    store = _read(frame, np.ones(len(names), dtype=bool), settle)
    sampling = Sampling(len(frame))
    return Table(store, ByName(names, kinds), frame.index, sampling, training=True, owner=frame)


def new_table(frame: pd.DataFrame, kinds: ByName[Kind], dtypes: Mapping[Name, Any]) -> Table:
    """Read a frame that has just the columns of `kinds`. Those in `dtypes` must match training."""

    def settle(position: int, column: Column) -> Column:
        name, kind = kinds.names.labels[position], kinds.array[position]
        if name not in dtypes or kind_of_dtype(column.dtype) == kind == "numeric":
            return column
        return conformed(name, column, kind, dtypes[name])

    store = _read(frame, kinds.array == "numeric", settle)
    return Table(store, kinds, frame.index, Sampling(len(frame)))


def unusual_dtypes(table: Table) -> dict[Name, Any]:
    """The dtype of each column of a table fresh from pandas, unless that is float64."""
    dtypes: dict[Name, Any] = {}
    for block, slots, places in table.store.by_block():
        if isinstance(block, Sparse):
            if (dtype := block.values[0].dtype) != _FLOAT:
                dtypes.update(dict.fromkeys(table.names.at(places), dtype))
        elif not isinstance(block, Dense):
            found = [block.column(slot).dtype for slot in slots.tolist()]
            dtypes.update(zip(table.names.at(places), found, strict=True))
        elif block.values.dtype != _FLOAT:
            dtypes.update(dict.fromkeys(table.names.at(places), block.values.dtype))
    return {name: dtype for name, dtype in dtypes.items() if dtype is not _FLOAT}


def to_frame(table: Table, names: Sequence[Name], labels: pd.Index | None = None) -> pd.DataFrame:
    """Copy columns into a frame, with one block for each NumPy dtype."""
    positions = table.positions(names)
    is_numeric = table.kinds.array[positions] == "numeric"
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
