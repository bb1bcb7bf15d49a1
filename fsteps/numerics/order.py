"""Statistics of the order of each column's values. All pass over missing ones."""

import numpy as np
from numpy.typing import ArrayLike

from fsteps.numerics.moments import varies
from fsteps.runtime.arrays import Floats, Ints, Weights


def quantiles(x: Floats, probabilities: ArrayLike, weights: Weights = None) -> Floats:
    """A row per probability, interpolated linearly as in R and NumPy.

    With weights, a column's n values are first replaced by those at the middles of n equal shares
    of its weight. The probabilities 0 and 1 still give the extremes.
    """
    probabilities = np.asarray(probabilities)
    counts = len(x) - np.isnan(x).sum(axis=0)
    # NaN sorts last. One sort beats np.nanquantile many times over.
    ordered = np.sort(x, axis=0) if weights is None else _evenly_weighted(x, weights, counts)
    place = np.multiply.outer(probabilities, np.maximum(counts - 1, 0))
    below, above = (_at(ordered, rounded(place)) for rounded in (np.floor, np.ceil))
    result: Floats = below + (above - below) * (place % 1)
    if weights is not None:
        result[probabilities <= 0] = np.fmin.reduce(x, axis=0)
        result[probabilities >= 1] = np.fmax.reduce(x, axis=0)
    return result


def _at(ordered: Floats, places: Floats) -> Floats:
    return np.take_along_axis(ordered, places.astype(int), axis=0)


def _evenly_weighted(x: Floats, weights: Floats, counts: Ints) -> Floats:
    n_rows, order = len(x), np.argsort(x.T, axis=1)
    ordered = np.take_along_axis(x.T, order, axis=1)
    ends = np.cumsum(np.where(np.isnan(ordered), 0, weights[order]), axis=1)
    ends *= counts[:, None] / np.maximum(ends[:, -1:], 1e-300)
    halves = []
    for nudge in (-1e-7, 1e-7):  # A middle that falls between two values gets their mean.
        reached = np.floor(ends + 0.5 + nudge).astype(int)
        reached[:, -1] = n_rows
        repeats = np.diff(reached, axis=1, prepend=0)
        halves.append(np.repeat(ordered.ravel(), repeats.ravel()).reshape(ordered.shape))
    return np.asarray((halves[0] + (halves[1] - halves[0]) / 2).T)


def ranks(x: Floats, weights: Weights = None) -> Floats:
    """Ranks from 1 within each column; ties share their mean, and missing values stay missing.

    With weights, a row counts as that many rows.
    """
    columns = x.T
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    starts = run_starts(ordered)
    lengths = np.diff(starts, append=ordered.size)
    if weights is None:
        middles = starts % len(x) + (lengths + 1) / 2
    else:
        masses = weights[order]
        through = np.cumsum(masses, axis=1).ravel()[starts + lengths - 1]
        middles = through - (np.add.reduceat(masses.ravel(), starts) - 1) / 2
    result = np.empty(columns.shape)
    np.put_along_axis(result, order, np.repeat(middles, lengths).reshape(ordered.shape), axis=1)
    result[np.isnan(columns)] = np.nan
    return result.T


def count_distinct(x: Floats) -> Ints:
    """How many values each column has that more than rounding parts; at least 1."""
    ordered = np.sort(x, axis=0)
    return np.asarray(1 + varies(ordered[:-1], ordered[1:]).sum(axis=0))


def first_largest(masses: Floats) -> int:
    """The position of the largest; of those that only rounding parts, the first."""
    return int((masses >= masses.max() * (1 - 1e-12)).argmax())


def run_starts(ordered: Floats) -> np.ndarray:
    """The flat positions where a run of equal values begins, in a matrix with sorted rows."""
    begins = np.ones(ordered.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=begins[:, 1:])
    return np.flatnonzero(begins)


def landmark_places(n_observed: Ints | int) -> Ints:
    """Where the extremes, the outer percentiles and the quartiles stand in order, rounded inwards."""
    last = np.maximum(n_observed - 1, 0)
    inwards = -(-np.multiply.outer([0, 1, 25], last) // 100)
    return np.concatenate([inwards, last - inwards[::-1]])


def landmarks(ordered: Floats) -> Floats:
    """Six rows: the values at those places, in sorted columns."""
    counts = np.full(ordered.shape[1], len(ordered))
    if not (gappy := np.isnan(ordered[-1])).any():
        return np.asarray(ordered[landmark_places(len(ordered))])
    counts[gappy] -= np.isnan(ordered[:, gappy]).sum(axis=0)
    return _at(ordered, landmark_places(counts))


def fences(x: Floats, reach: float = 1.5, marks: Floats | None = None) -> Floats:
    """Two rows: the limits at which to clip each column, sorted or with its landmarks, so that no value is wild.

    They are the wider of Tukey's fences, `reach` times the interquartile range from the quartiles,
    and the 1st and 99th percentiles rounded inwards. A column that varies still does within them.
    """
    least, first, lower, upper, ninety_ninth, most = landmarks(x) if marks is None else marks
    spread = reach * np.maximum(upper - lower, 0)
    low = np.maximum(np.minimum(lower - spread, first), least)
    high = np.minimum(np.maximum(upper + spread, ninety_ninth), most)
    if (flat := np.flatnonzero((low >= high) & (least < most))).size:
        values, usual = x[:, flat], high[flat]
        below = np.where(values < usual, values, -np.inf).max(axis=0)
        above = np.where(values > usual, values, np.inf).min(axis=0)
        low[flat], high[flat] = np.maximum(below, least[flat]), np.minimum(above, most[flat])
    return np.array([low, high])
