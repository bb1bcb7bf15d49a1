"""SciPy sparse matrices in, and sparse results out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.columns import Name
from fsteps.core.pandas_io import ASK_FOR_SPARSE, is_mostly_zero, sparse_block, to_frame
from fsteps.core.pandas_versions import frame_from_blocks, sparse_array, storage_of
from fsteps.core.table import Table
from fsteps.numerics.sparse import Sparse, has_sparse, sparse_of
from fsteps.runtime.arrays import MAX_CELLS, Array, check_size
from fsteps.runtime.errors import FstepsError, listing


def frame_of_matrix(matrix: Any, labels: Sequence[Name], index: Any = None) -> pd.DataFrame:
    """A copy of a SciPy matrix as sparse columns. True and false are 1 and 0."""
    columns = matrix.tocsc(copy=True)
    block = Sparse.of(columns.astype(np.uint8) if columns.dtype == bool else columns)
    places = np.arange(len(block))[:, None]
    blocks = [
        (sparse_array(rows, values, block.n_rows), place)
        for rows, values, place in zip(block.rows, block.values, places, strict=True)
    ]
    index = pd.RangeIndex(block.n_rows) if index is None else index
    return frame_from_blocks(blocks, index, pd.Index(labels, tupleize_cols=False))


def matrix_of_frame(frame: pd.DataFrame) -> Any:
    """Columns that are all `is_mostly_zero`, in SciPy's CSR format."""
    block = sparse_block([column.array for _, column in frame.items()])
    return block.matrix(np.arange(len(block))).tocsr()


def array_of_frame(frame: pd.DataFrame) -> Array:
    """A dense copy, unless sparse columns would grow past the limit."""
    if frame.size > MAX_CELLS:
        check_size(len(frame), sum(map(is_mostly_zero, frame.dtypes)), ASK_FOR_SPARSE)
    return np.asarray(frame.to_numpy(copy=True))


def _as_floats(table: Table, names: Sequence[Name]) -> Sparse:
    block = sparse_of(table.store.columns(table.positions(names)))
    return replace(block, values=[each.astype(float, copy=False) for each in block.values])


def to_sparse_frame(
    predictors: set[Name], table: Table, names: Sequence[Name], labels: pd.Index | None = None
) -> pd.DataFrame:
    """Like `to_frame`, with the numeric `predictors` as sparse columns of floats."""
    numeric = [name for name in table.split(names)[0] if name in predictors]
    block = replace(_as_floats(table, numeric), is_declared=True)
    return to_frame(table.with_block(numeric, block, "numeric"), names, labels)


def to_dense_frame(table: Table, names: Sequence[Name], labels: pd.Index) -> pd.DataFrame:
    """Like `to_frame`, with no column left sparse."""
    if has_sparse(table.store):
        blocks = tuple(
            replace(block, is_declared=False) if isinstance(block, Sparse) else block
            for block in table.store.blocks
        )
        table = replace(table, store=replace(table.store, blocks=blocks))
    return to_frame(table, names, labels)


def to_plain_array(table: Table, names: Sequence[Name], labels: pd.Index) -> Any:
    """What a model would make of `to_dense_frame`; or that, unless it holds only plain numbers."""
    frame = to_dense_frame(table, names, labels)
    arrays = storage_of(frame)[0]
    is_plain = all(type(array) is np.ndarray and array.dtype.kind in "iuf" for array in arrays)
    return frame.to_numpy() if is_plain else frame


def to_matrix(table: Table, names: Sequence[Name], labels: pd.Index) -> Any:
    """The columns in SciPy's CSR format. True and false are 1 and 0."""
    others = table.split(names)[1]
    if wrong := list(compress(others, (not _is_flag(table.columns[name]) for name in others))):
        raise FstepsError(
            f"A sparse matrix holds only numbers, but not {listing(wrong)}. "
            "Add step_dummy, or leave out sparse=True."
        )
    return _as_floats(table, names).matrix(np.arange(len(names))).tocsr()


def _is_flag(column: Any) -> bool:
    return bool(getattr(column, "dtype", np.dtype(object)).kind == "b")
