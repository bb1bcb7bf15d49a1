"""`recipe` and `Recipe`: where steps, scikit-learn and evaluation come together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fsteps.core.arguments import Estimator, Jobs, checked
from fsteps.core.blueprint import Blueprint
from fsteps.core.formula import Formula
from fsteps.core.selectors import flatten
from fsteps.frames.source import Source
from fsteps.generated.methods import StepMethods
from fsteps.numerics.outcomes import Task
from fsteps.recipes.plain import PlainRecipe
from fsteps.runtime.errors import FstepsError, blame
from fsteps.runtime.workers import Progress, Workers

if TYPE_CHECKING:
    from fsteps.adapter.estimators import RecipeEstimator
    from fsteps.evaluation.result import Evaluation

Grid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]


def recipe(
    formula: str | None = None,
    data: Any = None,
    *,
    outcome: str | int | Sequence[str | int] | None = None,
    task: Task | None = None,
) -> "Recipe":
    """Start a recipe, by saying which columns are outcomes and which are predictors.

    Args:
        formula: Such as "y ~ .", "y ~ a + b", "y ~ . - id", "y1 + y2 ~ .", "Surv(time, event) ~ ."
            or "~ .", with backticks around odd names.
            It assigns roles and computes nothing.
        data: A pandas, Polars, Arrow or Dask frame, or an AnnData. It can wait until `prep`.
        outcome: Instead of a formula, the outcome's name; every other column is a predictor.
        task: Overrides the task that the outcome's values suggest.
    """
    with blame("recipe"):
        if hasattr(formula, "columns"):
            raise FstepsError(
                'the formula comes first. Write recipe("y ~ .", data), or recipe(data=data, outcome="y").'
            )
        task, outcomes = (
            checked("task", task, Task | None),
            flatten(outcome if outcome is not None else ()),
        )
        if checked("formula", formula, str | None) is not None:
            if outcome is not None:
                raise FstepsError("give a formula or outcome=, not both.")
            if (parsed := Formula.parse(str(formula))).is_survival:
                if task not in (None, "survival"):
                    raise FstepsError(f"Surv(...) has the task 'survival', not {task!r}.")
                task = "survival"
        named = parsed.outcomes if formula else outcomes
        if task == "survival" and (named or data is not None) and len({*named}) != 2:
            raise FstepsError('survival needs a time and an event, as in "Surv(time, event) ~ .".')
        blueprint = Blueprint(formula, outcomes, task)
    if data is None:
        return Recipe(blueprint)
    source = Source.for_prep(data)
    return Recipe(blueprint.fixed_to(source.frame), source)


class Recipe(PlainRecipe, StepMethods):
    """Roles and steps, not yet fitted. Every method returns a new recipe. Make one with `recipe`."""

    def to_sklearn(self, model: Any = None, *, sparse: bool = False) -> "RecipeEstimator":
        """A scikit-learn transformer; or, given a model, a whole estimator that ends in it.

        Its parameters are named `<step id>__<argument>` and `model__<argument>`. Only a whole
        estimator can have steps that change the outcome or the rows. With `sparse`, the
        transformer returns a SciPy sparse matrix, and the model is given one.
        """
        from fsteps.adapter.estimators import transformer
        from fsteps.adapter.model import RecipeModel

        bare, sparse = replace(self, source=None), checked("sparse", sparse, bool)
        if model is None:
            return transformer(bare, sparse)
        return RecipeModel(bare, checked("model", model, Estimator), sparse)

    def evaluate(
        self,
        model: Any,
        data: Any = None,
        *,
        cv: Any = 5,
        groups: Any = None,
        scoring: Any = None,
        positive: Any = None,
        grid: Grid | None = None,
        nested: bool = False,
        permutations: int = 0,
        random_state: int = 0,
        n_jobs: int = -1,
        progress: Progress = None,
    ) -> "Evaluation":
        """Cross-validate the recipe and a model, prepping again inside every fold.

        Args:
            model: A scikit-learn classifier or regressor, or a scikit-survival model.
            data: The rows; by default, those that the recipe was made with.
            cv: How many shuffled folds, stratified by class or event; or a scikit-learn splitter
                or splits.
            groups: A column's name, or a label per row. It means what the role "group" does.
            scoring: A scikit-learn scorer or its name; by default, accuracy, R squared or
                "concordance". Of several in a list or dict, the first decides what is best.
            positive: The class that precision, recall and the curves are about. Of two, it is by
                default the label 1, or else the last level.
            grid: Values to try, by `<step id>__<argument>` or `model__<argument>`.
            nested: Whether to search the grid inside each fold, for a score that is not optimistic.
            permutations: How often to repeat it all on shuffled outcomes, for a `p_value`.
            random_state: Seeds the folds and shuffles, and the model if it has no seed of its own.
            n_jobs: How many folds to run at once; -1 is all cores.
            progress: As for `prep`.
        """
        from fsteps.evaluation.evaluate import evaluate

        workers = Workers(checked("n_jobs", n_jobs, Jobs), progress, "evaluate")
        frames: dict[str | None, Any] = {None: self.training_source(data).in_memory()}
        with blame("evaluate"):
            return evaluate(
                {None: self}, frames, model, workers,
                cv, groups, scoring, positive, grid, nested, permutations, random_state,
            )  # fmt: skip


def compare(
    recipes: Mapping[str, Recipe],
    model: Any,
    data: Any = None,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    positive: Any = None,
    grid: Grid | None = None,
    nested: bool = False,
    permutations: int = 0,
    random_state: int = 0,
    n_jobs: int = -1,
    progress: Progress = None,
) -> "Evaluation":
    """Evaluate several recipes, by name, on the same folds. The tables add `recipe`.

    The other arguments are those of `Recipe.evaluate`. A step's entry in `grid` is for the recipes
    that have that step. All must have the same rows, outcome and case weights.
    """
    from fsteps.evaluation.evaluate import evaluate

    with blame("compare"):
        workers = Workers(checked("n_jobs", n_jobs, Jobs), progress, "compare")
        if not (named := checked("recipes", recipes, Mapping[str, Recipe])):
            raise FstepsError(
                'recipes is empty. Give them by name, as in {"all": rec, "few": other}.'
            )
        frames = {name: each.training_source(data).in_memory() for name, each in named.items()}
        return evaluate(
            named, frames, model, workers,
            cv, groups, scoring, positive, grid, nested, permutations, random_state,
        )  # fmt: skip
