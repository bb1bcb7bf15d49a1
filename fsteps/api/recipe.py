"""Recipes before prep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from fsteps.api.methods import StepMethods
from fsteps.api.prepped import PreppedRecipe
from fsteps.core.arguments import Function, Jobs, checked
from fsteps.core.blueprint import Blueprint
from fsteps.core.fitted import tidy_frame
from fsteps.core.formula import Formula
from fsteps.core.schema import Schema
from fsteps.core.selectors import Columns, flatten
from fsteps.core.step import Step
from fsteps.core.task import Task
from fsteps.core.training import train
from fsteps.interop.frames import Source
from fsteps.report import overview
from fsteps.runtime.errors import FstepsError, blame
from fsteps.runtime.workers import Progress, Workers

if TYPE_CHECKING:
    from fsteps.interop.evaluation import Evaluation
    from fsteps.interop.sklearn import RecipeEstimator


def recipe(
    formula: str | None = None,
    data: Any = None,
    *,
    outcome: str | int | Sequence[str | int] | None = None,
    task: Task | None = None,
) -> "Recipe":
    """Start a recipe, by saying which columns are outcomes and which are predictors.

    Args:
        formula: Such as "y ~ .", "y ~ a + b", "y ~ . - id", "y1 + y2 ~ ." or "~ .", with backticks
            around odd names. It assigns roles and computes nothing.
        data: A pandas, Polars or Arrow frame. It can wait until `prep`.
        outcome: Instead of a formula, the outcome's name; every other column is a predictor.
        task: Overrides the task that the outcome's values suggest.
    """
    with blame("recipe"):
        if hasattr(formula, "columns"):
            raise FstepsError(
                'the formula comes first. Write recipe("y ~ .", data), or recipe(data=data, outcome="y").'
            )
        if checked("formula", formula, str | None) is not None:
            Formula.parse(str(formula))
            if outcome is not None:
                raise FstepsError("give a formula or outcome=, not both.")
        blueprint = Blueprint(
            formula, () if outcome is None else flatten(outcome), checked("task", task, Task | None)
        )
    if data is None:
        return Recipe(blueprint)
    source = Source.of(data)
    return Recipe(blueprint.fixed_to(source.frame), source)


@dataclass(frozen=True, eq=False, repr=False)
class Recipe(StepMethods):
    """Roles and steps, not yet fitted. Every method returns a new recipe. Make one with `recipe`."""

    blueprint: Blueprint
    source: Source | None = None

    def add(self, step: Step) -> Self:
        """Append a step made by a `step_*` function, or one of your own."""
        if not isinstance(step, Step):
            raise FstepsError(f"add takes a step, such as step_center('x'), not {step!r}.")
        return replace(self, blueprint=self.blueprint.with_step(step))

    def update(self, id: str | int, **params: Any) -> Self:
        """Change one step's arguments. A UBayFS member's are named `<member id>__<argument>`."""
        return replace(self, blueprint=self.blueprint.updated(id, params))

    def update_role(self, *columns: Columns, role: str) -> Self:
        """Give columns of the raw data another role.

        One that is neither "predictor" nor "outcome", such as "id", passes through and is optional at bake.
        """
        with blame("update_role"):
            if not columns or not checked("role", role, str):
                raise FstepsError(
                    'give columns and a role, as in update_role("sample", role="id").'
                )
            changes = (*self.blueprint.role_changes, (flatten(columns), role))
        blueprint = replace(self.blueprint, role_changes=changes)
        return replace(
            self, blueprint=blueprint.fixed_to(self.source.frame) if self.source else blueprint
        )

    def prep(
        self, training: Any = None, *, n_jobs: int = -1, progress: Progress = None
    ) -> PreppedRecipe:
        """Fit every step in turn.

        Args:
            training: The training rows; by default, those that the recipe was made with.
            n_jobs: How many threads to use; -1 is all cores. It never changes the result.
            progress: By default, lasting work shows a bar in a terminal or notebook. True or False
                decides, and a function is called with the step's id, the work done and its total.
        """
        workers = Workers(
            checked("n_jobs", n_jobs, Jobs), checked("progress", progress, bool | Function | None)
        )
        source = self.training_source(training)
        return PreppedRecipe(*train(self.blueprint, source.frame, workers), source)

    def training_source(self, data: Any) -> Source:
        if data is not None:
            return Source.of(data)
        if self.source is None:
            raise FstepsError(
                "The recipe has no data. Pass the training rows, as in rec.prep(data)."
            )
        return self.source

    def tidy(self, step: str | int | None = None, type: str | None = None) -> pd.DataFrame:
        """A row per step; or, given a step's id or its number from 1, what that step is asked to do."""
        if type not in (None, "scores"):
            raise FstepsError(
                f"The table of type {type!r} needs a prepped recipe. Call prep first."
            )
        if step is None:
            return overview.step_table(self.blueprint.steps, trained=False)
        chosen = self.blueprint.steps[self.blueprint.position(step)]
        return tidy_frame(chosen.tidy(), chosen.id)

    def summary(self) -> pd.DataFrame:
        """A row per column of the raw data: `variable`, `type`, `role` and `source`."""
        return overview.column_table(
            self.blueprint.read(self.source.frame)[1] if self.source else Schema({}, {})
        )

    def to_sklearn(self, model: Any = None) -> "RecipeEstimator":
        """A scikit-learn transformer; or, given a model, a whole estimator that ends in it.

        Its parameters are named `<step id>__<argument>` and `model__<argument>`. Only a whole
        estimator can have steps that change the outcome or the rows.
        """
        from fsteps.interop.sklearn import adapter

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
        from fsteps.interop.evaluation import evaluate

        workers = Workers(checked("n_jobs", n_jobs, Jobs), progress, "evaluate")
        frame = self.training_source(data).frame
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

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self) -> str:
        return overview.as_text(overview.of_blueprint(self.blueprint))

    def _repr_html_(self) -> str:
        return overview.as_html(overview.of_blueprint(self.blueprint))
