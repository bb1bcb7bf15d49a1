"""Outcomes as a model learns them."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from fsteps.core.baking import make_plan
from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Name
from fsteps.core.dtypes import typed
from fsteps.core.names import Names
from fsteps.core.outcome import survival_events, survival_times
from fsteps.core.pandas_io import training_table
from fsteps.core.roles import OUTCOME
from fsteps.core.schema import Schema
from fsteps.core.step import Step
from fsteps.core.table import Table
from fsteps.core.training import Trained
from fsteps.numerics.outcomes import Survival, Task
from fsteps.runtime.arrays import Array, Ints
from fsteps.runtime.errors import FstepsError
from fsteps.scoring.user_models import final_model, survival_records, tasks_of
from fsteps.selection.base import SelectionStep


def task_for(model: Any, blueprint: Blueprint) -> Task:
    """What the model is to learn. One that cannot take the recipe's kind of outcome is refused."""
    tasks, name = tasks_of(model), type(final_model(model)).__name__
    if blueprint.task == "survival":
        if "survival" not in tasks:
            raise FstepsError(
                f"{name} cannot take a survival outcome. Use a survival model, such as "
                "scikit-survival's CoxPHSurvivalAnalysis."
            )
        return "survival"
    if tasks == ("survival",):
        raise FstepsError(
            f'{name} is a survival model. Write recipe("Surv(time, event) ~ .", data).'
        )
    return "classification" if tasks == ("classification",) else "regression"


def settled(blueprint: Blueprint, model: Any, frame: pd.DataFrame) -> Blueprint:
    """With the model's task, if the recipe has none and the outcome can have it."""
    task = task_for(model, blueprint)
    if blueprint.task or tasks_of(model) != (task,):
        return blueprint
    if task == "regression":
        outcomes = [frame[name] for name in blueprint.outcome_names() if name in frame]
        if {typed(outcome.array)[1] for outcome in outcomes} != {"numeric"}:
            return blueprint
        # Two values are both classes and numbers, and some methods take only the first.
        takes_classes = all(
            "classification" in step.capabilities().tasks
            for step in blueprint.steps
            if isinstance(step, SelectionStep)
        )
        if takes_classes and all(each.nunique() == 2 for each in outcomes):
            return blueprint
    return replace(blueprint, task=task)


def outcome_names(blueprint: Blueprint, inputs: Schema, schema: Schema) -> list[Name]:
    """The outcomes in `schema`, which is `inputs` or comes from it. Survival has its time first."""
    survival = blueprint.survival_names(inputs.names)
    return list(map(schema.current_name, survival)) or schema.with_role(OUTCOME)


def usable_rows(table: Table, outcomes: list[Name]) -> Ints:
    """Those that have an outcome and some weight."""
    known = ~table.missing(outcomes).any(axis=1)
    return np.flatnonzero(known if table.weights is None else known & (table.weights > 0))


def plain_targets(y: pd.DataFrame, task: Task | None) -> Array:
    """Outcomes as scikit-learn likes them: a vector if there is one, of numbers where they are."""
    if task == "survival":
        table, (time, event) = training_table(y, Names.of(y.columns)), y.columns
        return survival_records(
            Survival(survival_times(table, time), survival_events(table, event))
        )
    if y.shape[1] == 1 and (dtype := y.dtypes.iloc[0]) in (np.int64, np.float64):
        return np.asarray(y.to_numpy(dtype, copy=True)[:, 0])
    columns = [pd.Series(column.tolist()) for _, column in y.items()]
    values: Array = (columns[0] if len(columns) == 1 else pd.concat(columns, axis=1)).to_numpy()
    return values


def strata_of(y: Array, task: Task) -> Ints | None:
    """What folds should spread evenly: the events, or the first outcome's classes."""
    if task == "survival":
        return y["event"].astype(int)
    return pd.factorize(y.reshape(len(y), -1)[:, 0])[0] if task == "classification" else None


def baked_outcomes(trained: Trained, frame: pd.DataFrame) -> pd.DataFrame:
    """New rows' outcomes on the scale that the model learns, which skipped steps have a part in."""
    history = [replace(f, step=replace(cast(Step, f.step), skip=False)) for f in trained.steps]
    unskipped = replace(trained, outputs=replace(trained.outputs, history=tuple(history)))
    names = outcome_names(trained.blueprint, trained.inputs, trained.outputs)
    return make_plan(unskipped, names, set(), set(names), row_steps=False).run(frame)
