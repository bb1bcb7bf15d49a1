"""Means and spreads of columns, passing over missing values, quickly and without warnings."""

import numpy as np

from fsteps.runtime.arrays import Array, Bools, Floats, Weights

_ROUNDING = 64 * np.finfo(float).eps


def extremes(x: Floats) -> tuple[Floats, Floats]:
    return np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)


def varies(low: Floats, high: Floats) -> Bools:
    """Whether columns with these extremes differ by more than arithmetic's rounding."""
    return np.asarray(high / 2 - low / 2 > _ROUNDING / 2 * np.maximum(np.abs(low), np.abs(high)))


def mean_and_sd(x: Floats, weights: Weights = None) -> tuple[Floats, Floats]:
    """The standard deviation is exactly 0 for a constant column."""
    return centre(x, weights)[1:]


def centre(x: Floats, weights: Weights = None) -> tuple[Floats, Floats, Floats]:
    """The columns less their means, and their means and standard deviations.

    A variance divides by n - 1, or with weights by sum(w) - sum(w**2) / sum(w).
    """
    # Measured from one of its own values, a column keeps its precision, and a constant one is 0.
    origin = x[0]
    centred = x - origin
    total = _column_sums(centred, weights)
    missing = np.isnan(x) if np.isnan(total).any() else None
    if missing is not None:
        origin = np.fmin.reduce(x, axis=0)
        centred = np.where(missing, 0, x - origin)
        total = _column_sums(centred, weights)
    count, degrees = _evidence(len(x), missing, weights)
    offset = total / nonzero(count)
    centred -= offset
    if missing is not None:
        centred[missing] = 0
    terms = centred if weights is None else centred * np.sqrt(weights)[:, None]
    length = np.sqrt(np.einsum("ij,ij->j", terms, terms))
    if (extreme := (length < 1e-140) | (length > 1e140)).any():  # Their squares do not fit a float.
        length[extreme] = np.hypot.reduce(terms[:, extreme], axis=0)
    if missing is not None:
        centred[missing] = np.nan
    return centred, origin + offset, length / np.sqrt(np.where(degrees > 1e-12, degrees, np.inf))


def _column_sums(x: Array, weights: Weights) -> Floats:
    return np.asarray(x.sum(axis=0) if weights is None else np.einsum("ij,i->j", x, weights))


def _evidence(n_rows: int, missing: Bools | None, weights: Weights) -> tuple[Floats, Floats]:
    """What each column's mean divides by, and what its variance does."""
    if weights is None:
        count = np.asarray(n_rows if missing is None else n_rows - missing.sum(axis=0))
        return count, count - 1
    observed = np.ones((n_rows, 1)) if missing is None else ~missing
    count = _column_sums(observed, weights)
    return count, count - _column_sums(observed, weights**2) / nonzero(count)


def observed_share(x: Floats, weights: Weights = None) -> Floats:
    """The share of the rows, or of their weight, in which each column has a value."""
    return 1 - _column_sums(np.isnan(x), weights) / (len(x) if weights is None else weights.sum())


def nonzero(scale: Floats) -> Floats:
    """A divisor that leaves constant columns alone."""
    return np.where(scale > 0, scale, 1.0)


def standardized(x: Floats, weights: Weights = None) -> Floats:
    z, _, sd = centre(x, weights)
    z /= nonzero(sd)
    return z


def row_products(x: Floats, weights: Floats) -> Floats:
    """`weights @ x.T`, summed row by row. A matrix product's rounding varies with the batch."""
    return np.asarray(
        np.vecdot(np.ascontiguousarray(x)[:, None], np.ascontiguousarray(weights)).T.copy()
    )
