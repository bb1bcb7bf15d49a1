"""Prep: fitting a blueprint's steps in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted
from fsteps.core.outcome import read_outcome, rows_with_outcome
from fsteps.core.pandas_io import unusual_dtypes
from fsteps.core.promises import check_kinds, check_new_names, check_promises
from fsteps.core.related_rows import read_sampling
from fsteps.core.roles import OUTCOME, PREDICTOR
from fsteps.core.schema import Schema
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.errors import FstepsError, blame
from fsteps.runtime.workers import Workers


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
    """The training data: as the steps at some positions received it, and when finished.

    Its methods are all that depends on where the rows are. These are for rows in memory.
    """

    checkpoints: dict[int, tuple[Table, Schema]]
    finished: Table
    workers: Workers
    sample: int | None = None
    """How many rows a step that needs the whole table is to learn from, if not all."""

    def prep(self, step: Step, table: Table, columns: list[Name], context: Context) -> Fitted:
        return step.prep(table, columns, context)

    def output(self, fitted: Fitted, table: Table, context: Context) -> Table:
        step = cast(Step, fitted.step)
        if (rows := table.sampling.learning_rows(copies=True)) is None or not fitted.writes:
            return step.training_output(fitted, table, context)
        # Rows of weight 0 are like new rows: only in the others is a value without a result an error.
        fitted.bake(table.only(list(dict.fromkeys(fitted.reads))).rows(rows))
        output = step.training_output(fitted, replace(table, training=False), context)
        return replace(output, training=True)

    def frame(self, names: Sequence[Name], finish: Any) -> Any:
        """Some of the finished columns. `finish` is as for a `Plan`."""
        return finish(self.finished, names)


def read_training(
    blueprint: Blueprint, frame: pd.DataFrame, sampling: Sampling | None = None
) -> tuple[Table, Schema]:
    """A training frame as the first step gets it. `sampling` adds to what the roles say of its rows."""
    table, schema = blueprint.read(frame)
    return replace(table, sampling=checked_rows(blueprint, table, schema, sampling)), schema


def checked_rows(
    blueprint: Blueprint, table: Table, schema: Schema, sampling: Sampling | None = None
) -> Sampling:
    """How the rows relate, from a table with at least the outcomes, groups and case weights."""
    if not len(table):
        raise FstepsError("The training data has no rows.")
    if survival := blueprint.survival_names(schema.names):
        with blame("Surv"):
            if not table.missing(survival).all():  # A transformer may be fitted without y.
                read_outcome(rows_with_outcome(table.only(survival), survival), survival, None)
    return read_sampling(blueprint, table, schema, sampling)


def train(
    blueprint: Blueprint,
    frame: pd.DataFrame,
    workers: Workers,
    sampling: Sampling | None = None,
    sample: int | None = None,
) -> tuple[Trained, TrainingRows]:
    table, schema = read_training(blueprint, frame, sampling)
    table = replace(table, store=table.store.surveyed(workers))
    n_incomplete = int(table.incomplete().sum())
    start = Trained(blueprint, schema, {}, len(table), n_incomplete, schema)
    return fit_remaining(start, TrainingRows({0: (table, schema)}, table, workers, sample))


def retrain(
    trained: Trained, rows: TrainingRows, blueprint: Blueprint, position: int
) -> tuple[Trained, TrainingRows]:
    """Fit `blueprint`, which matches what was trained before `position`, from there on."""
    checkpoints = {at: saved for at, saved in rows.checkpoints.items() if at <= position}
    table, schema = checkpoints[max(checkpoints)]
    if table.store.finite is not None:  # The frame may share an array that has since changed.
        table = replace(table, store=replace(table.store, finite=None).surveyed(rows.workers))
    for fitted in trained.steps[max(checkpoints) : position]:
        table = rows.output(fitted, table, _context(trained, schema))
        schema = schema.after(fitted, table.kinds)
    start = replace(trained, blueprint=blueprint, outputs=schema)
    rows = replace(rows, checkpoints=checkpoints, finished=table)
    return fit_remaining(start, rows, trained.steps[position])


def _context(trained: Trained, schema: Schema, previous: Fitted | None = None) -> Context:
    survival = trained.blueprint.survival_names(trained.inputs.names)
    return Context(
        schema, trained.blueprint.task, tuple(map(schema.current_name, survival)), previous
    )


def fit_remaining(
    start: Trained, rows: TrainingRows, previous: Fitted | None = None
) -> tuple[Trained, TrainingRows]:
    table, schema, checkpoints = rows.finished, start.outputs, dict(rows.checkpoints)
    outcomes = start.inputs.with_role(OUTCOME)
    for step in start.blueprint.placed_steps()[len(schema.history) :]:
        position, context = len(schema.history), _context(start, schema, previous)
        if step.often_revised:
            checkpoints[position] = table, schema
        table = replace(table, workers=replace(rows.workers, label=str(step.id)))
        with blame(f"Step {position + 1} ({step.id})"):
            fitted = _fit(step, table, context, rows)
            check_new_names(fitted, schema)
            table = rows.output(fitted, table, context)
            before, schema = schema, schema.after(fitted, table.kinds)
            check_promises(fitted, before, schema, outcomes)
            if not len(table) or (table.weights is not None and not table.weights.any()):
                raise FstepsError("it removed every training row.")
        previous = None
    dtypes = _dtypes_to_keep(*checkpoints[0], schema)
    finished = replace(rows, checkpoints=checkpoints, finished=table)
    return replace(start, dtypes=dtypes, outputs=schema), finished


def _fit(step: Step, table: Table, context: Context, training: TrainingRows) -> Fitted:
    columns = step.choose(context.schema)
    check_kinds(step, columns, context.schema)
    if (rows := table.sampling.learning_rows(step.learns_from_copies)) is not None:
        table = table.only(step.learns_from(columns, context)).rows(rows)
    if training.sample and training.sample < len(table) and step.takes_sample:
        rows = table.sampling.subset(training.sample / len(table), np.random.default_rng(0))
        table = table.only(step.learns_from(columns, context)).rows(rows)
    if columns:
        step.check_sampling(table.sampling)
    return training.prep(step, table, columns, context)


def _dtypes_to_keep(raw: Table, inputs: Schema, outputs: Schema) -> dict[Name, Any]:
    """Categories are training data, so they are kept only for a column that bake may check."""
    dtypes = unusual_dtypes(raw)
    if categorical := [n for n, dtype in dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]:
        removed = {name for step in outputs.history for name in step.removes}
        removed.difference_update(*(step.reads for step in outputs.history))
        for name in categorical:
            if name in removed or inputs.roles[name] not in (PREDICTOR, OUTCOME):
                dtypes[name] = np.dtype(object)
    return dtypes
