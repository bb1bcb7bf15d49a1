"""Prep: fitting a blueprint's steps in turn, and holding each to the contract."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Name, is_missing
from fsteps.core.fitted import Fitted
from fsteps.core.pandas_io import ROWS_PER_FETCH
from fsteps.core.schema import OUTCOME, PREDICTOR, Schema
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.runtime.errors import FstepsError, blame, listing
from fsteps.runtime.workers import Workers

_CONVERSIONS = {
    (
        "nominal",
        "numeric",
    ): "Use all_numeric_predictors(), or add step_dummy or step_as_numeric first.",
    ("numeric", "nominal"): "Use all_nominal_predictors(), or add step_as_nominal first.",
    ("datetime", "numeric"): "Leave it out, or add step_date(..., keep_original_cols=False) first.",
    ("nominal", "datetime"): "Convert it first, with pd.to_datetime.",
}


@dataclass(frozen=True, eq=False)
class Trained:
    """All that prep learned. It holds no training rows."""

    blueprint: Blueprint
    inputs: Schema
    dtypes: dict[Name, Any]
    """Of the raw columns that were not float64."""
    n_rows: int
    n_incomplete: int
    outputs: Schema

    @property
    def steps(self) -> tuple[Fitted, ...]:
        return self.outputs.history


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """The training data: as the steps at some positions received it, and when finished."""

    checkpoints: dict[int, tuple[Table, Schema]]
    finished: Table
    workers: Workers


def train(
    blueprint: Blueprint, frame: pd.DataFrame, workers: Workers
) -> tuple[Trained, TrainingRows]:
    table, schema = blueprint.read(frame)
    if not len(table):
        raise FstepsError("The training data has no rows.")
    usual = np.dtype(np.float64)
    dtypes = {
        name: column.dtype for name, column in table.columns.items() if column.dtype is not usual
    }
    for name, dtype in dtypes.items():  # The categories of an id column are training data.
        if isinstance(dtype, pd.CategoricalDtype) and schema.roles[name] not in (
            PREDICTOR,
            OUTCOME,
        ):
            dtypes[name] = np.dtype(object)
    start = Trained(blueprint, schema, dtypes, len(table), _count_incomplete(table), schema)
    return _continue(start, TrainingRows({0: (table, schema)}, table, workers), None)


def retrain(
    trained: Trained, rows: TrainingRows, blueprint: Blueprint, position: int
) -> tuple[Trained, TrainingRows]:
    """Fit `blueprint`, which matches what was trained before `position`, from there on."""
    checkpoints = {at: saved for at, saved in rows.checkpoints.items() if at <= position}
    table, schema = checkpoints[max(checkpoints)]
    for fitted in trained.steps[max(checkpoints) : position]:
        table = fitted.bake(table)
        schema = schema.after(fitted, table.kinds)
    start = replace(trained, blueprint=blueprint, outputs=schema)
    return _continue(start, TrainingRows(checkpoints, table, rows.workers), trained.steps[position])


def _continue(
    start: Trained, rows: TrainingRows, previous: Fitted | None
) -> tuple[Trained, TrainingRows]:
    table, schema, checkpoints = rows.finished, start.outputs, dict(rows.checkpoints)
    outcomes = start.inputs.with_role(OUTCOME)
    for step in start.blueprint.placed_steps()[len(schema.history) :]:
        position = len(schema.history)
        if step.often_revised:
            checkpoints[position] = table, schema
        table = replace(table, workers=replace(rows.workers, label=str(step.id)))
        with blame(f"Step {position + 1} ({step.id})"):
            columns = step.choose(schema)
            check_kinds(step, columns, schema)
            fitted = step.prep(table, columns, Context(schema, start.blueprint.task, previous))
            _check_new_names(fitted, schema)
            table = fitted.bake(table)
            before, schema = schema, schema.after(fitted, table.kinds)
            _check_promises(fitted, before, schema, outcomes)
            if not len(table):
                raise FstepsError("it removed every training row.")
        previous = None
    return replace(start, outputs=schema), TrainingRows(checkpoints, table, rows.workers)


def check_kinds(step: Step, columns: list[Name], schema: Schema) -> None:
    kinds = schema.kinds
    refused = set(kinds.values()).difference(step.accepts)
    wrong = [name for name in columns if kinds[name] in refused] if refused else []
    if not wrong:
        return
    kind = kinds[wrong[0]]
    wrong = [name for name in wrong if kinds[name] == kind]
    advice = _CONVERSIONS.get((kind, step.accepts[0]), "Leave it out, or convert it first.")
    raise FstepsError(
        f"it takes {' or '.join(step.accepts)} columns, but {listing(wrong)} "
        f"{'is' if len(wrong) == 1 else 'are'} {'of another type' if kind == 'other' else kind}. {advice}"
    )


def _check_new_names(fitted: Fitted, schema: Schema) -> None:
    freed = fitted.renames
    taken = [
        name
        for name, count in Counter(fitted.creates).items()
        if count > 1 or (name in schema.kinds and name not in freed)
    ]
    if taken:
        raise FstepsError(
            f"the name of a new column is taken: {listing(taken)}. Rename the column that has it."
        )


def _check_promises(fitted: Fitted, before: Schema, after: Schema, outcomes: list[Name]) -> None:
    """Refuse a step that would let training data and new data drift apart."""
    if outcomes and fitted.writes:
        leaked = [
            name for name in after.derived_from(outcomes) if after.roles.get(name) == PREDICTOR
        ]
        if leaked:
            raise FstepsError(
                f"it would compute {listing(sorted(leaked, key=str))} from the outcome "
                f"{listing(outcomes)}, which new data does not have. Leave the outcome out, with a "
                "selector such as all_numeric_predictors() or all_nominal_predictors()."
            )
    if fitted.step.skip:
        changed = [
            *fitted.creates,
            *(name for name in fitted.removes if before.roles[name] == PREDICTOR),
            *(
                name
                for name in fitted.writes
                if before.roles.get(name) == PREDICTOR and before.kinds[name] != after.kinds[name]
            ),
        ]
        if changed:
            raise FstepsError(
                "with skip=True, training data and new data would have different predictors: it "
                f"adds, removes or converts {listing(changed)}. Use skip=False."
            )


def _count_incomplete(table: Table) -> int:
    if (
        len(table) < ROWS_PER_FETCH
    ):  # Quicker for short columns, but it makes a mask of the whole frame.
        return int(table.owner.isna().to_numpy().any(axis=1).sum())
    incomplete = np.zeros(len(table), dtype=bool)
    for column in table.columns.values():
        incomplete |= is_missing(column)
    return int(incomplete.sum())
