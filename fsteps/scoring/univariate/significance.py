"""P-values and q-values, in logarithms so that strong columns stay apart."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fsteps.runtime.arrays import Array, Floats

_UNDERFLOW = 1e-280
# The unexplained share of a sum of squares is at least this, so that ratios stay finite.
LEAST_LEFT = 1e-15


class Tests(NamedTuple):
    """A test of each column; NaN where there is none, and for an `effect` without a sign."""

    log_p: Floats
    statistic: Floats
    df: Floats
    effect: Floats

    @property
    def surprise(self) -> Floats:
        """-log10 p."""
        return np.asarray(0.0 - self.log_p / np.log(10))

    def columns(self) -> dict[str, Floats]:
        """What every test adds to the score table."""
        return {
            "effect": np.where(np.isnan(self.log_p), np.nan, self.effect),
            "p_value": np.exp(self.log_p),
            "q_value": np.exp(benjamini_hochberg(self.log_p.ravel())).reshape(self.log_p.shape),
        }


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where the divisor is not positive."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def f_test(share: Floats, df: Floats, df_left: Floats) -> tuple[Floats, Floats]:
    """Log p and F, from the share of a sum of squares that is explained."""
    f = (
        share
        / np.maximum(1 - share, LEAST_LEFT)
        * ratio(np.where(df_left > 0, df_left, np.nan), df)
    )
    return log_f_tail(f, df, df_left), f


def squares_between(counts: Array, means: Floats) -> Floats:
    """The sum of squares between classes; NaN unless there are two."""
    overall = (counts * means).sum(axis=1) / counts.sum(axis=1)
    squares = (counts * (means - overall[:, None]) ** 2).sum(axis=1)
    return np.where(np.count_nonzero(counts, axis=1) > 1, squares, np.nan)


def one_way(counts: Array, means: Floats, within: Floats) -> Floats:
    """The F test, with Cohen's d for two classes."""
    between, df = squares_between(counts, means), np.count_nonzero(counts, axis=1) - 1.0
    df_left, total = counts.sum(axis=1) - df - 1, between + within
    effect = np.full(len(df), np.nan)
    if counts.shape[1] == 2:
        variance = ratio(np.maximum(within, LEAST_LEFT * total), df_left)
        effect = ratio(means[:, 1] - means[:, 0], np.sqrt(variance))
    return np.array([*f_test(ratio(between, total), df, df_left), df, effect])


def log_f_tail(f: Floats, df_between: Floats, df_within: Floats) -> Floats:
    p = special.fdtrc(df_between, df_within, f)
    result = np.log(np.maximum(p, _UNDERFLOW))
    if (far := p < _UNDERFLOW).any():
        a, b = df_within[far] / 2, df_between[far] / 2
        x = a / (a + b * f[far])
        # The incomplete beta function's continued fraction, which converges at once out here.
        fraction = np.ones(len(x))
        for m in range(40, -1, -1):
            fraction = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / fraction
            if m:
                fraction = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / fraction
        result[far] = a * np.log(x) + b * np.log1p(-x) - special.betaln(a, b) - np.log(a * fraction)
    return np.asarray(result)


def log_chi_squared_tail(statistic: Floats, df: Floats) -> Floats:
    if (df == 1).all():  # The normal tail is twenty times as fast.
        return np.asarray(np.log(2) + special.log_ndtr(-np.sqrt(statistic)))
    p = special.chdtrc(df, statistic)
    result = np.log(np.maximum(p, _UNDERFLOW))
    if (far := p < _UNDERFLOW).any():
        a, x = df[far] / 2, statistic[far] / 2
        fraction = x + 81 - a  # The incomplete gamma function's, likewise.
        for m in range(40, 0, -1):
            fraction = x + 2 * m - 1 - a - m * (m - a) / fraction
        result[far] = a * np.log(x) - x - special.gammaln(a) - np.log(fraction)
    return np.asarray(result)


def benjamini_hochberg(log_p: Floats) -> Floats:
    """The logarithms of the q-values. A missing p-value does not count as a test."""
    order = np.argsort(log_p)[: np.count_nonzero(~np.isnan(log_p))]
    scaled = log_p[order] + np.log(len(order) / np.arange(1, len(order) + 1))
    adjusted = log_p.copy()
    adjusted[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 0)
    return adjusted
