"""A second opinion on small p-values that rest on a few rows, where the normal tail is far too thin.

A count seen in three rows, all of a class that has a tenth of the rows, has p = 0.001. The F test
says 0.0000002, and among 20,000 such columns dozens would be discoveries.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from fsteps.numerics.moments import nonzero, standardized
from fsteps.runtime.arrays import Bools, Floats
from fsteps.scoring.univariate.significance import log_chi_squared_tail

WORTH_CHECKING = np.log(0.01)
_BEYOND_DOUBT, _TOLERATED = np.log(1e-8), np.log(2)
_FEW_ROWS, _HEAVY_KURTOSIS = 30, 10
_BATCH_CELLS = 2**15


class Doubt(NamedTuple):
    """A column's statistic, as a sum of `values`: a row for each kind of row, and a column for each outcome.

    `seen` counts how often each came about, and `chances` is how likely it was; one row will do for all.
    """

    column: int
    df: float
    values: Floats
    seen: Floats
    chances: Floats


def rests_on_few_rows(x: Floats) -> Bools:
    """Whether each column is skewed with a third of it one value, heavy-tailed, or nearly empty."""
    observed = len(x) - np.isnan(x).sum(axis=0)
    z = standardized(x)
    z[np.isnan(z)] = 0
    squares = z * z
    few = (observed < min(_FEW_ROWS, len(x) / 2)) | (
        np.vecdot(squares.T, squares.T) > _HEAVY_KURTOSIS * observed
    )
    for j in np.flatnonzero(~few & (np.abs(np.vecdot(squares.T, z.T)) > observed)):
        ordered, third = np.sort(x[:, j]), max(observed[j] // 3, 1)
        few[j] = (ordered[third:] == ordered[:-third]).any()
    return np.asarray(few)


def counts_rest_on_few_rows(centred: Floats, counts: Floats, n_rows: float) -> bool:
    """The same for one column, from its distinct values less their mean, and how often each occurs."""
    observed = counts.sum()
    z = centred / np.sqrt(counts @ centred**2 / (observed - 1))
    squares = z * z
    return bool(
        observed < min(_FEW_ROWS, n_rows / 2)
        or counts @ (squares * squares) > _HEAVY_KURTOSIS * observed
        or (abs(counts @ (squares * z)) > observed and counts.max() > max(observed // 3, 1))
    )


def corrected(log_p: Floats, doubts: Iterable[Doubt], is_f_of_numbers: bool = False) -> Floats:
    """In place: a log p stands, unless the saddlepoint shows it to be less than half of the true one."""
    for batch in _batches(doubts):
        columns, df = [each.column for each in batch], np.array([each.df for each in batch], float)
        # By outcome, column and kind: the sums over the few outcomes are then several times as fast.
        shape = batch[0].values.shape[1], len(batch), max(len(each.values) for each in batch)
        values, seen, chances = np.zeros(shape), np.zeros(shape), np.ones(shape)
        for place, each in enumerate(batch):
            at = slice(None), place, slice(len(each.values))
            values[at], seen[at], chances[at] = each.values.T, each.seen.T, each.chances.T
        values -= (values * chances).sum(axis=0)
        counts = seen.sum(axis=0)
        values /= nonzero(np.sqrt(np.vecdot(counts, (values**2 * chances).sum(axis=0))))[:, None]
        z = np.vecdot(seen, values).sum(axis=0)
        is_open, tilted = np.ones(len(z), dtype=bool), z.copy()
        far = z > 1
        is_open[far] = ~_is_beyond_doubt(z[far], values.max(axis=(0, 2))[far], df[far])
        far &= is_open
        tilted[far] = _normal_equivalents(z[far], values[:, far], chances[:, far], counts[far])
        own, exact = log_p[columns], log_chi_squared_tail(tilted**2, df)
        # For a normal outcome F is exact whatever the column, so only a heavier tail counts against it.
        usual = log_chi_squared_tail(z**2, df) if is_f_of_numbers else own
        is_open &= exact > np.maximum(usual + _TOLERATED, _BEYOND_DOUBT)
        log_p[columns] = np.where(is_open, np.maximum(exact, own), own)
    return log_p


def _batches(doubts: Iterable[Doubt]) -> Iterator[list[Doubt]]:
    """Of tables of like size, since each is padded to the largest."""
    waiting: dict[int, list[Doubt]] = {}
    for doubt in doubts:
        bits = doubt.values.size.bit_length()
        waiting.setdefault(bits, []).append(doubt)
        if len(waiting[bits]) << bits >= _BATCH_CELLS:
            yield waiting.pop(bits)
    yield from waiting.values()


def _is_beyond_doubt(z: Floats, largest: Floats, df: Floats) -> Bools:
    """By Bennett's bound on the tail of a sum, which spares strong columns the search."""
    reach = largest * z
    rate = ((1 + reach) * np.log1p(reach) - reach) / largest**2
    least = np.maximum(-special.ndtri_exp(-rate), 0)
    return np.asarray(special.chdtrc(df, least**2) < np.exp(_BEYOND_DOUBT))


def _normal_equivalents(z: Floats, values: Floats, chances: Floats, counts: Floats) -> Floats:
    """The normal deviates with the tails that sums of independent draws have at `z` (Barndorff-Nielsen)."""
    values = np.where(chances > 0, values, values.min(axis=(0, 2), keepdims=True))
    tops = values.max(axis=0)
    values -= tops
    room = np.vecdot(counts, tops) - z
    tilts, (rates, variances) = np.minimum(z, 1 / tops.max(axis=1)), np.empty((2, len(z)))
    left, low, high = np.arange(len(z)), np.zeros(len(z)), np.full(len(z), np.inf)
    for _ in range(40):
        tilt = tilts[left]
        odds = chances * np.exp(tilt[:, None] * values)
        totals, pulls = odds.sum(axis=0), odds * values
        means = pulls.sum(axis=0) / totals
        variance = np.vecdot(counts, (pulls * values).sum(axis=0) / totals - means**2)
        variances[left] = variance = np.maximum(variance, 1e-12)
        rates[left] = -tilt * room - np.vecdot(counts, np.log(totals))
        gap = -room - np.vecdot(counts, means)
        low, high = np.where(gap > 0, tilt, low), np.where(gap > 0, high, tilt)
        newton = np.minimum(tilt + gap / variance, 4 * tilt)
        tilt = np.where((low < newton) & (newton < high), newton, (low + high) / 2)
        if not (goes_on := np.abs(gap) >= 1e-7).all():
            left, tilt, low, high, room, counts = (
                each[goes_on] for each in (left, tilt, low, high, room, counts)
            )
            values, chances = values[:, goes_on], chances[:, goes_on]
        if not left.size:
            break
        tilts[left] = tilt
    root = np.sqrt(2 * rates)
    # At the greatest possible sum the formula fails, and Chernoff's bound is exact.
    bound = np.maximum(-special.ndtri_exp(-rates), 0)
    return np.asarray(np.maximum(root + np.log(tilts * np.sqrt(variances) / root) / root, bound))
