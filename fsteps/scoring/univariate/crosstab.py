"""Tests of each nominal column's table against the classes, over its observed rows."""

import numpy as np
from scipy import special

from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.errors import FstepsError
from fsteps.scoring.dataset import Dataset, Scores
from fsteps.scoring.univariate.null_models import Logistic
from fsteps.scoring.univariate.saddlepoint import WORTH_CHECKING, Doubt, corrected
from fsteps.scoring.univariate.score_test import ScoreTest
from fsteps.scoring.univariate.significance import Tests, log_chi_squared_tail, ratio

_SAMPLES, _SMALL_CELL = 9999, 20
_BEYOND_SAMPLING = np.log(1e-12)


def association(data: Dataset, exact: bool, fdr: bool, seed: int) -> Scores:
    test = ScoreTest(null := Logistic(data.sampling, data.given, data.y))
    is_plain = null.has_plain_rows and not null.is_adjusted
    if exact and not is_plain:
        raise FstepsError(
            "Fisher's test counts independent, equal rows, so exact=True cannot go with groups, "
            "case weights or given. Leave it out."
        )

    def of_block(span: slice) -> Floats:
        codes, n_levels = data.block(span), data.n_levels[span]
        if not is_plain:
            return test.of_block(codes, n_levels)
        starts = np.cumsum(n_levels) - n_levels
        cells = ((codes.T + starts[:, None]) * data.n_classes + data.y).ravel()
        if data.incomplete[span].any():
            cells = cells[~np.isnan(cells)]
        tables = np.bincount(cells.astype(int), minlength=n_levels.sum() * data.n_classes)
        tables = tables.reshape(-1, data.n_classes)
        result = _chi_squared(tables, starts, n_levels)
        if exact:
            for j, table in enumerate(np.split(tables, starts[1:])):
                if result[2, j] > 0:
                    occupied = table[table.any(axis=1)][:, table.any(axis=0)]
                    result[0, j] = _log_fisher(occupied, result[0, j], seed)
        return result

    tests = Tests(*np.hstack(data.each_block(of_block)))
    extras = {"statistic": tests.statistic * tests.df, **tests.columns()}
    return Scores(extras["q_value" if fdr else "p_value"], extras, key=tests.log_p)


def _chi_squared(tables: Ints, starts: Ints, n_levels: Ints) -> Floats:
    """Pearson's test of stacked tables, with Yates's correction and the effect phi for 2 x 2."""
    by_level, by_class = tables.sum(axis=1), np.add.reduceat(tables, starts)
    df = np.add.reduceat(by_level > 0, starts, dtype=int) - 1.0
    df *= np.count_nonzero(by_class, axis=1) - 1
    shares = by_class / by_class.sum(axis=1, keepdims=True)
    expected = by_level[:, None] * np.repeat(shares, n_levels, axis=0)
    excess, divisor = tables - expected, np.where(expected > 0, expected, np.inf)
    yates = np.repeat(np.where(df == 1, 0.5, 0), n_levels)[:, None]
    cells = np.maximum(np.abs(excess) - yates, 0) ** 2 / divisor
    statistic = ratio(np.add.reduceat(cells.sum(axis=1), starts), df)
    log_p = log_chi_squared_tail(statistic * df, df)
    smallest = np.minimum.reduceat(divisor.min(axis=1), starts)

    def doubt(j: int) -> Doubt:
        rows = slice(starts[j], starts[j] + n_levels[j])
        return Doubt(j, df[j], excess[rows] / divisor[rows], tables[rows], shares[j, None])

    rare = np.flatnonzero((log_p < WORTH_CHECKING) & (smallest < _SMALL_CELL))
    corrected(log_p, map(doubt, rare.tolist()))
    margins = np.sqrt(by_level[starts] * shares[:, 0] * by_level[starts + 1] * shares[:, 1])
    phi = np.where(
        (n_levels == 2) & (tables.shape[1] == 2), ratio(excess[starts, 0], margins), np.nan
    )
    return np.array([log_p, statistic, df, phi])


def _log_fisher(table: Ints, approximate: float, seed: int) -> float:
    """Exact for 2 x 2. For larger tables, from random ones with the same margins.

    If none of those is as rare, the `approximate` log p says how much rarer it is.
    """
    if table.shape == (2, 2):
        (a, b), (c, d) = table
        corner = np.arange(max(0, a - d), a + min(b, c) + 1)
        shift = corner - a
        cells = np.array([corner, b - shift, c - shift, d + shift])
        weights = -special.gammaln(cells + 1).sum(axis=0)
        as_rare = weights <= weights[shift == 0] + 1e-7
        return float(special.logsumexp(weights[as_rare]) - special.logsumexp(weights))
    if approximate < _BEYOND_SAMPLING:
        return approximate
    rarity = special.gammaln(table + 1).sum()
    count = np.count_nonzero(_random_rarities(table, seed) >= rarity - 1e-7)
    sampled = float(np.log((count + 1) / (_SAMPLES + 1)))
    return sampled if count else min(sampled, approximate)


def _random_rarities(table: Ints, seed: int) -> Floats:
    """The sums of the log factorials of the cells of random tables, each drawn cell by cell."""
    random, rarities = np.random.default_rng(seed), np.zeros(_SAMPLES)
    log_factorials = special.gammaln(np.arange(table.sum() + 1) + 1)
    unplaced = np.repeat(table.sum(axis=0)[:, None], _SAMPLES, axis=1)
    for size in table.sum(axis=1)[:-1]:
        wanted, later = np.full(_SAMPLES, size), unplaced.sum(axis=0)
        for of_class in unplaced[:-1]:
            later -= of_class
            cell = random.hypergeometric(of_class, later, wanted)
            of_class -= cell
            wanted -= cell
            rarities += log_factorials[cell]
        unplaced[-1] -= wanted
        rarities += log_factorials[wanted]
    return np.asarray(rarities + log_factorials[unplaced].sum(axis=0))
