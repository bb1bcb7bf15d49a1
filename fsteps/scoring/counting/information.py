"""Greedy searches by the mutual information between binned columns."""

import numpy as np

from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.scoring.counting.codes import Codes, encode, equal_count, equal_width
from fsteps.scoring.counting.counts import Counts, Variable
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.greedy import Round, Search

CHANCE = 0.01
"""A column with a larger p-value than this is within chance."""

_PUBLISHED_BINS = 10
_EAGER_CYCLES, _BATCH_CELLS = 50_000, 2**17


def default_bins(n_rows: int) -> int:
    """An odd number, so that no border falls on the median."""
    return 3 if n_rows < 100 else 5 if n_rows < 1000 else 7


def counts_of(coded: Codes, data: Dataset) -> Counts:
    strata = data.given.strata if data.given else None
    return Counts(coded, data.sampling, strata, data.workers)


def equal_count_codes(data: Dataset, bins: int) -> Codes:
    return encode(data, lambda columns, _: equal_count(columns, bins, data.weights), bins + 1)


def equal_count_outcome(data: Dataset, bins: int) -> Ints:
    return np.asarray(equal_count(np.array([data.y], float), bins, data.weights)[0][0], dtype=int)


class Binned:
    """Columns and outcome in bins, and each column's information on the outcome.

    Attributes:
        relevant: Whether that is beyond chance; true of all columns unless `robust`.
        is_lazy: Whether a search that can is to count only the columns that could win.
    """

    def __init__(self, data: Dataset, bins: int | None, robust: bool, lazy: bool = False) -> None:
        bins = bins or (default_bins(data.n_rows) if robust else _PUBLISHED_BINS)
        bins = min(bins, max(2, data.n_rows // 3))
        if robust:
            coded = equal_count_codes(data, bins)
            self.y = data.y if data.n_classes else equal_count_outcome(data, bins)
        else:
            coded = encode(data, lambda columns, _: equal_width(columns, bins), bins)
            self.y = data.y if data.n_classes else equal_width(data.y[None], bins)[0][0].astype(int)
        self.robust, self.counts = robust, counts_of(coded, data)
        outcome = self.counts.variable(self.y)
        self.is_lazy = lazy and self.counts.cycles(outcome) > _EAGER_CYCLES
        if robust:
            self.relevance, limit = self.counts.tested(outcome, CHANCE, once=self.is_lazy)
            self.relevant = self.relevance > limit
        else:
            self.relevance, self.relevant = self.information(outcome), np.ones(data.n_columns, bool)

    def outcome_given(self, column: int) -> Variable:
        return self.counts.variable(self.y, within=self.counts.codes[column])

    def information(self, other: Variable, columns: Ints | None = None) -> Floats:
        return self.counts.information(other, self.robust, columns)


def jmi(data: Dataset, bins: int | None, robust: bool) -> Search:
    """The sum over picks s of I(x, s; y), which is I(x; y | s) + I(s; y)."""
    binned = Binned(data, bins, robust)
    extras, scores = {"relevance": binned.relevance}, binned.relevance
    total = np.zeros(len(scores))
    while True:
        pick = yield Round(scores, extras)
        scores = total = total + binned.information(binned.outcome_given(pick))
        scores += binned.relevance[pick]


def cmim(data: Dataset, bins: int | None, robust: bool) -> Search:
    """The least of I(x; y) and, over picks s, I(x; y | s); but not below 0."""
    binned = Binned(data, bins, robust, lazy=True)
    minima, relevance = _Minima(binned), binned.relevance
    while True:
        scores = minima.bounds.copy()
        keys = [scores, relevance] if robust else []
        pick = yield Round(scores, {"relevance": relevance}, keys, at_most=minima.are_stale())
        minima.add(pick)


class _Minima:
    """CMIM's scores, which only fall, so that a large table needs only its best ones kept true.

    Attributes:
        bounds: Each column's least information so far, given the first `seen` of the picks.
        floor: Every bound from here up is the true score.
    """

    def __init__(self, binned: Binned) -> None:
        self.binned, self.bounds = binned, np.maximum(binned.relevance, 0)
        self.seen, self.waiting = np.zeros(len(self.bounds), int), np.ones(len(self.bounds), bool)
        self.givens: list[Variable] = []
        self.floor = np.inf

    def are_stale(self) -> Bools | None:
        if not self.givens:
            return None
        return np.asarray((self.seen < len(self.givens)) & (self.bounds > 0))

    def add(self, pick: int) -> None:
        self.waiting[pick], given = False, self.binned.outcome_given(pick)
        if not self.binned.is_lazy:
            self.bounds = np.minimum(self.bounds, np.maximum(self.binned.information(given), 0))
            return
        self.givens.append(given)
        batch = _BATCH_CELLS // len(self.binned.y) + 16
        while not self._settle() and self.floor > 0:
            left = self.bounds[self.waiting]
            self.floor = np.partition(left, -batch)[-batch] if batch < len(left) else 0
            batch *= 4

    def _settle(self) -> bool:
        """Update each column until it is true or falls below the floor. Returns whether any is left."""
        # The margin takes in whatever could tie with the best. A score of 0 can fall no further.
        least = max(self.floor - 1e-9, 1e-300)
        columns = np.flatnonzero(self.waiting & (self.bounds >= least))
        while (columns := columns[self.seen[columns] < len(self.givens)]).size:
            turn = self.seen[columns].min()
            due = columns[self.seen[columns] == turn]
            found = self.binned.information(self.givens[turn], due)
            self.bounds[due], self.seen[due] = found.clip(0, self.bounds[due]), turn + 1
            columns = columns[self.bounds[columns] >= least]
        return bool(self.bounds.max(where=self.waiting, initial=-1) >= self.floor)
