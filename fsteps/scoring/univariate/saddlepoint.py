"""A second opinion on small p-values that rest on a few rows, where the normal tail is far too thin.

A count seen in three rows, all of a class that has a tenth of the rows, has p = 0.001. The F test
says 0.0000002, and among 20,000 such columns dozens would be discoveries.
"""

import numpy as np
from scipy import special

from fsteps.numerics.moments import nonzero, standardized
from fsteps.runtime.arrays import Bools, Floats
from fsteps.scoring.univariate.significance import log_chi_squared_tail

WORTH_CHECKING = np.log(0.01)
_BEYOND_DOUBT, _TOLERATED = np.log(1e-8), np.log(2)
_FEW_ROWS, _HEAVY_KURTOSIS = 30, 10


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


def corrected(
    log_p: float, df: float, values: Floats, seen: Floats, chances: Floats, is_f_of_numbers: bool
) -> float:
    """The usual log p, unless the saddlepoint shows it to be less than half of the true one.

    The statistic is a sum of `values`, which has a row for each kind of row and a column for each
    outcome. `seen` counts how often each came about, and `chances` is how likely it was.
    """
    # With a row for each outcome, the sums over the few outcomes are several times as fast.
    values, seen, chances = (
        np.ascontiguousarray(np.atleast_2d(a).T) for a in (values, seen, chances)
    )
    values = values - (values * chances).sum(axis=0)
    counts = seen.sum(axis=0)
    spread = np.sqrt(counts @ (values**2 * chances).sum(axis=0))
    z = float((seen * values).sum() / nonzero(spread))
    if z > 1 and _is_beyond_doubt(z, values.max() / spread, df):
        return float(log_p)
    tilted = _normal_equivalent(z, values / spread, chances, counts) if z > 1 else z
    plain, exact = log_chi_squared_tail(np.array([z, tilted]) ** 2, np.full(2, df))
    # For a normal outcome F is exact whatever the column, so only a heavier tail counts against it.
    usual = plain if is_f_of_numbers else log_p
    return float(max(exact, log_p) if exact > max(usual + _TOLERATED, _BEYOND_DOUBT) else log_p)


def _is_beyond_doubt(z: float, largest: float, df: float) -> bool:
    """By Bennett's bound on the tail of a sum, which spares strong columns the search."""
    reach = largest * z
    rate = ((1 + reach) * np.log1p(reach) - reach) / largest**2
    least = max(-special.ndtri_exp(-rate), 0)
    return bool(special.chdtrc(df, least**2) < np.exp(_BEYOND_DOUBT))


def _normal_equivalent(z: float, values: Floats, chances: Floats, counts: Floats) -> float:
    """The normal deviate with the tail that a sum of independent draws has at `z` (Barndorff-Nielsen)."""
    values = np.where(chances > 0, values, values.min())
    tops = values.max(axis=0)
    below_top = values - tops
    low, high, tilt = 0.0, np.inf, min(z, 1 / tops.max())
    for _ in range(40):
        odds = chances * np.exp(tilt * below_top)
        totals, pulls = odds.sum(axis=0), odds * values
        means = pulls.sum(axis=0) / totals
        variance = max(counts @ ((pulls * values).sum(axis=0) / totals - means**2), 1e-12)
        rate, gap = tilt * z - counts @ (np.log(totals) + tilt * tops), z - counts @ means
        if abs(gap) < 1e-7:
            break
        low, high = (tilt, high) if gap > 0 else (low, tilt)
        newton = min(tilt + gap / variance, 4 * tilt)
        tilt = newton if low < newton < high else (low + high) / 2
    root = np.sqrt(2 * rate)
    # At the greatest possible sum the formula fails, and Chernoff's bound is exact.
    return float(
        max(root + np.log(tilt * np.sqrt(variance) / root) / root, -special.ndtri_exp(-rate), 0)
    )
