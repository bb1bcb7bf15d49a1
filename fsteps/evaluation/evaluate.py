"""Honest cross-validation: the recipe is prepped again inside every fold."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring as scorer_for
from sklearn.model_selection import ParameterGrid

from fsteps.adapter.estimators import RecipeModel, plain_targets
from fsteps.core.arguments import Estimator, Seed, Several, checked
from fsteps.core.columns import Name
from fsteps.core.outcome import task_of
from fsteps.core.related_rows import passed_sampling
from fsteps.core.roles import OUTCOME, PREDICTOR
from fsteps.numerics.sampling import Sampling, Split
from fsteps.numerics.stability import stability
from fsteps.recipes.plain import PlainRecipe
from fsteps.runtime.errors import FstepsError, blame, require_extra, suggestion
from fsteps.runtime.workers import Workers
from fsteps.scoring.estimators import baseline_model, seeded, seeded_splits
from fsteps.selection.base import KEEP_ARGUMENTS
from fsteps.selection.result import FittedSelection
from fsteps.selection.wrappers import check_scoring

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `Recipe.evaluate` found. Each table starts with the grid's parameters.

    Attributes:
        summary: A row per grid point: the mean `score`, its `std_error`, the `baseline` score of a
            model with no predictors, Nogueira's `stability` of the folds' selections, and the mean
            `n_selected`.
        folds: A row per grid point and `fold`: `score`, `baseline`, `n_selected` and `selected`.
        frequency: A row per grid point and selected `variable`: the `count` and `frequency` of
            folds that kept it.
    """

    summary: pd.DataFrame
    folds: pd.DataFrame
    frequency: pd.DataFrame
    parameters: list[str]
    scoring: str

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw score and stability against the number of columns."""
        require_extra("plot", "matplotlib")
        from fsteps.report.plots import plot_evaluation

        return plot_evaluation(self.summary, self.parameters, self.scoring, ax)

    def __repr__(self) -> str:
        return f"{self.scoring} over {self.folds['fold'].nunique()} folds\n{self.summary.to_string(index=False)}"


class _Result(NamedTuple):
    score: float
    baseline: float
    selected: list[Name]
    candidates: list[Name]


@dataclass(frozen=True, eq=False)
class _Job:
    frame: pd.DataFrame
    outcomes: list[Name]
    splits: list[Split]
    candidates: dict[int, RecipeModel]
    """By grid point, in the order in which each can reuse the most of the one before."""
    baseline: Any
    scorer: Any


def evaluate(
    recipe: PlainRecipe,
    model: Any,
    frame: pd.DataFrame,
    cv: Any,
    groups: Any,
    scoring: Any,
    grid: Any,
    seed: int,
    workers: Workers,
) -> Evaluation:
    model = seeded(checked("model", model, Estimator), checked("random_state", seed, Seed))
    check_scoring(scoring)
    table, schema = recipe.blueprint.read(frame)
    outcomes = schema.with_role(OUTCOME)
    if not outcomes:
        raise FstepsError('it needs an outcome. Give the recipe one, as in recipe("y ~ .", data).')
    points = list(ParameterGrid(grid or {}))
    splits = _splits(frame, outcomes, is_classifier(model), cv, groups, seed)
    if (
        not is_classifier(model)
        and scoring in (None, "r2")
        and min(len(test) for _, test in splits) < 2
    ):
        raise FstepsError(
            'R squared needs two rows in each fold. Use scoring="neg_mean_squared_error".'
        )
    with suppress(FstepsError):  # A step that needs the task will say what is wrong with it.
        # A fold has fewer distinct values than the whole, and might pass for classes.
        if all(task_of(table, name, recipe.blueprint.task) == "regression" for name in outcomes):
            recipe = replace(recipe, blueprint=replace(recipe.blueprint, task="regression"))
    whole = RecipeModel(recipe, model)
    job = _Job(
        frame,
        outcomes,
        splits,
        _candidates(whole, points),
        baseline_model(is_classifier(model)),
        scorer_for(whole, scoring),
    )
    by_fold = workers.distribute(_run_fold, job, len(splits))
    name = scoring or ("accuracy" if is_classifier(model) else "r2")
    results = [[fold[number] for fold in by_fold] for number in range(len(points))]
    return _tabulate(points, results, name if isinstance(name, str) else "score")


def _candidates(whole: RecipeModel, points: list[dict[str, Any]]) -> dict[int, RecipeModel]:
    def reuse_order(number: int) -> Any:
        # Points that share their scores go together, the longest greedy search first.
        point = points[number]
        keeps = {
            name: value
            for name, value in point.items()
            if name.rsplit("__", 1)[-1] in KEEP_ARGUMENTS
        }
        rest = [
            repr(value)
            for name, value in point.items()
            if name not in keeps and not name.startswith("model")
        ]
        return rest, [
            -(value or 0) if name.endswith("top_p") else value or 0 for name, value in keeps.items()
        ]

    candidates: dict[int, RecipeModel] = {}
    for number in sorted(range(len(points)), key=reuse_order):
        for name in points[number]:
            if "__" not in name and name != "model":
                advice = suggestion(name, whole.get_params()) or " Write <step id>__<argument>."
                raise FstepsError(f"grid has no parameter {name!r}.{advice}")
        candidates[number] = clone(whole).set_params(**points[number])
    return candidates


def _run_fold(job: _Job, fold: int) -> dict[int, _Result]:
    training, test = (job.frame.iloc[rows] for rows in job.splits[fold])
    x, y = test.drop(columns=job.outcomes), plain_targets(test[job.outcomes])
    results, prepped = {}, None
    with blame(f"fold {fold + 1}"):
        blind = clone(job.baseline).fit(training, plain_targets(training[job.outcomes]))
        baseline = job.scorer(blind, x, y)
        for number, candidate in job.candidates.items():
            recipe = candidate.recipe
            prepped = (
                prepped.with_blueprint(recipe.blueprint)
                if prepped
                else recipe.prep(training, n_jobs=1, progress=False)
            )
            fitted = clone(candidate).fit_to(prepped)
            offered = [
                name
                for step in prepped.trained.steps
                if isinstance(step, FittedSelection)
                for name in step.columns
            ]
            selected = prepped.trained.outputs.with_role(PREDICTOR)
            results[number] = _Result(job.scorer(fitted, x, y), baseline, selected, offered)
    return results


def _splits(
    frame: pd.DataFrame, outcomes: list[Name], classes: bool, cv: Any, groups: Any, seed: int
) -> list[Split]:
    """Training and test positions, among the rows that have an outcome."""
    known = np.flatnonzero(frame[outcomes].notna().to_numpy().all(axis=1))
    y = frame[outcomes].iloc[known]
    labels = None if groups is None else passed_sampling(frame, groups).groups
    its_labels = None if labels is None else labels[known]
    if hasattr(cv, "get_n_splits"):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")  # Checked below.
            within = seeded_splits(cv, seed, known, plain_targets(y), its_labels)
    elif np.iterable(cv) and not isinstance(cv, str):
        within = [
            (np.flatnonzero(np.isin(known, a)), np.flatnonzero(np.isin(known, b))) for a, b in cv
        ]
    else:
        count = checked("cv", cv, Several)
        units = len(known) if its_labels is None else len(np.unique(its_labels))
        if count > units:
            raise FstepsError(
                f"cv={count} needs as many {'rows' if groups is None else 'groups'}, but there are {units}."
            )
        strata = pd.factorize(y.iloc[:, 0])[0] if classes else np.zeros(len(known), dtype=int)
        sampling = Sampling.of(len(known), strata, its_labels)
        within = sampling.folds(count, seed, spare_lone_rows=strata.max() == 1)
    splits = [(known[training], known[test]) for training, test in within]
    if labels is not None and any(
        np.isin(labels[test], labels[training]).any() for training, test in splits
    ):
        raise FstepsError(
            "cv puts rows of one group on both sides of a fold. Give a number, or a group splitter."
        )
    return splits


def _tabulate(
    points: list[Mapping[str, Any]], results: list[list[_Result]], scoring: str
) -> Evaluation:
    summary, by_fold, frequency = [], [], []
    for point, its_results in zip(points, results, strict=True):
        universe = pd.Index(
            list(dict.fromkeys(name for r in its_results for name in (*r.candidates, *r.selected)))
        )
        kept = np.array([universe.isin(result.selected) for result in its_results])
        scores = pd.Series([result.score for result in its_results])
        summary.append(
            {
                **point,
                "score": scores.mean(skipna=False),
                "std_error": scores.sem(),
                "baseline": np.mean([result.baseline for result in its_results]),
                "stability": stability(kept),
                "n_selected": kept.sum(axis=1).mean(),
            }
        )
        for fold, (score, baseline, selected, _) in enumerate(its_results, 1):
            by_fold.append(
                {
                    **point,
                    "fold": fold,
                    "score": score,
                    "baseline": baseline,
                    "n_selected": len(selected),
                    "selected": selected,
                }
            )
        counts = kept.sum(axis=0)
        for j in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
            frequency.append(
                {
                    **point,
                    "variable": universe[j],
                    "count": counts[j],
                    "frequency": counts[j] / len(kept),
                }
            )
    parameters = list(dict.fromkeys(name for point in points for name in point))
    frequencies = pd.DataFrame(frequency, columns=[*parameters, "variable", "count", "frequency"])
    return Evaluation(
        pd.DataFrame(summary), pd.DataFrame(by_fold), frequencies, parameters, scoring
    )
