"""From folds to a score and its interval: over the folds, or over their pooled rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import t as student

from fsteps.core.columns import Name
from fsteps.evaluation.folds import Fold, Study, fitted_baseline, in_any, is_scorable
from fsteps.evaluation.rows import RecipeName
from fsteps.runtime.arrays import Floats, Ints
from fsteps.scoring.answers import Answers
from fsteps.scoring.metrics import Metric

_LEVEL, _RESAMPLES = 0.95, 200


@dataclass(frozen=True, eq=False)
class Run:
    """A line of the summary, with a fold for each split: one candidate's, or a nested search's."""

    study: Study
    folds: list[Fold]

    @property
    def recipe(self) -> RecipeName:
        return self.study.candidates[self.folds[0].candidate].recipe

    @cached_property
    def tested(self) -> Ints:
        """The held-out rows, fold after fold."""
        return np.concatenate([test for _, test in self.study.splits])

    @cached_property
    def answers(self) -> Answers:
        return Answers.joined([fold.answers for fold in self.folds])

    @cached_property
    def is_pooled(self) -> bool:
        return not all(is_scorable(self.study.rows, test) for _, test in self.study.splits)

    @cached_property
    def scores(self) -> Floats:
        """By metric."""
        if self.is_pooled:
            return self._pooled(self.answers, self.study.metrics, slice(None))
        return np.mean([fold.scores for fold in self.folds], axis=0)

    @property
    def n_selected(self) -> float:
        return float(np.mean([len(fold.selected) for fold in self.folds]))

    @cached_property
    def offered(self) -> list[Name]:
        """The columns that any fold chose among."""
        return in_any([fold.offered for fold in self.folds])

    def baseline(self) -> Floats:
        if not self.is_pooled:
            return np.mean([fold.baseline for fold in self.folds], axis=0)
        # Each fold's own baseline leans away from the row that it leaves out.
        rows = self.study.rows
        blind = fitted_baseline(rows, np.arange(len(rows.truth)))
        constant = Answers.of(blind, self.tested[:, None], rows.classes)
        metrics = [metric.for_baseline() for metric in self.study.metrics]
        return self._pooled(constant, metrics, slice(None))

    def _pooled(self, answers: Answers, metrics: list[Metric], entries: Any) -> Floats:
        rows, tested = self.study.rows, self.tested[entries]
        x = None if all(metric.is_named for metric in metrics) else rows.x(self.recipe, tested)
        given = answers.rows(entries), x, rows.truth[tested], rows.sampling.rows(tested).weights
        return np.array([metric(*given) for metric in metrics])

    @cached_property
    def spread(self) -> Floats:
        """Three rows, with a column per metric: the standard error, and the interval's two ends."""
        if self.is_pooled:
            scores = np.array(
                [self._pooled(self.answers, self.study.metrics, e) for e in self._resamples()]
            )
            scores = scores.reshape(-1, len(self.scores))
            if len(scores := scores[~np.isnan(scores).all(axis=1)]) < 2:
                return np.full((3, len(self.scores)), np.nan)
            ends = np.quantile(scores, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2], axis=0)
            return np.vstack([scores.std(axis=0, ddof=1), ends])
        count = len(self.folds)
        if count < 2:
            return np.full((3, len(self.scores)), np.nan)
        # Nadeau and Bengio (2003): folds share their training rows, so more of them help little.
        n_trained = sum(np.count_nonzero(np.bincount(rows)) for rows, _ in self.study.splits)
        overlap = len(self.tested) / n_trained
        error = np.std([f.scores for f in self.folds], axis=0, ddof=1) * np.sqrt(
            1 / count + overlap
        )
        reach = student.ppf((1 + _LEVEL) / 2, count - 1) * error
        return np.array([error, self.scores - reach, self.scores + reach])

    def _resamples(self) -> Iterator[Ints]:
        """Bootstrap samples of the held-out rows or groups, in which no class is lost."""
        seen, entries = np.unique(self.tested, return_inverse=True)
        sampling = self.study.rows.sampling.rows(seen)
        random = np.random.default_rng(self.study.seed)
        strata = sampling.strata
        for _ in range(_RESAMPLES if sampling.n_units > 1 else 0):
            counts = sampling.bootstrap(random)
            for lost in () if strata is None else np.setdiff1d(strata, strata[counts > 0]):
                counts[sampling.units == random.choice(sampling.units[strata == lost])] = 1
            yield np.repeat(np.arange(len(entries)), counts[entries])


def runs_of(study: Study, by_split: list[list[Fold]]) -> list[Run]:
    return [Run(study, list(folds)) for folds in zip(*by_split, strict=True)]


def best_of(runs: list[Run]) -> Run:
    """By the first metric; the earliest wins a tie."""
    return max(runs, key=lambda run: np.nan_to_num(run.scores[0], nan=-np.inf))


def simplest_of(runs: list[Run]) -> Run:
    """The one with the fewest columns, of those within a standard error of the best."""
    best = best_of(runs)
    enough = best.scores[0] - np.nan_to_num(best.spread[0, 0])
    near = [run for run in runs if run.scores[0] >= enough] or [best]
    return min(near, key=lambda run: (run.n_selected, -run.scores[0]))
