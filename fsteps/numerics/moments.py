"""Column statistics that pass over missing values, quickly and without warnings."""

import numpy as np
from numpy.typing import ArrayLike

from fsteps.runtime.arrays import Floats


def extremes(x: Floats) -> tuple[Floats, Floats]:
    return np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)


def mean_and_sd(x: Floats) -> tuple[Floats, Floats]:
    """The standard deviation divides by n - 1, and is exactly 0 for a constant column."""
    return centre(x)[1:]


def centre(x: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns less their means, and their means and standard deviations."""
    count: Floats | int = len(x)
    # Measured from one of its own values, a column keeps its precision, and a constant one is 0.
    origin = x[0]
    centred = x - origin
    total = centred.sum(axis=0)
    missing = np.isnan(x) if np.isnan(total).any() else None
    if missing is not None:
        origin = np.fmin.reduce(x, axis=0)
        centred = np.where(missing, 0, x - origin)
        total, count = centred.sum(axis=0), len(x) - missing.sum(axis=0)
    offset = total / np.maximum(count, 1)
    centred -= offset
    if missing is not None:
        centred[missing] = 0
    length = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    if (extreme := (length < 1e-140) | (length > 1e140)).any():  # Their squares do not fit a float.
        length[extreme] = np.hypot.reduce(centred[:, extreme], axis=0)
    if missing is not None:
        centred[missing] = np.nan
    return centred, origin + offset, length / np.sqrt(np.maximum(count - 1, 1))


def nonzero(scale: Floats) -> Floats:
    """A divisor that leaves constant columns alone."""
    return np.where(scale > 0, scale, 1.0)


def standardized(x: Floats) -> Floats:
    z, _, sd = centre(x)
    z /= nonzero(sd)
    return z


def row_products(x: Floats, weights: Floats) -> Floats:
    """`weights @ x.T`, summed row by row. A matrix product's rounding varies with the batch."""
    return np.asarray(
        np.vecdot(np.ascontiguousarray(x)[:, None], np.ascontiguousarray(weights)).T.copy()
    )


def quantiles(x: Floats, probabilities: ArrayLike) -> Floats:
    """A row per probability, interpolated linearly as in R and NumPy."""
    ordered = np.sort(x, axis=0)  # NaN sorts last. One sort beats np.nanquantile many times over.
    last = np.maximum(len(x) - np.isnan(x).sum(axis=0) - 1, 0)
    place = np.multiply.outer(np.asarray(probabilities), last)
    below = np.take_along_axis(ordered, np.floor(place).astype(int), axis=0)
    above = np.take_along_axis(ordered, np.ceil(place).astype(int), axis=0)
    result: Floats = below + (above - below) * (place % 1)
    return result


def ranks(x: Floats) -> Floats:
    """Ranks from 1 within each column; ties share their mean, and missing values stay missing."""
    columns = x.T
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    starts = run_starts(ordered)
    lengths = np.diff(starts, append=ordered.size)
    shared = np.repeat(starts % len(x) + (lengths + 1) / 2, lengths).reshape(ordered.shape)
    result = np.empty(columns.shape)
    np.put_along_axis(result, order, shared, axis=1)
    result[np.isnan(columns)] = np.nan
    return result.T


def run_starts(ordered: Floats) -> np.ndarray:
    """The flat positions where a run of equal values begins, in a matrix with sorted rows."""
    begins = np.ones(ordered.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=begins[:, 1:])
    return np.flatnonzero(begins)
