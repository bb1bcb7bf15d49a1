"""Greedy searches by the mutual information between binned columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fsteps.numerics import blocks
from fsteps.runtime.arrays import Floats, Ints
from fsteps.scoring.counting.bins import equal_count, equal_width
from fsteps.scoring.counting.codes import Codes, encode
from fsteps.scoring.counting.counts import Counts, Variable
from fsteps.scoring.counting.criteria import LEAST, LEAST_THEN_RELEVANCE, SUM, Field, Table
from fsteps.scoring.counting.lazy import lazy_search
from fsteps.scoring.counting.searches import NO_COPIES, field_of, search
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.greedy import Move

AnyDataset = TypeVar("AnyDataset", bound=Dataset)

CHANCE = 0.01
"""A column with a larger p-value than this is within chance."""

_PUBLISHED_BINS = 10
_EAGER_CYCLES = 25_000


def default_bins(n_rows: int) -> int:
    """An odd number, so that no border falls on the median."""
    return 3 if n_rows < 100 else 5 if n_rows < 1000 else 7


def counts_of(coded: Codes, data: Dataset) -> Counts:
    strata = data.given.strata if data.given else None
    return Counts(coded, data.sampling, strata, data.workers)


def equal_count_codes(data: Dataset, bins: int) -> Codes:
    weights, gappy = data.weights, data.incomplete
    return encode(data, lambda x, at: equal_count(x, bins, weights, not gappy[at].any()), bins + 1)


def equal_count_outcome(data: Dataset, bins: int) -> Ints:
    return np.asarray(equal_count(np.array([data.y], float), bins, data.weights)[0][0], dtype=int)


def _bins_for(n_rows: int, bins: int | None, robust: bool) -> int:
    return min(bins or (default_bins(n_rows) if robust else _PUBLISHED_BINS), max(2, n_rows // 3))


def in_bins(data: AnyDataset, bins: int | None, n_rows: int) -> AnyDataset:
    """With its columns cut once for all subsets of `n_rows`. The cuts owe nothing to the outcome."""
    coded = equal_count_codes(data, _bins_for(n_rows, bins, robust=True))
    n_levels, gappy = coded.n_levels - coded.incomplete, np.flatnonzero(coded.incomplete)
    values = coded.codes.astype(blocks.code_type(int(coded.n_levels.max())))
    values[gappy] = np.where(coded.missing(gappy), -1, values[gappy])
    store = blocks.Store.of(blocks.Codes(values), data.n_rows).surveyed(data.workers)
    return replace(data, store=store, n_levels=n_levels, unbinned=data)


class Binned:
    """Columns and outcome in bins, and each column's information on the outcome.

    Attributes:
        relevant: Whether that is beyond chance; true of all columns unless `robust`.
    """

    def __init__(self, data: Dataset, bins: int | None, robust: bool) -> None:
        bins = _bins_for(data.n_rows, bins, robust)
        if robust:
            coded = equal_count_codes(data, bins)
            self.y = data.y if data.n_classes else equal_count_outcome(data, bins)
        else:
            coded = encode(data, lambda columns, _: equal_width(columns, bins), bins)
            self.y = data.y if data.n_classes else equal_width(data.y[None], bins)[0][0].astype(int)
        self.robust, self.counts = robust, counts_of(coded, data)
        self.outcome = outcome = self.counts.variable(self.y)
        if robust:
            self.relevance, limit = self.counts.tested(outcome, CHANCE)
            self.relevant = self.relevance > limit
        else:
            self.relevance, self.relevant = (
                self.counts.information(outcome, False),
                np.ones(data.n_columns, bool),
            )

    def outcome_given(self, column: int) -> Variable:
        return self.counts.variable(self.y, within=self.counts.codes[column])

    def table(self, with_outcome: bool) -> Table | None:
        """For the compiled loop, if it can count by itself."""
        counts, n_classes = self.counts, int(self.y.max()) + 1 if with_outcome else 0
        if not counts.is_small(self.outcome):
            return None
        return Table(
            counts.codes,
            counts.tiles,
            self.y,
            n_classes,
            counts.n_log_n,
            self.outcome.asked(self.robust),
        )

    def given_picks(self, rule: int, size: int) -> Iterator[Move]:
        """A search by the information on the outcome, given each pick."""

        def compare(pick: int, _: Field) -> tuple[Floats, Ints]:
            return self.counts.information(self.outcome_given(pick), self.robust), NO_COPIES

        return search(field_of(rule, self.relevance), compare, size, self.table(with_outcome=True))


def jmi(data: Dataset, bins: int | None, robust: bool, size: int) -> Iterator[Move]:
    """The sum over picks s of I(x, s; y), which is I(x; y | s) + I(s; y)."""
    return Binned(data, bins, robust).given_picks(SUM, size)


def cmim(data: Dataset, bins: int | None, robust: bool, size: int) -> Iterator[Move]:
    """The least of I(x; y) and, over picks s, I(x; y | s); but not below 0."""
    binned, rule = Binned(data, bins, robust), LEAST_THEN_RELEVANCE if robust else LEAST
    if binned.counts.cycles(binned.outcome) <= _EAGER_CYCLES:
        return binned.given_picks(rule, size)
    field = field_of(rule, binned.relevance)
    return lazy_search(
        field, binned.counts, binned.y, binned.outcome, binned.outcome_given, robust, size
    )
