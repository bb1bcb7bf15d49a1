"""Minimum redundancy, maximum relevance, by three measures."""

from collections.abc import Callable

import numpy as np

from fsteps.numerics.correlation import Correlations
from fsteps.runtime.arrays import Bools, Floats
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.greedy import Round, Search

_ALL_BUT_ONE = 1 - 1e-12
_LIKELY_PICKS = 23


def _search(
    relevance: Floats, compare: Callable[[int, Floats], tuple[Floats, Bools]], criterion: np.ufunc
) -> Search:
    """`compare` gives every column's redundancy with a pick, and whether it is a copy of it."""
    total = np.zeros(len(relevance))
    copies = np.zeros(len(relevance), dtype=bool)
    scores, redundancy, n_picks = relevance, total, 0
    while True:
        keys = [1.0 - copies, scores] if copies.any() else []
        pick = yield Round(scores, {"relevance": relevance, "redundancy": redundancy}, keys)
        overlap, is_copy = compare(pick, scores)
        is_copy[pick] = False
        total, copies, n_picks = total + overlap, copies | is_copy, n_picks + 1
        redundancy = total / n_picks
        scores = criterion(relevance, redundancy)


def by_information(data: Dataset, bins: int) -> Search:
    from fsteps.scoring.information import Binned

    binned = Binned(data, bins)
    entropy = binned.entropies.alone

    def compare(pick: int, scores: Floats) -> tuple[Floats, Bools]:
        shared = binned.information(binned.column(pick))
        is_copy = shared > np.maximum(entropy, entropy[pick]) - 1e-12
        if (
            np.count_nonzero(is_copy) > 1 and not data.nominal[pick]
        ):  # Equal bins may hide unequal values.
            alike = np.flatnonzero(is_copy)
            correlations = Correlations(data.x[:, [pick, *alike]])
            is_copy[alike] = correlations.between(slice(1))[0, 1:] > _ALL_BUT_ONE
        return shared, is_copy

    return _search(binned.relevance, compare, np.subtract)


def _by_correlation(
    data: Dataset,
    relevance: Callable[[Floats], Floats],
    overlap: Callable[[Floats], Floats],
    criterion: np.ufunc,
) -> Search:
    """`relevance` is a function of the share of a column's variance that the outcome explains."""
    correlations = Correlations(data.x, workers=data.workers)
    if data.n_classes:
        outcome = (data.y[:, None] == np.arange(data.n_classes)) / np.sqrt(np.bincount(data.y))
    else:
        outcome = Correlations(data.y[:, None]).unit.T
    explained = np.minimum(((correlations.unit @ outcome) ** 2).sum(axis=1), _ALL_BUT_ONE)
    ready: dict[int, Floats] = {}
    waiting = np.ones(data.n_columns, dtype=bool)

    def compare(pick: int, scores: Floats) -> tuple[Floats, Bools]:
        if pick not in ready:
            # A pass over the data costs little more for many columns, so take the likely next picks too.
            waiting[pick] = False
            others = np.flatnonzero(waiting)
            batch = np.append(others[np.argsort(-scores[others])[:_LIKELY_PICKS]], pick)
            ready.clear()
            ready.update(zip(batch.tolist(), correlations.between(batch), strict=True))
        r, waiting[pick] = ready[pick], False
        return overlap(r), r > _ALL_BUT_ONE

    return _search(relevance(explained), compare, criterion)


def _gaussian_information(r_squared: Floats) -> Floats:
    return -0.5 * np.log1p(-np.minimum(r_squared, _ALL_BUT_ONE))


def by_gaussian_information(data: Dataset) -> Search:
    return _by_correlation(
        data, _gaussian_information, lambda r: _gaussian_information(r**2), np.subtract
    )


def by_f_quotient(data: Dataset) -> Search:
    groups = max(data.n_classes, 2)
    degrees = max(data.n_rows - groups, 1) / (groups - 1)
    return _by_correlation(
        data, lambda share: degrees * share / (1 - share), lambda r: np.maximum(r, 0.001), np.divide
    )
