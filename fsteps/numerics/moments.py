"""Means and spreads of columns, passing over missing values, quickly and without warnings."""

import numpy as np

from fsteps.runtime.arrays import Array, Bools, Floats, Weights

ROUNDING = 64 * float(np.finfo(float).eps)
_SINGLE_ROUNDING = 8 * float(np.finfo(np.float32).eps)


def extremes(x: Floats) -> tuple[Floats, Floats]:
    return np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)


def rounding(x: Floats) -> Floats:
    """The relative error that arithmetic may have left in each column, which has no gaps.

    Small fractions that all fit single precision are taken to have been computed in it.
    """
    small = x.clip(-4096, 4096)
    single = (small.astype(np.float32) == x).all(axis=0) & (np.rint(small) != small).any(axis=0)
    return np.where(single, _SINGLE_ROUNDING, ROUNDING)


def varies(low: Floats, high: Floats) -> Bools:
    """Whether columns with these extremes differ by more than arithmetic's rounding."""
    gap, size = high / 2 - low / 2, np.maximum(high, -low)
    result = np.asarray(gap > _SINGLE_ROUNDING / 2 * size)
    if (close := (gap > 0) & ~result).any():
        ends = np.array([end[close] for end in np.broadcast_arrays(low, high)])
        whole = ((np.rint(ends) == ends) & (np.abs(ends) < 2**53)).all(axis=0)
        result[close] = whole | (gap[close] > rounding(ends) / 2 * size[close])
    return result


def settled(x: Floats, usual: Floats, constant: Bools) -> Floats:
    """In the `constant` columns, put `usual` for values that only rounding parts from it. In place."""
    if constant.any():
        values, usual = x[:, constant], usual[constant]
        differs = varies(np.minimum(values, usual), np.maximum(values, usual))
        x[:, constant] = np.where(differs | np.isnan(values - usual), values, usual)
    return x


def mean_and_sd(x: Floats, weights: Weights = None) -> tuple[Floats, Floats]:
    """The standard deviation is exactly 0 for a column that is constant, or is but for rounding."""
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
    mean, sd = origin + offset, length / np.sqrt(np.where(degrees > 1e-12, degrees, np.inf))
    if (narrow := np.flatnonzero((sd > 0) & (sd <= _SINGLE_ROUNDING * np.abs(mean)))).size:
        low, high = extremes(x[:, narrow])
        flat = ~varies(low, high)
        centred[:, narrow[flat]], mean[narrow[flat]], sd[narrow[flat]] = 0, low[flat], 0
    if missing is not None:
        centred[missing] = np.nan
    return centred, mean, sd


def _column_sums(x: Array, weights: Weights) -> Floats:
    if weights is not None:
        return np.asarray(np.einsum("ij,i->j", x, weights))
    # `sum` rounds better on long columns, but is slow to start each one.
    return np.asarray(np.einsum("ij->j", x) if len(x) < 128 and x.dtype == float else x.sum(axis=0))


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
