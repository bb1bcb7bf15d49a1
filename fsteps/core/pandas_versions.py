"""Everything that differs between pandas 2 and pandas 3, or that reaches inside pandas."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fsteps.runtime.arrays import Array, Ints

_IS_PANDAS_2 = pd.__version__.startswith("2.")
SHARING = {"copy": False} if _IS_PANDAS_2 else {}
"""The arguments with which `concat` makes no copy."""


def detached(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame that the caller's later edits cannot reach. Only pandas 3 always copies on write."""
    return frame.copy(deep=_IS_PANDAS_2)


def text_array(values: Any) -> Any:
    """Text in pandas' default dtype for it, with NaN where it is missing."""
    if not _IS_PANDAS_2:
        return pd.array(values, dtype="str")
    objects = np.array(values, dtype=object)
    objects[pd.isna(objects)] = np.nan
    return objects


def sparse_array(rows: Ints, values: Array, n_rows: int) -> Any:
    """A column that is 0 but in `rows`. It shares the arrays, which no public constructor does."""
    from pandas._libs.sparse import IntIndex

    index = IntIndex(n_rows, rows, check_integrity=False)
    return pd.arrays.SparseArray._simple_new(values, index, _sparse_dtype(values.dtype))


@cache
def _sparse_dtype(dtype: np.dtype) -> pd.SparseDtype:
    return pd.SparseDtype(dtype, 0)


def storage_of(frame: pd.DataFrame) -> tuple[list[Any], Ints, Ints]:
    """A frame's own arrays; and for each column, which of them holds it, and in which row.

    An extension array may be a lone column. The public ways make a Series of each, at 30 µs apiece.
    """
    manager = frame._mgr
    return [block.values for block in manager.blocks], manager.blknos, manager.blklocs


def codes_of(column: pd.Categorical) -> Ints:
    """Its own array, of which `codes` makes a view each time."""
    return np.asarray(column._ndarray)


def categories_key(dtype: pd.CategoricalDtype) -> Any:
    """Equal only for the same categories in the same order. Comparing dtypes is slower, and less strict."""
    values = dtype._categories._values
    if type(values) is np.ndarray and values.dtype.kind != "O":
        return dtype._ordered, values.dtype, values.tobytes()
    values = values.tolist()
    return dtype._ordered, *values, *map(type, values)  # True equals 1.


def hash_table_of(labels: pd.Index) -> Any:
    """What pandas finds unique text labels by: it has their `values`, `get_loc` and `get_indexer`.

    The public ways would turn Arrow's text into strings again, and take several times as long.
    """
    if _IS_PANDAS_2 or type(labels) is not pd.Index:  # There, an edit in place leaves it stale.
        return None
    return labels._engine if labels.inferred_type == "string" and labels.is_unique else None


def frame_from_blocks(
    blocks: Sequence[tuple[Any, Ints]], index: pd.Index, labels: pd.Index
) -> pd.DataFrame:
    """A frame that owns these arrays: 2-D with a row per column, or extension arrays."""
    if not _IS_PANDAS_2:
        from pandas.api.internals import create_dataframe_from_blocks

        return create_dataframe_from_blocks(blocks, index, labels)
    from pandas.core.internals import BlockManager
    from pandas.core.internals.api import make_block

    made = [make_block(values, places, ndim=2) for values, places in blocks]
    manager = BlockManager(made, [labels, index])
    return pd.DataFrame._from_mgr(manager, manager.axes)
