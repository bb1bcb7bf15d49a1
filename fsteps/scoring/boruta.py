"""Boruta: columns against shuffled copies of them, forest after forest."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import bdtr

from fsteps.numerics.moments import standardized
from fsteps.numerics.ranking import best_first
from fsteps.numerics.trees import Grower
from fsteps.runtime.arrays import Floats, Ints, column_spans
from fsteps.runtime.workers import Workers
from fsteps.scoring.dataset import Dataset, Scores
from fsteps.scoring.forest import Importances, forest, grower_for, shuffled_rows

_LEAST_SHADOWS, _FINALISTS, _MOST_SHUFFLES = 5, 3, 200
_FAR_OFF = 6
"""In standard deviations. The best of many columns has a long tail."""


def boruta(data: Dataset, trees: int, max_runs: int, p_value: float, seed: int) -> Scores:
    """Test, round after round, whether each column beats shuffled copies of the columns."""
    random, grower, workers = np.random.default_rng(seed), grower_for(data), data.workers.quiet()
    hits, rounds, importance = np.zeros((3, data.n_columns))
    decision = np.full(data.n_columns, "tentative")
    for run in data.workers.track(range(1, max_runs + 1), max_runs):
        alive = np.flatnonzero(decision != "rejected")
        z = _forest(_with_shadows(grower, alive, random), trees, random, workers).z
        hits[alive] += z[: len(alive)] > z[len(alive) :].max() + 1e-9
        rounds[alive] += 1
        importance[alive] += z[: len(alive)]
        undecided, level = decision == "tentative", p_value / data.n_columns
        decision[undecided & (bdtr(run - hits, run, 0.5) < level)] = "confirmed"
        decision[undecided & (bdtr(hits, run, 0.5) < level)] = "rejected"
        if "tentative" not in decision:
            break
    if (decision != "rejected").any() and not _has_signal(grower, trees, p_value, random, workers):
        decision[:] = "rejected"
    shares, importance = hits / rounds, importance / rounds
    places = np.argsort(best_first(shares, -importance.round(9))[0])
    extras = {"decision": decision, "importance": importance}
    return Scores(shares, extras, key=-1.0 * places, decided=decision != "rejected")


def _forest(grower: Grower, trees: int, random: Generator, workers: Workers) -> Importances:
    return forest(grower, trees, int(random.integers(2**31)), workers)


def _with_shadows(grower: Grower, alive: Ints, random: Generator) -> Grower:
    """Those columns, and then shuffled sets of them: enough that noise does not beat all with ease."""
    codes, sets = grower.codes[alive], math.ceil(_LEAST_SHADOWS / len(alive))
    shadows = [codes.take(shuffled_rows(grower.sampling, random), axis=1) for _ in range(sets)]
    n_levels = np.tile(grower.n_levels[alive], 1 + sets)
    return replace(grower, codes=np.concatenate([codes, *shadows]), n_levels=n_levels)


def _has_signal(
    grower: Grower, trees: int, p_value: float, random: Generator, workers: Workers
) -> bool:
    """Whether any column tells of the outcome: by a trend, or else in any way that forests see.

    The rounds cannot say: the luckiest of many columns is as lucky in each, and its rivals dwindle.
    """

    def fit(y: Floats) -> float:
        return -_loss_of_the_best(replace(grower, y=y), trees, random, workers)

    tests = (_strongest_trend(grower), 50), (fit, 12)
    return any(_beats_shuffles(*test, grower, p_value / 2, random) for test in tests)


def _beats_shuffles(
    statistic: Callable[[Floats], float],
    least: int,
    grower: Grower,
    level: float,
    random: Generator,
) -> bool:
    """A permutation test. The first shuffle to do as well ends it; so do `least` that are far off."""
    observed, by_chance = statistic(grower.y), []
    for count in range(1, min(math.ceil(1 / level), _MOST_SHUFFLES)):
        by_chance.append(statistic(grower.y[shuffled_rows(grower.sampling, random)]))
        lead = observed - np.array(by_chance)
        if lead[-1] <= 1e-6 * abs(observed):
            return False
        if count >= least and lead.mean() > _FAR_OFF * lead.std(ddof=1):
            break
    return True


def _strongest_trend(grower: Grower) -> Callable[[Floats], float]:
    """The function of an outcome that is its largest rank correlation with a column, up to scale."""
    weights, ranks = grower.sampling.weights, np.empty(grower.codes.shape, np.float32)
    for span in column_spans(*grower.codes.T.shape):
        codes = grower.codes[span].T
        ranks[span] = np.nan_to_num(standardized(np.where(codes, codes, np.nan), weights)).T

    def statistic(y: Floats) -> float:
        targets = y[:, None] == np.arange(grower.n_classes) if grower.n_classes else y[:, None]
        targets = standardized(targets.astype(float), weights)
        if weights is not None:
            targets *= weights[:, None]
        return float(np.linalg.norm(ranks @ targets.astype(np.float32), axis=1).max())

    return statistic


def _loss_of_the_best(grower: Grower, trees: int, random: Generator, workers: Workers) -> float:
    """The out-of-bag loss with the few columns that are left when forests keep the best fifth."""
    while True:
        found, count = _forest(grower, trees, random, workers), len(grower.codes)
        if count <= _FINALISTS:
            return found.loss
        best = best_first(found.permutation)[0][: max(count // 5, _FINALISTS)]
        grower = replace(grower, codes=grower.codes[best], n_levels=grower.n_levels[best])
