"""Recipes before prep."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from fsteps.core.arguments import Function, Jobs, Several, checked
from fsteps.core.blueprint import Blueprint
from fsteps.core.fitted import tidy_frame
from fsteps.core.roles import check_role
from fsteps.core.schema import Schema
from fsteps.core.selectors import Columns, flatten
from fsteps.core.step import Step
from fsteps.core.training import train
from fsteps.frames.source import Source
from fsteps.numerics.sampling import Sampling
from fsteps.recipes.prepped import PreppedRecipe
from fsteps.recipes.r_names import no_attribute
from fsteps.report import overview
from fsteps.runtime.errors import FstepsError, blame
from fsteps.runtime.workers import Progress, Workers


@dataclass(frozen=True, eq=False, repr=False)
class PlainRecipe:
    """All of a `Recipe` that needs no model, and so all that the adapter and `evaluate` build on."""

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

        "group" marks rows that belong together, as a patient's visits do, and "case_weights" says how
        much each row counts. Those two, and any role but "predictor" and "outcome", such as "id",
        pass through and are optional at bake.
        """
        with blame("update_role"):
            if not columns or not checked("role", role, str):
                raise FstepsError(
                    'give columns and a role, as in update_role("sample", role="id").'
                )
            check_role(role)
            changes = (*self.blueprint.role_changes, (flatten(columns), role))
        blueprint = replace(self.blueprint, role_changes=changes)
        return replace(
            self, blueprint=blueprint.fixed_to(self.source.frame) if self.source else blueprint
        )

    def prep(
        self,
        training: Any = None,
        *,
        sample: int | None = None,
        n_jobs: int = -1,
        progress: Progress = None,
    ) -> PreppedRecipe:
        """Fit every step in turn.

        Args:
            training: The training rows; by default, those that the recipe was made with.
                A Dask frame stays where it is, and is read a few whole columns at a time.
            sample: Lets the steps that need the whole table in one place, such as `step_pca`, learn
                from this many random rows. The others still learn from all.
            n_jobs: How many threads to use; -1 is all cores. It never changes the result.
            progress: By default, lasting work shows a bar in a terminal or notebook. True or False
                decides, and a function is called with the step's id, the work done and its total.
        """
        workers = Workers(
            checked("n_jobs", n_jobs, Jobs), checked("progress", progress, bool | Function | None)
        )
        source, sample = self.training_source(training), checked("sample", sample, Several | None)
        if source.lazy is None:
            return PreppedRecipe(
                *train(self.blueprint, source.frame, workers, sample=sample), source
            )
        from fsteps.cluster.training import train_on_dask

        return PreppedRecipe(*train_on_dask(self.blueprint, source.lazy, workers, sample), source)

    def training_source(self, data: Any) -> Source:
        if data is not None:
            return Source.for_prep(data)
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
            self.blueprint.read(self.source.frame)[1] if self.source else Schema.of({}, {})
        )

    if not TYPE_CHECKING:  # Type checkers would accept any name.

        def __getattr__(self, name: str) -> Any:
            raise no_attribute(f"{type(self).__name__!r} object", name)

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self) -> str:
        return overview.as_text(overview.of_blueprint(self.blueprint))

    def _repr_html_(self) -> str:
        return overview.as_html(overview.of_blueprint(self.blueprint))


def prepare(
    blueprint: Blueprint, source: Source, workers: Workers, sampling: Sampling | None = None
) -> PreppedRecipe:
    """Prep, with any groups, weights or copies that the caller knows of besides the roles."""
    return PreppedRecipe(*train(blueprint, source.frame, workers, sampling), source)
