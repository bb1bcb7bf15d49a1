"""Minimum redundancy, maximum relevance, by three measures."""

from collections.abc import Callable, Iterator

import numpy as np

from fsteps.numerics.correlation import Correlations, Unread
from fsteps.runtime.arrays import Bools, Floats, Ints, column_spans
from fsteps.scoring.counting.criteria import COPY, DIFFERENCE, PICKED, QUOTIENT, Field
from fsteps.scoring.counting.information import Binned
from fsteps.scoring.counting.searches import field_of, search
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.greedy import TIE, Move

_ALL_BUT_ONE = 1 - 1e-12
_LIKELY_PICKS = 23


def by_information(data: Dataset, bins: int | None, robust: bool, size: int) -> Iterator[Move]:
    binned = Binned(data, bins, robust)
    counts, raw = binned.counts, data.unbinned or data

    def compare(pick: int, field: Field) -> tuple[Floats, Ints]:
        other = counts.variable(counts.codes[pick])
        shared, chance = counts.with_chance(other, robust)
        shared[pick] = 0
        (alike,) = ((shared > other.entropy - TIE) & (field.tiers > COPY)).nonzero()
        if alike.size and not raw.nominal[pick]:  # Equal bins may hide unequal values.
            alike = alike[_are_collinear(raw, pick, alike)]
        if alike.size:
            alike = alike[counts.entropies(alike) < other.entropy + TIE]
        return shared - chance, alike

    field = field_of(DIFFERENCE, binned.relevance, binned.relevant)
    return search(field, compare, size, binned.table(with_outcome=False))


def _are_collinear(data: Dataset, column: int, others: Ints) -> Bools:
    blocks = (
        data.block([column, *others[span]]) for span in column_spans(data.n_rows, len(others))
    )
    return np.concatenate([Correlations(x).between(slice(1))[0, 1:] for x in blocks]) > _ALL_BUT_ONE


def _by_correlation(
    data: Dataset,
    relevance: Callable[[Floats], Floats],
    overlap: Callable[[Floats], Floats],
    rule: int,
) -> Iterator[Move]:
    """`relevance` is a function of the share of a column's variance that the outcome explains."""
    weights = data.weights
    data.check_size()
    columns = Unread((data.n_rows, data.n_columns), data.view)
    correlations = Correlations(columns, workers=data.workers, weights=weights)
    if data.n_classes:
        members = np.arange(data.n_classes)[:, None] == data.y
        shares = members / np.bincount(data.y, weights)[:, None]
        outcome = np.sqrt(shares if weights is None else shares * weights).T
    else:
        outcome = Correlations(data.y[:, None], weights=weights).unit.T
    explained = np.minimum(((correlations.unit @ outcome) ** 2).sum(axis=1), _ALL_BUT_ONE)
    ready: dict[int, Floats] = {}

    def compare(pick: int, field: Field) -> tuple[Floats, Ints]:
        waiting = field.tiers != PICKED
        waiting[pick] = False
        if pick not in ready:
            # A pass over the data costs little more for many columns, so take the likely next picks too.
            others = np.flatnonzero(waiting)
            batch = np.append(others[np.argsort(-field.scores[others])[:_LIKELY_PICKS]], pick)
            ready.clear()
            ready.update(zip(batch.tolist(), correlations.between(batch), strict=True))
        r = ready[pick]
        return overlap(r), ((r > _ALL_BUT_ONE) & waiting).nonzero()[0]

    return search(field_of(rule, relevance(explained)), compare)


def _gaussian_information(r_squared: Floats) -> Floats:
    return -0.5 * np.log1p(-np.minimum(r_squared, _ALL_BUT_ONE))


def by_gaussian_information(data: Dataset) -> Iterator[Move]:
    return _by_correlation(
        data, _gaussian_information, lambda r: _gaussian_information(r**2), DIFFERENCE
    )


def by_f_quotient(data: Dataset) -> Iterator[Move]:
    groups = max(data.n_classes, 2)
    degrees = max(data.sampling.effective_size - groups, 1) / (groups - 1)
    return _by_correlation(
        data, lambda share: degrees * share / (1 - share), lambda r: np.maximum(r, 0.001), QUOTIENT
    )
