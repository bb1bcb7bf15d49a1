"""A Dask frame's partitions, read again and again for different columns."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fsteps.cluster import tasks
from fsteps.core.columns import Name, in_name_order
from fsteps.runtime.arrays import Ints
from fsteps.runtime.errors import FstepsError
from fsteps.runtime.workers import Workers

Stamp = tuple[int, int]
"""A partition's number of rows, and a checksum of their order."""

Reader = Callable[[Sequence[Name], Callable[[pd.DataFrame], Any]], list[Any]]
"""From raw columns and a function of a frame that has them, a delayed result for each partition."""


@dataclass(frozen=True, eq=False)
class Partitions:
    """Each read takes the `anchors` too, to make sure that the rows come in the same order."""

    frame: Any
    anchors: list[Name]
    stamps: list[Stamp]

    @classmethod
    def of(cls, frame: Any, anchors: list[Name], workers: Workers) -> "Partitions":
        if _is_shuffled(frame):
            frame = frame.persist()
        parts = _delayed(frame, anchors)
        stamps = tasks.run(
            lambda _, part: _stamp(part, anchors), range(len(parts)), parts.__getitem__, workers
        )
        return cls(frame, anchors, list(stamps))

    @property
    def n_rows(self) -> int:
        return sum(length for length, _ in self.stamps)

    def reader(
        self, rows: Ints | None = None, share: Callable[[Any], Any] = tasks.shared
    ) -> Reader:
        """Reads all rows, or those at rising positions in the whole frame."""
        anchors, stamps = self.anchors, self.stamps
        starts = np.cumsum([0, *(length for length, _ in stamps)])

        def take(number: int, part: pd.DataFrame) -> pd.DataFrame:
            if _stamp(part, anchors) != stamps[number]:
                raise _unsteady()
            if rows is None:
                return part
            first, last = np.searchsorted(rows, starts[number : number + 2])
            return part.take(rows[first:last] - starts[number])

        sent = share(take)

        def read(names: Sequence[Name], function: Callable[[pd.DataFrame], Any]) -> list[Any]:
            parts = _delayed(self.frame, list(dict.fromkeys([*names, *anchors])))
            if len(parts) != len(stamps):
                raise _unsteady()
            apply = tasks.task(_apply, function)
            return [apply(sent, number, part) for number, part in enumerate(parts)]

        return read


def _is_shuffled(frame: Any) -> bool:
    """A shuffle, as in a merge or set_index, gives its rows in another order every time."""
    kinds = {type(node).__name__ for node in frame.optimize(fuse=False).expr.walk()}
    return any(kind.endswith(("Shuffle", "P2P")) for kind in kinds)


def _delayed(frame: Any, names: list[Name]) -> list[Any]:
    # Simplifying passes the choice of columns to the reader. Optimising would also merge partitions.
    return list(frame[names].simplify().to_delayed(optimize_graph=False))


def _apply(function: Callable[..., Any], take: Callable[..., Any], number: int, part: Any) -> Any:
    return function(take(number, part))


def _stamp(part: pd.DataFrame, anchors: list[Name]) -> Stamp:
    boxed = [name for name in anchors if part[name].dtype == object]  # They may be unhashable.
    hashes = pd.util.hash_pandas_object(part[anchors].astype(dict.fromkeys(boxed, str)))
    return len(part), zlib.crc32(hashes.to_numpy().tobytes())


def _unsteady() -> FstepsError:
    return FstepsError(
        "The Dask frame's rows, or their order, differ each time that it is computed, as when it "
        "is drawn at random or its files change. Call its persist() first, or write it to Parquet."
    )


def joined(pieces: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Partitions as one frame, whose rows are numbered. An empty one has no say in the dtypes."""
    pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
    dtypes = {
        name: _all_categories([piece[name].astype("category").dtype for piece in pieces])
        for name, dtype in pieces[0].dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype)
    }
    return pd.concat([_recoded(piece, dtypes) for piece in pieces], ignore_index=True)


def _recoded(piece: pd.DataFrame, dtypes: dict[Name, pd.CategoricalDtype]) -> pd.DataFrame:
    piece = piece.copy(deep=False)
    for name, dtype in dtypes.items():
        # astype would keep the old order of the same categories.
        piece[name] = (
            piece[name].astype("category").cat.set_categories(dtype.categories, dtype.ordered)
        )
    return piece


def _all_categories(dtypes: list[pd.CategoricalDtype]) -> pd.CategoricalDtype:
    """In the order that the partitions agree on, if one has them all; or else sorted."""
    widest = max(dtypes, key=lambda dtype: len(dtype.categories))
    places = (widest.categories.get_indexer(dtype.categories) for dtype in dtypes)
    if all((np.diff(each, prepend=-1) > 0).all() for each in places):
        return widest
    found = set().union(*(dtype.categories.tolist() for dtype in dtypes))
    return pd.CategoricalDtype(in_name_order(found), widest.ordered)
