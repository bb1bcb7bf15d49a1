"""Leaving pandas once and returning once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from fsteps.core.columns import Column, Kind, Name, Nominal
from fsteps.core.dtypes import conformed, kind_of_dtype, typed
from fsteps.core.table import Table, stacked
from fsteps.runtime.errors import FstepsError, listing

# Fetching a column from pandas costs as much as copying this many of its rows.
ROWS_PER_FETCH = 30_000
# Up to here, it is quickest to take all cells as Python objects in one call.
_FEW_CELLS = 1000
_FLOAT, _BOOL = np.dtype(np.float64), np.dtype(bool)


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


def _by_dtype(frame: pd.DataFrame) -> Iterator[tuple[Any, list[int], Iterable[Column]]]:
    """The frame's columns as arrays, in groups of one dtype, with their positions."""
    dtypes = frame.dtypes.tolist()
    positions: dict[int, list[int]] = defaultdict(list)
    start = 0
    for key, run in groupby(map(id, dtypes)):
        stop = start + len(list(run))
        positions[key] += range(start, stop)
        start = stop
    singly = []
    cells = frame.to_numpy(object).T if frame.size <= _FEW_CELLS else None
    for members in positions.values():
        dtype, span = dtypes[members[0]], slice(members[0], members[-1] + 1)
        is_one_run = span.stop - span.start == len(members)
        if cells is not None and isinstance(dtype, np.dtype) and dtype.kind in "iufbO":
            yield dtype, members, cells[members].astype(dtype)
        elif isinstance(dtype, np.dtype) and len(members) > 8 and len(frame) < ROWS_PER_FETCH:
            yield dtype, members, frame.iloc[:, span if is_one_run else members].to_numpy().T
        else:
            singly.append((dtype, members))
    wanted = [position for _, members in singly for position in members]
    if len(wanted) > len(dtypes) / 4:  # Going through all columns beats looking up this many.
        series = map([column for _, column in frame.items()].__getitem__, wanted)
    else:
        series = map(frame.__getitem__, frame.columns.take(wanted).tolist() if wanted else [])
    for dtype, members in singly:
        taken = islice(series, len(members))
        yield (
            dtype,
            members,
            [each.to_numpy() if isinstance(dtype, np.dtype) else each.array for each in taken],
        )


def training_table(frame: pd.DataFrame, labels: list[Name]) -> Table:
    frame = frame.copy(deep=False)
    arrays = np.empty(len(labels), dtype=object)
    kinds: dict[Name, Kind] = dict.fromkeys(labels, "numeric")
    for dtype, positions, group in _by_dtype(frame):
        if kind_of_dtype(dtype) == "numeric":
            arrays[positions] = np.fromiter(group, object, len(positions))
        else:
            for position, array in zip(positions, group, strict=True):
                arrays[position], kinds[labels[position]] = typed(array)
    columns = dict(zip(labels, arrays.tolist(), strict=True))
    return Table(columns, kinds, frame.index, training=True, owner=frame)


def new_table(frame: pd.DataFrame, kinds: Mapping[Name, Kind], dtypes: Mapping[Name, Any]) -> Table:
    """Read a frame that has just the columns of `kinds`. Those in `dtypes` must match training."""
    columns, labels = {}, list(kinds)
    for dtype, positions, group in _by_dtype(frame):
        declared = kind_of_dtype(dtype)
        for name, array in zip(map(labels.__getitem__, positions), group, strict=True):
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
        if not isinstance(column, np.ndarray):
            blocks.append((_extension_block(column, names[position]), np.array([position])))
        elif column.dtype == _FLOAT or (
            table.kinds[names[position]] == "numeric" and column.dtype == _BOOL
        ):
            floats.append(position)
        else:
            others[column.dtype].append(position)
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
