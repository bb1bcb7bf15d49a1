"""Honest cross-validation: the recipe is prepped again inside every fold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from fsteps.core.arguments import Estimator, Seed, at_least, checked
from fsteps.evaluation import grid as grids
from fsteps.evaluation import tables
from fsteps.evaluation.estimates import Run, best_of, runs_of, simplest_of
from fsteps.evaluation.findings import Findings
from fsteps.evaluation.folds import Fold, Study, run_fold, try_candidates
from fsteps.evaluation.metrics import is_several, positive_class, read_metrics
from fsteps.evaluation.result import Evaluation
from fsteps.evaluation.rows import RecipeName, read_rows, settled_cv
from fsteps.numerics.ranking import ROUNDING
from fsteps.recipes.plain import PlainRecipe
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import FstepsError, blame
from fsteps.runtime.workers import ONE_THREAD, Workers, shares_the_interpreter
from fsteps.scoring.splits import DEFAULT_FOLDS
from fsteps.scoring.user_models import is_linear

_LIGHT_CELLS = 2**20


def evaluate(
    recipes: Mapping[RecipeName, PlainRecipe],
    frames: Mapping[RecipeName, pd.DataFrame],
    model: Any,
    workers: Workers,
    cv: Any,
    groups: Any,
    scoring: Any,
    positive: Any,
    grid: Any,
    nested: bool,
    permutations: int,
    seed: int,
) -> Evaluation:
    model, seed = checked("model", model, Estimator), checked("random_state", seed, Seed)
    permutations = checked("permutations", permutations, Annotated[int, at_least(0)])
    if checked("nested", nested, bool) and not grid:
        raise FstepsError("nested=True searches a grid inside each fold, so it needs grid=.")
    recipes = {name: _fixed_to(frames[name], recipe) for name, recipe in recipes.items()}
    rows = read_rows({name: r.blueprint for name, r in recipes.items()}, frames, model, groups)
    candidates = grids.candidates(recipes, model, grid, rows, seed)
    positive = positive_class(positive, rows)
    metrics = read_metrics(scoring, positive, rows, candidates)
    cv = settled_cv(cv, rows, next(iter(frames.values())), seed)
    inner = (cv if isinstance(cv, int) else DEFAULT_FOLDS) if nested else None
    study = Study(rows, rows.splits(cv, seed), candidates, metrics, seed, inner)
    if _is_light(study) and shares_the_interpreter():
        study, workers = replace(study, workers=workers.quiet()), replace(workers, n_jobs=1)

    runs = _runs(study, workers)
    search = _runs(study.for_scores(inner_folds=None), workers) if nested else runs
    p_values = _p_values(runs, cv, permutations, workers) if permutations else None
    layout = tables.Layout(runs, nested, is_several(scoring))
    return Evaluation(
        summary=layout.summary(p_values, workers),
        folds=layout.folds(),
        frequency=layout.frequency(),
        predictions=layout.predictions(),
        parameters=layout.parameters,
        scoring=metrics[0].name,
        _findings=Findings.of(runs, best_of(search), simplest_of(search), positive),
    )


def _is_light(study: Study) -> bool:
    """Whether a fold is mostly Python, so that threads would only wait for each other."""
    models = (candidate.estimator.model for candidate in study.candidates)
    return study.rows.frame.size < _LIGHT_CELLS and all(map(is_linear, models))


def _fixed_to(frame: pd.DataFrame, recipe: PlainRecipe) -> PlainRecipe:
    """With its roles settled, so that they are the same in every fold."""
    blueprint = recipe.blueprint
    blueprint = blueprint.fixed_to(frame) if blueprint.layout is None else blueprint
    return replace(recipe, blueprint=blueprint, source=None)


def _runs(study: Study, workers: Workers) -> list[Run]:
    work = run_fold if study.inner_folds is None else _search_in_fold
    return runs_of(study, workers.distribute(work, study, len(study.splits)))


def _search_in_fold(study: Study, number: int) -> list[Fold]:
    """Each recipe's best grid point, as the training rows alone judge it, tried on the test rows."""
    split, count = study.splits[number], study.inner_folds or DEFAULT_FOLDS
    with blame(f"fold {number + 1}"):
        with blame("inner search"):
            splits = study.rows.splits_within(split[0], count, study.seed)
            inner = study.for_scores(splits=splits, metrics=study.metrics[:1], inner_folds=None)
            runs = _runs(inner, ONE_THREAD)
        winners = [
            best_of([run for run in runs if run.recipe == name]) for name in study.rows.frames
        ]
        return try_candidates(study, split, [run.folds[0].candidate for run in winners])


def _best_when_shuffled(job: tuple[Study, Any], number: int) -> Floats:
    study, cv = job
    with blame(f"permutation {number + 1}"):
        rows = study.rows.shuffled(np.random.default_rng([study.seed, number]))
        runs = _runs(study.for_scores(rows=rows, splits=rows.splits(cv, study.seed)), ONE_THREAD)
        return np.asarray(np.fmax.reduce([run.scores for run in runs]))


def _p_values(runs: list[Run], cv: Any, count: int, workers: Workers) -> Floats:
    """By run and metric. Taking each shuffle's best allows for the choice among the runs."""
    job, workers = (runs[0].study, cv), replace(workers, label="permutations")
    by_chance = np.array(workers.distribute(_best_when_shuffled, job, count))
    scores = np.array([run.scores for run in runs])
    beaten = (by_chance[:, None] < scores - ROUNDING * np.abs(scores)).sum(axis=0)
    return np.where(np.isnan(scores), np.nan, (count + 1 - beaten) / (count + 1))
