"""Scores from mutual information between binned columns."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from fsteps.numerics.moments import nonzero
from fsteps.runtime.arrays import Floats, Ints
from fsteps.scoring.counts import (
    Codes,
    Entropies,
    class_tables,
    equal_width_codes,
    equal_width_outcome,
    n_log_n,
)
from fsteps.scoring.dataset import Dataset, Scores
from fsteps.scoring.greedy import Round, Search
from fsteps.scoring.mdl import mdl_codes

GainType = Literal["infogain", "gainratio", "symuncert"]


class Binned:
    """Columns and outcome in equal-width bins, and each column's information on the outcome."""

    def __init__(self, data: Dataset, bins: int) -> None:
        bins = min(bins, max(2, data.n_rows // 3))
        self.y = data.y if data.n_classes else equal_width_outcome(data.y, bins)
        self.entropies = Entropies(equal_width_codes(data, bins), data.workers)
        self.relevance = self.information(self.y)

    def column(self, index: int) -> Ints:
        return np.asarray(self.entropies.codes[index], dtype=int)

    def information(self, other: Ints) -> Floats:
        joint, own = self.entropies.jointly_with(other)
        return np.maximum(self.entropies.alone + own - joint, 0)

    def information_given(self, index: int) -> Floats:
        """I(x; y | the column at `index`), for every column x."""
        given = self.column(index)
        both = given + self.y * self.entropies.n_levels[index]
        return np.maximum(self.information(both) - self.information(given), 0)


def _conditional_search(
    data: Dataset, bins: int, combine: Callable[[Floats, Floats, float, int], Floats]
) -> Search:
    binned = Binned(data, bins)
    scores, n_picks = binned.relevance, 0
    while True:
        pick = yield Round(scores, {"relevance": binned.relevance})
        scores = combine(scores, binned.information_given(pick), binned.relevance[pick], n_picks)
        n_picks += 1


def jmi(data: Dataset, bins: int) -> Search:
    """The sum over picks s of I(x, s; y), which is I(x; y | s) + I(s; y)."""
    return _conditional_search(
        data, bins, lambda scores, given, own, n: given + own + (scores if n else 0)
    )


def cmim(data: Dataset, bins: int) -> Search:
    """The least of I(x; y) and, over picks s, I(x; y | s)."""
    return _conditional_search(data, bins, lambda scores, given, own, n: np.minimum(scores, given))


def _outcome_classes(data: Dataset, bins: int) -> Ints:
    if data.n_classes:
        return data.y
    edges = np.unique(
        np.quantile(data.y, np.arange(1, min(bins, data.n_rows)) / min(bins, data.n_rows))
    )
    return np.searchsorted(edges, data.y)


def _gain(coded: Codes, y: Ints, kind: GainType) -> Floats:
    tables, starts = class_tables(coded, y)
    by_class = np.add.reduceat(tables, starts)
    n = by_class.sum(axis=1)
    of_column = (n_log_n(n) - np.add.reduceat(n_log_n(tables.sum(axis=1)), starts)) / n
    of_outcome = (n_log_n(n) - n_log_n(by_class).sum(axis=1)) / n
    joint = (n_log_n(n) - np.add.reduceat(n_log_n(tables).sum(axis=1), starts)) / n
    gain = of_column + of_outcome - joint
    gain[gain < 1e-13] = 0
    divisors = {
        "infogain": np.ones(1),
        "gainratio": of_column,
        "symuncert": (of_column + of_outcome) / 2,
    }
    return np.asarray(gain / nonzero(divisors[kind]))


def information_gain(data: Dataset, kind: GainType, bins: int) -> Floats:
    y = _outcome_classes(data, bins)
    return _gain(mdl_codes(data, y), y, kind)


def fcbf(data: Dataset, bins: int) -> Scores:
    """A column is redundant if a better one that is kept tells as much of it as it does of y."""
    y = _outcome_classes(data, bins)
    coded = mdl_codes(data, y)
    relevance = _gain(coded, y, "symuncert")
    waiting = np.argsort(-relevance.round(12), kind="stable")[: np.count_nonzero(relevance)]
    entropies = Entropies(Codes(coded.codes[waiting], coded.n_levels[waiting]), data.workers)
    kept, undecided = np.zeros(data.n_columns, dtype=bool), np.ones(len(waiting), dtype=bool)
    while undecided.any():
        best = int(undecided.argmax())
        kept[waiting[best]], undecided[best] = True, False
        apart = entropies.alone + entropies.alone[best]
        shared = 2 * (apart - entropies.jointly_with(entropies.codes[best].astype(int))[0]) / apart
        undecided &= shared < relevance[waiting] - 1e-12
    return Scores(relevance, {"redundant": ~kept}, eligible=kept, decided=kept)
