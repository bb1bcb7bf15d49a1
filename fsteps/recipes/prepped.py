"""Recipes after prep."""

from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from fsteps.core import baking
from fsteps.core.arguments import checked
from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Name
from fsteps.core.fitted import tidy_frame
from fsteps.core.pandas_io import to_frame
from fsteps.core.roles import OUTCOME, PREDICTOR
from fsteps.core.selectors import Columns, Selector, all_predictors, flatten, resolve
from fsteps.core.training import Trained, TrainingRows, retrain
from fsteps.frames import source as frames
from fsteps.frames.matrices import to_sparse_frame
from fsteps.report import overview
from fsteps.runtime.errors import FstepsError, blame, listing, require_extra
from fsteps.selection.result import FittedSelection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PLANS = 32


class PreppedRecipe:
    """A fitted recipe, as `Recipe.prep` and `fsteps.load` return it."""

    def __init__(
        self,
        trained: Trained,
        rows: TrainingRows | None = None,
        source: frames.Source | None = None,
    ) -> None:
        self.trained, self._rows, self._source = trained, rows, source
        self._plans: dict[Any, baking.Plan] = {}

    @cached_property
    def _optional(self) -> list[Name]:
        roles = self.trained.inputs.roles
        return roles.names.at(np.flatnonzero(~roles.marks(PREDICTOR)))

    def __reduce__(self) -> tuple[Any, ...]:
        return PreppedRecipe, (self.trained,)  # Without the training rows.

    def __deepcopy__(self, memo: Any) -> "PreppedRecipe":
        return self

    def bake(self, new_data: Any = None, *columns: Columns, sparse: bool = False) -> Any:
        """Apply the steps to new data, or with None, return the processed training rows.

        New data needs only `required_columns`. A pandas, Polars, Arrow or Dask frame, or an AnnData,
        gives one of its own kind. A dict is one row and a list of dicts is several; both give a
        DataFrame.

        Args:
            new_data: The rows to process.
            *columns: Which of the finished columns to return; by default, all that can be.
            sparse: Whether to return the numeric predictors as sparse columns, or a sparse `X`.
        """
        terms = flatten(columns) if columns else None
        finish: Any = to_frame
        if sparse is not False and checked("sparse", sparse, bool):
            finish = partial(to_sparse_frame, set(self.trained.outputs.with_role(PREDICTOR)))
        if new_data is None:
            finished = self.training_rows("bake() without data").frame(self._wanted(terms), finish)
            assert self._source is not None
            return self._source.restore(finished, self.trained.steps)
        plan = self.plan(terms, frames.labels_of(new_data))
        return frames.bake(replace(plan, finish=finish) if sparse else plan, new_data)

    def _wanted(self, terms: tuple[Any, ...] | None) -> list[Name]:
        with blame("bake"):
            return (
                list(self.trained.outputs.kinds)
                if terms is None
                else resolve(terms, self.trained.outputs)
            )

    def plan(
        self, terms: tuple[Any, ...] | None, labels: Any, row_steps: bool = True
    ) -> baking.Plan:
        absent = frozenset(name for name in self._optional if name not in labels)
        key = terms, absent, row_steps
        if (plan := self._plans.get(key)) is None:
            named = {term for term in terms or () if not isinstance(term, Selector)}
            wanted = self._wanted(terms)
            plan = baking.make_plan(self.trained, wanted, absent, named, row_steps)
            if (
                terms and not plan.outputs
            ):  # Asking only for what is absent is an error, as naming it is.
                plan = baking.make_plan(self.trained, wanted, absent, set(wanted), row_steps)
            if len(self._plans) < _MOST_PLANS:
                self._plans[key] = plan
        return plan

    @property
    def required_columns(self) -> list[Name]:
        """The raw columns that the surviving predictors come from: all that new data needs."""
        return self.plan((all_predictors(),), ()).inputs

    def step(self, id: str | int) -> Any:
        """The fitted step with this id or number. A selection step has `scores`, `selected` and `exclude`."""
        return self.trained.steps[self.trained.blueprint.position(id)]

    def tidy(self, step: str | int | None = None, type: str | None = None) -> pd.DataFrame:
        """A row per step; or, given a step's id or its number from 1, what that step learned.

        Args:
            step: The step.
            type: For UBayFS, "scores", "votes", "constraints", "blocks" or "metrics".
        """
        if step is None and type is None:
            return overview.step_table(self.trained.blueprint.steps, trained=True)
        fitted = self._last_selection() if step is None else self.step(step)
        tables = {
            "scores" if isinstance(fitted, FittedSelection) else None: fitted.tidy,
            **fitted.tables(),
        }
        if type is not None and type not in tables:
            known = f"Its types are {listing(tables)}." if None not in tables else "Leave type out."
            raise FstepsError(f"Step {fitted.id!r} has no table of type {type!r}. {known}")
        return tidy_frame(tables.get(type, fitted.tidy)(), fitted.id)

    def _last_selection(self) -> FittedSelection:
        for fitted in reversed(self.trained.steps):
            if isinstance(fitted, FittedSelection):
                return fitted
        raise FstepsError("The recipe has no selection step.")

    def summary(self) -> pd.DataFrame:
        """A row per finished column: `variable`, `type`, `role` and `source`."""
        return overview.column_table(self.trained.outputs)

    def revise(self, id: str | int, **params: Any) -> "PreppedRecipe":
        """Change one step's arguments, with the result of `update` and `prep` but not the wait.

        Earlier steps are reused, and so are the step's scores or votes if nothing that they depend
        on has changed.
        """
        return self.with_blueprint(self.trained.blueprint.updated(id, params))

    def with_blueprint(self, blueprint: Blueprint) -> "PreppedRecipe":
        rows = self.training_rows("revise")
        pairs = zip(self.trained.blueprint.steps, blueprint.steps, strict=True)
        changed = next((position for position, (old, new) in enumerate(pairs) if old != new), None)
        return (
            self
            if changed is None
            else PreppedRecipe(*retrain(self.trained, rows, blueprint, changed), self._source)
        )

    def training_rows(self, purpose: str) -> TrainingRows:
        if self._rows is None:
            raise FstepsError(
                f"{purpose} needs the training rows, which a saved or pickled recipe does not hold. "
                "Pass data to bake, or prep the recipe again."
            )
        return self._rows

    def invert(self, values: Any, outcome: str | int | None = None) -> Any:
        """Put predictions back on the outcome's original scale, after `step_log` and the like.

        Args:
            values: An array or series; with several outcomes, a column for each.
            outcome: Which outcome the values are for, if there are several.
        """
        outcomes = self.trained.outputs.with_role(OUTCOME)
        if (outcome is not None and outcome not in outcomes) or not outcomes:
            raise FstepsError(
                f"invert needs an outcome of the recipe. Its outcomes are {outcomes}."
            )
        outcomes = outcomes if outcome is None else [outcome]
        if isinstance(values, pd.DataFrame) and set(values.columns).issubset(outcomes):
            return values.apply(lambda column: self.invert(column, column.name))
        array = np.asarray(values)
        if len(outcomes) > 1 and array.shape[1:] != (len(outcomes),):
            raise FstepsError(
                f"Give a column for each of {listing(outcomes)}, or choose one with outcome=."
            )
        by_outcome = zip(outcomes, array.reshape(-1, len(outcomes)).T, strict=True)
        result = np.column_stack(
            [baking.invert(self.trained, *pair) for pair in by_outcome]
        ).reshape(array.shape)
        if isinstance(values, pd.Series):
            return pd.Series(result, values.index, name=values.name)
        return (
            pd.DataFrame(result, values.index, values.columns)
            if isinstance(values, pd.DataFrame)
            else result[()]
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file of JSON and arrays, for `fsteps.load`. It holds no code and no training rows."""
        from fsteps.saving.archive import save

        save(self.trained, path)

    def plot(
        self,
        step: str | int | None = None,
        type: Literal["scores", "path", "volcano"] = "scores",
        *,
        top: int = 30,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw a selection step's best scores, or for UBayFS its priors, votes and constraints.

        Args:
            step: The step; by default, the last selection step.
            type: "path" draws a greedy step's criterion, pick by pick, and "volcano" a test's
                p-values against its effects.
            top: The most columns to name.
            ax: The Matplotlib axes to draw on; by default, those of a new figure.
        """
        require_extra("plot", "matplotlib")
        from fsteps.report.plots import plot_step

        return plot_step(self._last_selection() if step is None else self.step(step), type, top, ax)

    def __repr__(self) -> str:
        return overview.as_text(overview.of_trained(self.trained))

    def _repr_html_(self) -> str:
        return overview.as_html(overview.of_trained(self.trained))


def load(path: str | PathLike[str]) -> PreppedRecipe:
    """Read a file written by `PreppedRecipe.save`. Loading runs no code from the file."""
    from fsteps.saving.archive import load as load_trained

    return PreppedRecipe(load_trained(path))
