"""`recipe` and `Recipe`: where steps, scikit-learn and evaluation come together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fsteps.core.arguments import Jobs, checked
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
    from fsteps.evaluation.evaluate import Evaluation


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
        data: A pandas, Polars, Arrow or Dask frame. It can wait until `prep`.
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

    def to_sklearn(self, model: Any = None) -> "RecipeEstimator":
        """A scikit-learn transformer; or, given a model, a whole estimator that ends in it.

        Its parameters are named `<step id>__<argument>` and `model__<argument>`. Only a whole
        estimator can have steps that change the outcome or the rows.
        """
        from fsteps.adapter.estimators import adapter

        return adapter(replace(self, source=None), model)

    def evaluate(
        self,
        model: Any,
        data: Any = None,
        *,
        cv: Any = 5,
        groups: Any = None,
        scoring: Any = None,
        grid: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]] | None = None,
        random_state: int = 0,
        n_jobs: int = -1,
        progress: Progress = None,
    ) -> "Evaluation":
        """Cross-validate the recipe and a model, prepping again inside every fold.

        Args:
            model: A scikit-learn classifier or regressor.
            data: The rows; by default, those that the recipe was made with.
            cv: How many shuffled folds, stratified for classes; or a scikit-learn splitter or splits.
            groups: A column's name, or a label per row. A group's rows stay in one fold.
            scoring: A scikit-learn scorer or its name; by default, accuracy or R squared.
            grid: Values to try, by `<step id>__<argument>` or `model__<argument>`.
            random_state: Seeds the folds, and the model if it has no seed of its own.
            n_jobs: How many folds to run at once; -1 is all cores.
            progress: As for `prep`.
        """
        from fsteps.evaluation.evaluate import evaluate

        workers = Workers(checked("n_jobs", n_jobs, Jobs), progress, "evaluate")
        frame = self.training_source(data).in_memory()
        with blame("evaluate"):
            return evaluate(
                replace(self, source=None),
                model,
                frame,
                cv,
                groups,
                scoring,
                grid,
                random_state,
                workers,
            )
