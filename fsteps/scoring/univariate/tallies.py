"""Sparse columns by class, without a pass over their zeros."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from fsteps.numerics.sparse import Pack
from fsteps.runtime.arrays import Array, Floats, Ints
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.univariate.null_models import NullModel
from fsteps.scoring.univariate.saddlepoint import (
    WORTH_CHECKING,
    Doubt,
    corrected,
    counts_rest_on_few_rows,
)


@dataclass(frozen=True, eq=False)
class Tally:
    """A row for each column: its stored values, and then one for each class's other rows.

    Attributes:
        y: The class of each value.
        counts: How many rows each stands for; 0 if it is missing, or only fills its row up.
        totals: The rows in each class.
    """

    values: Floats
    y: Ints
    counts: Floats
    totals: Floats
    _tables: dict[tuple[int, bool], tuple[Floats, Floats] | None] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Dataset, pack: Pack, totals: Floats) -> "Tally":
        (x, zeros), rows = data.packed(pack), pack.rows().T
        shape, y = (len(rows), len(totals)), data.y[rows]
        others = totals - _by_class(y, rows >= 0, len(totals))
        values = np.hstack([x.T, np.broadcast_to(zeros[:, None], shape)])
        counts = np.hstack([(rows >= 0) & ~np.isnan(x.T), others])
        y = np.hstack([y, np.broadcast_to(np.arange(len(totals)), shape)])
        return cls(np.where(counts > 0, values, np.nan), y, counts, totals)

    def class_moments(self) -> tuple[Floats, Floats, Floats]:
        x, n_classes = np.nan_to_num(self.values), len(self.totals)
        sizes = _by_class(self.y, self.counts, n_classes)
        means = _by_class(self.y, self.counts * x, n_classes) / np.maximum(sizes, 1)
        x -= np.take_along_axis(means, self.y, axis=1)
        return sizes, means, np.vecdot(x * self.counts, x)

    def checked(self, log_p: Floats, by_rank: bool, against_rest: int | None = None) -> Floats:
        """As `ScoreTest.checked`, for all the classes or for one against the rest."""
        small = np.flatnonzero(log_p < WORTH_CHECKING).tolist()
        return corrected(log_p, self._doubts(small, by_rank, against_rest))

    def _doubts(
        self, columns: list[int], by_rank: bool, against_rest: int | None
    ) -> Iterator[Doubt]:
        for j in columns:
            if (j, by_rank) not in self._tables:
                self._tables[j, by_rank] = self._table(j, by_rank)
            if (table := self._tables[j, by_rank]) is None:
                continue
            (terms, seen), totals = table, self.totals
            if against_rest is not None:
                is_own = np.arange(len(totals)) == against_rest
                sides = np.column_stack([~is_own, is_own])
                seen, totals = seen @ sides, totals @ sides
            parts, chances = np.outer(terms, terms @ seen / totals), seen.sum(axis=0) / seen.sum()
            yield Doubt(j, len(totals) - 1, parts, seen, chances[None])

    def _table(self, j: int, by_rank: bool) -> tuple[Floats, Floats] | None:
        """For a column that rests on a few rows: its centred values, and their counts by class."""
        known, width = self.counts[j] > 0, len(self.totals)
        values, kinds = np.unique(self.values[j, known], return_inverse=True)
        cells = kinds * width + self.y[j, known]
        seen = np.bincount(cells, self.counts[j, known], len(values) * width).reshape(-1, width)
        counts = seen.sum(axis=1)
        values = counts.cumsum() - counts / 2 if by_rank else values
        terms = values - values @ counts / counts.sum()
        return (terms, seen) if counts_rest_on_few_rows(terms, counts, self.totals.sum()) else None


def _by_class(y: Ints, values: Array, n_classes: int) -> Floats:
    cells = y + n_classes * np.arange(len(y))[:, None]
    return np.bincount(cells.ravel(), values.ravel(), len(y) * n_classes).reshape(-1, n_classes)


def by_tally(
    data: Dataset,
    null: NullModel,
    of_block: Callable[[slice | Ints], Array],
    of_tally: Callable[[Ints, Tally], Array],
) -> Array:
    """Each column's results: from a tally if it is sparse, and classes are all that tells rows apart."""
    if null.is_adjusted or not null.has_plain_rows or not data.n_classes:
        return np.concatenate(data.each_block(of_block), axis=-1)
    totals = np.bincount(data.y).astype(float)
    return data.by_storage(
        of_block, lambda pack: of_tally(pack.places, Tally.of(data, pack, totals))
    )
