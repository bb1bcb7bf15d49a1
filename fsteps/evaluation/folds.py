"""One fold's work: prepping again, fitting, and asking about the held-out rows."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from fsteps.adapter.model import RecipeModel
from fsteps.core.columns import Name
from fsteps.core.pandas_io import rows_of
from fsteps.core.roles import PREDICTOR
from fsteps.evaluation.grid import Candidate, in_order_of_reuse
from fsteps.evaluation.rows import RecipeName, Rows
from fsteps.frames.source import Source
from fsteps.numerics.concordance import concordance
from fsteps.numerics.outcomes import Survival
from fsteps.numerics.sampling import Split
from fsteps.recipes.plain import prepare
from fsteps.recipes.prepped import PreppedRecipe
from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.errors import blame
from fsteps.runtime.workers import ONE_THREAD, Workers
from fsteps.scoring.answers import Answers, methods_of
from fsteps.scoring.metrics import Metric
from fsteps.scoring.user_models import baseline_model, fit_model, ignores_names
from fsteps.selection.result import FittedSelection

_ROW_BY_ROW = ("accuracy", "neg_mean_", "neg_median_", "neg_root_mean_", "neg_max_")


@dataclass(frozen=True, eq=False)
class Study:
    """All that a worker needs."""

    rows: Rows
    splits: list[Split]
    candidates: list[Candidate]
    metrics: list[Metric]
    seed: int
    inner_folds: int | None = None
    """If set, each fold searches the grid in so many folds of its own."""
    is_shown: bool = True
    """False where only the scores matter, and so no baseline, predictions or stability."""
    workers: Workers = ONE_THREAD
    """For prep."""

    def for_scores(self, **changes: Any) -> "Study":
        return replace(self, is_shown=False, **changes)

    @property
    def asks_models(self) -> bool:
        """Whether some scorer gets the model and the rows themselves, instead of `Answers`."""
        return not all(_takes_answers(metric, self.rows) for metric in self.metrics)

    def methods(self, model: Any) -> list[str]:
        """The ways in which to ask a classifier."""
        methods = methods_of(model, len(self.rows.levels))
        asked = {method for metric in self.metrics for method in metric.asks(methods)}
        if self.is_shown:  # A search may choose models that have only their decisions in common.
            asked.update(methods if self.inner_folds else methods[:2])
        return [method for method in methods if method in asked]


@dataclass(frozen=True, eq=False)
class Fold:
    """How a candidate did on one split.

    Attributes:
        scores: By metric, as is `baseline`. NaN where the test rows are too few for one.
        selected: The predictors that reached the model.
        offered: The columns that selection steps chose among, and `kept` those that they kept.
    """

    candidate: int
    answers: Answers
    scores: Floats
    baseline: Floats
    selected: list[Name]
    offered: list[Name]
    kept: set[Name]


def _takes_answers(metric: Metric, rows: Rows) -> bool:
    return metric.is_named and rows.truth.ndim == 1


def is_scorable(rows: Rows, test: Ints) -> bool:
    """Whether every metric can be taken over just these rows."""
    y = rows.truth[test]
    if rows.task == "survival":
        return not np.isnan(concordance(Survival(y["time"], y["event"]), np.zeros(len(y))))
    return len(test) > 1 and (rows.classes is None or len(pd.unique(y)) == len(rows.classes))


def fitted_baseline(rows: Rows, training: Ints) -> Any:
    y, sampling = rows.truth[training], rows.sampling.rows(training)
    return fit_model(baseline_model(rows.task), training[:, None], y, sampling, 0)


def run_fold(study: Study, number: int) -> list[Fold]:
    with blame(f"fold {number + 1}"):
        return try_candidates(study, study.splits[number], list(range(len(study.candidates))))


def try_candidates(study: Study, split: Split, numbers: list[int]) -> list[Fold]:
    rows, (training, test) = study.rows, split
    tried, sampling = [study.candidates[n] for n in numbers], rows.sampling.rows(training)
    baseline = _baseline_scores(study, split, tried[0].recipe) if study.is_shown else np.empty(0)
    folds: dict[int, Fold] = {}
    prepped, last = None, tried[0]
    for place in in_order_of_reuse(tried):
        candidate = tried[place]
        name, recipe = candidate.recipe, candidate.estimator.recipe
        blueprint, model = recipe.blueprint, candidate.estimator.model
        unlabelled = not study.asks_models and ignores_names(model)
        with nullcontext() if name is None else blame(f"recipe {name!r}"):
            if prepped and last.recipe == name and prepped.trained.blueprint.task == blueprint.task:
                prepped = prepped.with_blueprint(blueprint)
            else:
                source = Source(rows_of(rows.frames[name], training))
                prepped, x = prepare(blueprint, source, study.workers, sampling), rows.x(name, test)
            fitted = RecipeModel(recipe, model).fit_to(prepped, {}, unlabelled)
            answers = Answers.of(fitted, x, rows.classes, study.methods(model))
            scores = np.array([_score(m, fitted, answers, x, rows, test) for m in study.metrics])
        selected, last = prepped.trained.outputs.with_role(PREDICTOR), candidate
        choices = _choices(prepped) if study.is_shown else ([], set())
        folds[place] = Fold(numbers[place], answers, scores, baseline, selected, *choices)
    return [folds[place] for place in range(len(tried))]


def _score(metric: Metric, model: Any, answers: Answers, x: Any, rows: Rows, test: Ints) -> float:
    if not (
        (metric.is_named and metric.scoring.startswith(_ROW_BY_ROW)) or is_scorable(rows, test)
    ):
        return np.nan
    asked = answers if _takes_answers(metric, rows) else model
    return metric(asked, x, rows.truth[test], rows.sampling.rows(test).weights)


def _baseline_scores(study: Study, split: Split, recipe: RecipeName) -> Floats:
    rows, (training, test) = study.rows, split
    blind = fitted_baseline(rows, training)
    x = rows.x(recipe, test) if study.asks_models else test[:, None]
    answers, scores = Answers.of(blind, x, rows.classes), np.full(len(study.metrics), np.nan)
    for number, metric in enumerate(study.metrics):
        with suppress(AttributeError):  # A scorer that looks into the model has no baseline.
            scores[number] = _score(metric.for_baseline(), blind, answers, x, rows, test)
    return scores


def _choices(prepped: PreppedRecipe) -> tuple[list[Name], set[Name]]:
    offered, kept = list[list[Name]](), set[Name]()
    for step in prepped.trained.steps:
        if isinstance(step, FittedSelection) and step.step.drop:
            offered.append(step.columns)
            kept = kept.difference(step.columns).union(step.selected)
    return in_any(offered), kept


def in_any(lists: list[list[Name]]) -> list[Name]:
    """In the order in which they first appear. The lists are often long, and all the same."""
    if lists and lists.count(lists[0]) == len(lists):
        return lists[0]
    return list(dict.fromkeys(chain.from_iterable(lists)))
