"""Areas under the ROC curve, with the rank tests that go with them."""

from typing import NamedTuple

import numpy as np

from fsteps.numerics.order import ranks
from fsteps.runtime.arrays import Floats, Ints, Weights
from fsteps.scoring.dataset import Dataset, Scores
from fsteps.scoring.univariate.kernels import pairwise_advantage, rank_sums
from fsteps.scoring.univariate.null_models import Logistic, NullModel
from fsteps.scoring.univariate.saddlepoint import WORTH_CHECKING
from fsteps.scoring.univariate.score_test import ScoreTest
from fsteps.scoring.univariate.significance import Tests, log_chi_squared_tail, ratio
from fsteps.scoring.univariate.tallies import Tally, by_tally


class _Contrasts(NamedTuple):
    """Each class, a row here, against the rest: AUC - 1/2, and the share of the evidence observed."""

    advantage: Floats
    share: Floats

    @property
    def shrunk(self) -> Floats:
        return np.asarray(self.advantage * np.sqrt(self.share))


def auc(data: Dataset) -> Scores:
    """Folded to at least 1/2 and averaged over pairs of classes, with Kruskal and Wallis's test."""
    given = data.given and data.given.with_strata()
    test = ScoreTest(null := Logistic(data.sampling, given, data.y))
    totals = np.bincount(data.y, null.weights)

    def finished(result: Floats, contrasts: _Contrasts, lead: Floats) -> Floats:
        result[3] = 2 * contrasts.advantage[1] if data.n_classes == 2 else np.nan
        return np.vstack([result, np.where(result[2] > 0, 0.5 + lead, np.nan)])

    def unadjusted(x: Floats | Tally) -> Floats:
        ordered = _sorted(x, data.y, null.weights)
        masses, sums, squares = rank_sums(*ordered, data.n_classes)
        contrasts = _contrasts(masses, sums, totals)
        lead = np.abs(contrasts.shrunk[0])
        if data.n_classes > 2:
            lead = pairwise_advantage(*ordered, totals)
        return finished(_rank_test(x, test, masses, sums, squares), contrasts, lead)

    def of_block(where: slice | Ints) -> Floats:
        if not null.is_adjusted:
            return unadjusted(data.block(where))
        ranked = _stratum_ranks(data.block(where), data)
        contrasts = _adjusted_contrasts(ranked, null, data)
        lead = np.abs(np.nan_to_num(contrasts.shrunk)).mean(axis=0)
        return finished(test.of_numbers(ranked), contrasts, lead)

    *rows, values = by_tally(data, null, of_block, lambda _, tally: unadjusted(tally))
    return Scores(values, Tests(*rows).columns())


def auc_by_class(data: Dataset) -> list[Scores]:
    """For each class, its area against the rest. The q-values count the tests of all the classes."""
    given = data.given and data.given.with_strata()
    tests = [
        ScoreTest(Logistic(data.sampling, given, (data.y == code).astype(int)))
        for code in range(data.n_classes)
    ]
    null = tests[0].null
    totals = np.bincount(data.y, null.weights)

    def finished(results: list[Floats], contrasts: _Contrasts) -> Floats:
        log_p, statistic, df, _ = np.stack(results, axis=1)
        areas = np.where(df > 0, 0.5 + contrasts.shrunk, np.nan)
        return np.array([log_p, statistic, df, 2 * contrasts.advantage, areas])

    def unadjusted(x: Floats | Tally) -> Floats:
        masses, sums, squares = rank_sums(*_sorted(x, data.y, null.weights), data.n_classes)
        rest = masses.sum(axis=1) - masses.T
        results = [
            _rank_test(x, test, np.c_[rest[k], masses[:, k]], sums[:, [k]] * [-1, 1], squares, k)
            for k, test in enumerate(tests)
        ]
        return finished(results, _contrasts(masses, sums, totals))

    def of_block(where: slice | Ints) -> Floats:
        if not null.is_adjusted:
            return unadjusted(data.block(where))
        ranked = _stratum_ranks(data.block(where), data)
        results = [test.of_numbers(ranked) for test in tests]
        return finished(results, _adjusted_contrasts(ranked, null, data))

    *rows, areas = by_tally(data, null, of_block, lambda _, tally: unadjusted(tally))
    found = Tests(*rows)
    extras = {"statistic": np.sign(found.effect) * np.sqrt(found.statistic), **found.columns()}
    return [
        Scores(values, {name: column[code] for name, column in extras.items()})
        for code, values in enumerate(areas)
    ]


def _sorted(x: Floats | Tally, y: Ints, weights: Floats) -> tuple[Floats, Ints, Ints, Ints, Floats]:
    """The first arguments of the kernels."""
    values, y, weights = (
        (x.values, x.y, x.counts) if isinstance(x, Tally) else (x.T, y[None], weights[None])
    )
    return values, np.argsort(values, axis=1), (~np.isnan(values)).sum(axis=1), y, weights


def _contrasts(masses: Floats, sums: Floats, totals: Floats) -> _Contrasts:
    whole = masses.sum(axis=1)
    pairs = masses.T * (whole - masses.T)
    complete = totals * (1 - totals / totals.sum())
    return _Contrasts(ratio(sums.T, pairs), np.minimum(pairs / whole / complete[:, None], 1))


def _rank_test(
    x: Floats | Tally,
    test: ScoreTest,
    masses: Floats,
    sums: Floats,
    squares: Floats,
    against_rest: int | None = None,
) -> Floats:
    """Kruskal and Wallis's test, corrected for ties. For two classes it is Wilcoxon's."""
    if not isinstance(x, Tally) and not test.null.has_plain_rows:
        return test.of_numbers(ranks(x, test.null.sampling.weights))
    df = np.count_nonzero(masses, axis=1) - 1.0
    between = (sums**2 / np.maximum(masses, 1)).sum(axis=1)
    statistic = ratio((masses.sum(axis=1) - 1) * between / squares, df)
    log_p = log_chi_squared_tail(statistic * df, df)
    # Ranks are skewed only by a large tie, which takes at least this much from their squares.
    tied = 12 * squares < 0.9 * masses.sum(axis=1) ** 3
    doubtful = tied & (log_p < WORTH_CHECKING)
    if isinstance(x, Tally):
        log_p[doubtful] = x.checked(np.where(tied, log_p, 0), True, against_rest)[doubtful]
    elif doubtful.any():
        log_p[doubtful] = test.checked(log_p[doubtful], ranks(x[:, doubtful]))
    return np.array([log_p, statistic, df, np.full(len(df), np.nan)])


def _stratum_ranks(x: Floats, data: Dataset) -> Floats:
    """Ranks within the strata, from 0 to 1. All 0 for a column that the given ones explain."""
    assert data.given is not None
    strata, ranked = data.given.strata, np.empty_like(x)
    for rows in np.split(np.argsort(strata, kind="stable"), np.cumsum(np.bincount(strata))[:-1]):
        ranked[rows] = _shares_below(x[rows], None if data.weights is None else data.weights[rows])
    ranked[:, data.given.explains(x)] = 0
    return ranked


def _shares_below(x: Floats, weights: Weights) -> Floats:
    observed = ~np.isnan(x)
    total = observed.sum(axis=0) if weights is None else weights @ observed
    return ratio(ranks(x, weights) - 0.5, total)


def _adjusted_contrasts(ranked: Floats, null: NullModel, data: Dataset) -> _Contrasts:
    """The slope of such ranks on a class's indicator is its area within the strata, less 1/2."""
    classes = null.adjust((data.y[:, None] == np.arange(data.n_classes)).astype(float)).T
    squares = classes**2 * null.weights
    observed = squares @ ~np.isnan(ranked)
    slopes = ratio((classes * null.weights) @ null.adjust(ranked), observed)
    return _Contrasts(slopes.clip(-0.5, 0.5), ratio(observed, squares.sum(axis=1)[:, None]))
