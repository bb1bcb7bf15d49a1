"""Rows given as dicts, read without pandas where that can be avoided: serving waits on each one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import Any, cast

import numpy as np
import pandas as pd

from fsteps.core.blocks import Loose, Text
from fsteps.core.columns import Column, Kind, Name
from fsteps.core.dtypes import conformed
from fsteps.core.names import ByName
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block, Dense, Store
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Array
from fsteps.runtime.errors import FstepsError, listing

Records = Sequence[Mapping[Any, Any]]
_NUMBERS = {int, float, type(None), np.float64, np.float32, np.int64, np.int32}
_TEXT = {str, type(None), float}


class RecordReader:
    """Gives the table that the same rows would give in a frame with the training dtypes.

    `consumed` are the columns that steps replace, so that their own dtype never shows.
    """

    def __init__(
        self,
        kinds: ByName[Kind],
        dtypes: Mapping[Name, Any],
        consumed: Set[Name],
        optional: Set[Name],
    ) -> None:
        self.kinds, self.dtypes, self.optional = kinds, dtypes, optional
        by_dtype, self.text, self.others = defaultdict(list), list[int](), list[int]()
        for position, (name, kind) in enumerate(kinds.items()):
            if kind == "numeric" and (name in consumed or _is_plain(dtypes[name])):
                by_dtype[dtypes[name] if _is_plain(dtypes[name]) else np.dtype(float)].append(
                    position
                )
            else:
                (self.text if kind == "nominal" and name in consumed else self.others).append(
                    position
                )
        self.numbers = {dtype: np.array(positions) for dtype, positions in by_dtype.items()}

    def read(self, records: Records) -> Table:
        cells = np.empty((len(self.kinds), len(records)), dtype=object)
        for number, record in enumerate(records):
            cells[:, number] = np.fromiter(self._values(number, record), object, len(cells))
        pieces: list[tuple[Block, Any]] = []
        slow = list(self.others)
        for dtype, positions in self.numbers.items():
            if (values := _as_dtype(cells[positions], dtype)) is not None:
                pieces.append((Dense(values), positions))
            else:
                slow += positions.tolist()
        text = self.text
        if not set(map(type, cells[text].flat)) <= _TEXT:
            text = [j for j in text if set(map(type, cells[j])) <= _TEXT]
            slow += sorted(set(self.text).difference(text))
        if text:
            pieces.append((Text(cast(Any, cells[text])), text))
        if slow:
            pieces.append((Loose([self._inferred(j, cells[j].tolist()) for j in slow]), slow))
        store = Store.placed(pieces, len(records))
        return Table(store, self.kinds, pd.RangeIndex(len(records)), Sampling(len(records)))

    def _values(self, number: int, record: Mapping[Any, Any]) -> list[Any]:
        try:
            return list(map(record.__getitem__, self.kinds))
        except KeyError:
            if lacking := [n for n in self.kinds if n not in record and n not in self.optional]:
                raise FstepsError(
                    f"Row {number + 1} lacks {listing(lacking)}. Give None for a missing value."
                ) from None
            return list(map(record.get, self.kinds))

    def _inferred(self, position: int, values: list[Any]) -> Column:
        name, kind = self.kinds.names.labels[position], self.kinds.array[position]
        if kind != "other" and not all(map(pd.api.types.is_scalar, values)):
            raise FstepsError(
                f"A dict is one row, but {name!r} holds several values. "
                "Pass a list of dicts, or pd.DataFrame(data)."
            )
        would_round = not values or {int, type(None)} <= set(map(type, values))
        series = pd.Series(values, dtype=object if would_round else None)
        column = series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array
        return conformed(name, column, kind, self.dtypes[name]) if name in self.dtypes else column


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _as_dtype(values: Array, dtype: np.dtype) -> Array | None:
    """The values in the training dtype, or else as floats. None if neither surely holds them."""
    if not set(map(type, values.flat)) <= _NUMBERS:
        return None
    floats = values.astype(float)
    if (np.abs(floats) >= 2**53).any():
        return None
    with np.errstate(all="ignore"):
        cast = floats.astype(dtype)
    return cast if np.array_equal(cast, floats, equal_nan=True) else floats
