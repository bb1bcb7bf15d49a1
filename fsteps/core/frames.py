"""Leaving pandas once and returning once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from fsteps.core.columns import Column, Kind, Name, Nominal
from fsteps.core.dtypes import conformed, kind_of_dtype, typed
from fsteps.core.table import Table, stacked
from fsteps.runtime.errors import FstepsError, listing

# Fetching a column from pandas costs as much as copying this many of its rows.
_ROWS_PER_FETCH = 4000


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


def _by_dtype(frame: pd.DataFrame) -> list[tuple[Any, list[Name], Iterable[Column]]]:
    """The frame's columns as arrays, in groups of one dtype."""
    dtypes, labels = frame.dtypes.tolist(), frame.columns.tolist()
    if dtypes and isinstance(dtypes[0], np.dtype) and len(set(map(id, dtypes))) == 1:
        return [(dtypes[0], labels, frame.to_numpy().T)]
    positions = defaultdict(list)
    for position, dtype in enumerate(dtypes):
        positions[dtype if isinstance(dtype, np.dtype) else id(dtype)].append(position)
    groups: list[tuple[Any, list[Name], Iterable[Column]]] = []
    for members in positions.values():
        dtype, names = dtypes[members[0]], [labels[position] for position in members]
        if not isinstance(dtype, np.dtype):
            arrays = [frame[name].array for name in names]
        elif len(members) > 8 and len(frame) < _ROWS_PER_FETCH:
            arrays = frame.take(members, axis=1).to_numpy().T
        else:
            arrays = [frame[name].to_numpy() for name in names]
        groups.append((dtype, names, arrays))
    return groups


def training_table(frame: pd.DataFrame) -> Table:
    frame = frame.copy(deep=False)
    columns: dict[Name, Column] = dict.fromkeys(frame.columns.tolist())
    kinds: dict[Name, Any] = columns.copy()
    for dtype, names, arrays in _by_dtype(frame):
        if kind := kind_of_dtype(dtype):
            columns.update(zip(names, arrays, strict=True))
            kinds.update(dict.fromkeys(names, kind))
        else:
            for name, array in zip(names, arrays, strict=True):
                columns[name], kinds[name] = typed(array)
    return Table(columns, kinds, frame.index, training=True, owner=frame)


def new_table(frame: pd.DataFrame, kinds: Mapping[Name, Kind], dtypes: Mapping[Name, Any]) -> Table:
    """Read a frame that has just the columns of `kinds`. Those in `dtypes` must match training."""
    columns = {}
    for dtype, names, arrays in _by_dtype(frame):
        declared = kind_of_dtype(dtype)
        for name, array in zip(names, arrays, strict=True):
            if not (declared == kinds[name] == "numeric") and name in dtypes:
                array = conformed(name, array, kinds[name], dtypes[name])
            columns[name] = array
    return Table(columns, dict(kinds), frame.index)


def to_frame(table: Table, names: Sequence[Name], labels: pd.Index | None = None) -> pd.DataFrame:
    """Copy columns into a frame, with one block for each NumPy dtype."""
    floats: list[int] = []
    others: dict[Any, list[int]] = defaultdict(list)
    blocks = []
    columns = [table.columns[name] for name in names]
    for position, column in enumerate(columns):
        if isinstance(column, np.ndarray):
            code = column.dtype.char
            is_float = code == "d" or (code == "?" and table.kinds[names[position]] == "numeric")
            (floats if is_float else others[column.dtype]).append(position)
        else:
            blocks.append((_extension_block(column, names[position]), np.array([position])))
    if floats:
        blocks.append((stacked([columns[i] for i in floats], len(table)), np.array(floats)))
    for positions in others.values():
        blocks.append((np.stack([columns[i] for i in positions]), np.array(positions)))
    labels = pd.Index(names) if labels is None else labels
    return create_dataframe_from_blocks(blocks, table.index.view(), labels.view())


def _extension_block(column: Column, name: Name) -> Any:
    if isinstance(column, Nominal):
        codes = column.trained_codes(name).copy()
        return pd.Categorical.from_codes(codes, dtype=column.levels.dtype, validate=False)
    if isinstance(column, pd.arrays.DatetimeArray) and column.tz is None:
        return np.array(column, ndmin=2)
    return column.copy()
