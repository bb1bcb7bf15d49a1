"""Scores that are p-values, with tails in log space so that strong columns stay apart."""

import numpy as np
from scipy import special

from fsteps.runtime.arrays import Floats, Ints
from fsteps.scoring.dataset import Dataset, Scores
from fsteps.scoring.univariate import explained, f_statistic

_UNDERFLOW = 1e-280


def anova(data: Dataset) -> Scores:
    sums = explained(data)
    statistic = f_statistic(sums)
    return Scores(
        0.0 - log_f_tail(statistic, sums[2], sums[3]) / np.log(10), {"statistic": statistic}
    )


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
    p = special.chdtrc(df, statistic)
    result = np.log(np.maximum(p, _UNDERFLOW))
    if (far := p < _UNDERFLOW).any():
        a, x = df[far] / 2, statistic[far] / 2
        fraction = x + 81 - a  # The incomplete gamma function's, likewise.
        for m in range(40, 0, -1):
            fraction = x + 2 * m - 1 - a - m * (m - a) / fraction
        result[far] = a * np.log(x) - x - special.gammaln(a) - np.log(fraction)
    return np.asarray(result)


def association(data: Dataset, exact: bool, fdr: bool, seed: int) -> Scores:
    """Test each nominal column's table against the classes."""
    from fsteps.scoring.counts import class_tables
    from fsteps.scoring.mdl import mdl_codes

    coded = mdl_codes(data, data.y)
    observed, starts = class_tables(coded, data.y)
    by_level, by_class = observed.sum(axis=1), np.add.reduceat(observed, starts)
    df = (np.add.reduceat(by_level > 0, starts, dtype=int) - 1) * (
        np.count_nonzero(by_class, axis=1) - 1
    )
    shares = by_class / by_class.sum(axis=1, keepdims=True)
    expected = by_level[:, None] * np.repeat(shares, coded.n_levels, axis=0)
    yates = np.repeat(np.where(df == 1, 0.5, 0), coded.n_levels)[:, None]
    cells = np.maximum(np.abs(observed - expected) - yates, 0) ** 2 / np.where(
        expected > 0, expected, 1
    )
    statistic = np.where(df > 0, np.add.reduceat(cells.sum(axis=1), starts), np.nan)
    log_p = log_chi_squared_tail(statistic, df.astype(float))
    if exact:
        tables = np.split(observed, starts[1:])
        for column in data.workers.track(np.flatnonzero(df), int(np.count_nonzero(df))):
            log_p[column] = _log_fisher(tables[column], seed)
    if fdr:
        log_p = _benjamini_hochberg(log_p)
    return Scores(np.exp(log_p), {"statistic": statistic}, key=log_p)


def _log_fisher(table: Ints, seed: int) -> float:
    """Exact for 2 x 2. For larger tables, from 9,999 random ones with the same margins."""
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if table.shape == (2, 2):
        (a, b), (c, d) = table
        corner = np.arange(max(0, a - d), a + min(b, c) + 1)
        shift = corner - a
        weights = -special.gammaln(np.array([corner, b - shift, c - shift, d + shift]) + 1).sum(
            axis=0
        )
        as_rare = weights <= weights[shift == 0] + 1e-7
        return float(special.logsumexp(weights[as_rare]) - special.logsumexp(weights))
    from scipy.stats import MonteCarloMethod, fisher_exact

    method = MonteCarloMethod(
        n_resamples=9999, batch=max(2**20 // table.size, 1), rng=np.random.default_rng(seed)
    )
    return float(np.log(fisher_exact(table, method=method).pvalue))


def _benjamini_hochberg(log_p: Floats) -> Floats:
    order = np.argsort(log_p)[: np.count_nonzero(~np.isnan(log_p))]
    scaled = log_p[order] + np.log(len(order) / np.arange(1, len(order) + 1))
    adjusted = log_p.copy()
    adjusted[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 0)
    return adjusted
