"""Information gain and FCBF: what each column, cut to fit the classes, tells of them."""

import numpy as np

from fsteps.numerics.moments import nonzero
from fsteps.numerics.order import quantiles
from fsteps.runtime.arrays import Array, Floats, Ints
from fsteps.scoring.counting.codes import Codes
from fsteps.scoring.counting.counts import Counts, unit_weights
from fsteps.scoring.counting.information import (
    CHANCE,
    counts_of,
    default_bins,
    equal_count_codes,
    equal_count_outcome,
)
from fsteps.scoring.counting.mdl import mdl_codes
from fsteps.scoring.dataset import Dataset, Scores


def _classes(data: Dataset, bins: int, robust: bool) -> Ints:
    bins = min(bins, data.n_rows)
    if data.n_classes:
        return data.y
    if robust:
        return equal_count_outcome(data, bins)
    edges = quantiles(data.y[:, None], np.arange(1, bins) / bins, data.weights)
    return np.searchsorted(np.unique(edges), data.y)


def _cut(data: Dataset, y: Ints) -> Codes:
    if (
        data.given
    ):  # Cuts that fit the classes would follow the given columns, and not what is left.
        return equal_count_codes(data, default_bins(data.n_rows))
    free, *constant = unit_weights(y, None, data.sampling)
    units = np.full(data.n_columns, free)
    if constant:
        plain = counts_of(equal_count_codes(data, default_bins(data.n_rows)), data)
        units += plain.likeness * (constant[0] - free)
    return mdl_codes(data, y, units)


class Gains:
    """Each column's information on the outcome over its observed rows, times their share.

    By the chain rule, that is its information with "missing" as a level, less that of its gaps.

    Attributes:
        limit: Chance passes this in no column, 99 times in 100; 0 unless `robust`.
    """

    def __init__(self, data: Dataset, bins: int, robust: bool) -> None:
        self.data, self.y = data, _classes(data, bins, robust)
        self.coded = _cut(data, self.y)
        self.counts = counts_of(self.coded, data)
        self.outcome = self.counts.variable(self.y)
        if robust:
            self.gain, self.limit = self.counts.tested(self.outcome, CHANCE / data.n_columns)
        else:
            self.gain = self.counts.information(self.outcome, False)
            self.limit = np.zeros(data.n_columns)
        self.gappy = np.flatnonzero(self.coded.incomplete)
        if self.gappy.size:
            self.missing = self.coded.missing(self.gappy)
            self.gaps = self._counts_of(self.missing.view(np.uint8))
            self.gain[self.gappy] -= self.gaps.information(self.outcome, robust)
        self.gain[self.gain < 1e-13] = 0

    def _counts_of(self, codes: Array) -> Counts:
        n_levels = codes.max(axis=1).astype(int) + 1
        return counts_of(Codes(codes, n_levels, np.zeros(len(codes), bool)), self.data)

    def entropies(self) -> tuple[Floats, Floats]:
        """Each column's, and the outcome's, over the column's observed rows."""
        own, of_outcome = self.counts.entropies(), np.full(len(self.gain), self.outcome.entropy)
        if self.gappy.size:
            share = np.average(~self.missing, axis=1, weights=self.data.weights)
            classes = (self.y + 1).astype(np.min_scalar_type(self.y.max() + 1))
            seen, of_gaps = self._counts_of(classes * ~self.missing), self.gaps.entropies()
            own[self.gappy] = (own[self.gappy] - of_gaps) / share
            of_outcome[self.gappy] = (seen.entropies() - of_gaps) / share
        return own, of_outcome


def information_gain(gains: Gains, kind: str) -> Floats:
    if kind == "infogain":
        return gains.gain
    own, of_outcome = gains.entropies()
    return gains.gain / nonzero(own if kind == "gainratio" else (own + of_outcome) / 2)


def fcbf(data: Dataset, bins: int, robust: bool) -> Scores:
    """A column is redundant if a better one that is kept tells as much of it as it does of y."""
    gains = Gains(data, bins, robust)
    own, of_outcome = gains.entropies()
    relevance = 2 * gains.gain / nonzero(own + of_outcome)
    waiting = np.argsort(-relevance.round(12), kind="stable")[: np.count_nonzero(relevance)]
    kept = np.zeros(data.n_columns, dtype=bool)
    while waiting.size:
        best, waiting = waiting[0], waiting[1:]
        kept[best] = True
        # Columns are no more alike for lacking the same rows.
        gaps = gains.coded.missing(np.array([best]))[0] if data.incomplete[best] else None
        other = gains.counts.variable(gains.coded.codes[best], within=gaps)
        shared = gains.counts.information(other, robust, waiting)
        waiting = waiting[2 * shared / (own[waiting] + own[best]) < relevance[waiting] - 1e-12]
    decided = kept & (gains.gain > gains.limit)
    return Scores(relevance, {"redundant": ~kept}, eligible=kept, decided=decided)
