"""Every class of ours that a file can hold, under a name and keys that never change.

A new fitted class needs a line in `FITTED`. A change to what is stored needs a new version, and a
migration.
"""

import dataclasses
from typing import Any, get_args

import numpy as np

from fsteps.core.arguments import Unsaved
from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Kind, Levels, Name
from fsteps.core.fitted import Fitted
from fsteps.core.names import ByName, Names
from fsteps.core.schema import Schema
from fsteps.core.selectors import Selector
from fsteps.core.training import Trained
from fsteps.saving.document import require
from fsteps.saving.layout import Derived, Layout, OwnLayout, State
from fsteps.saving.solutions import solution_from, solution_state
from fsteps.selection.result import FittedSelection
from fsteps.selection.ubayfs import FittedUBayFS
from fsteps.steps.bases.numeric import FittedNumeric
from fsteps.steps.bases.parts import FittedParts, Part
from fsteps.steps.bases.removal import FittedRemoval
from fsteps.steps.impute import FittedIndicators
from fsteps.steps.impute_model import FittedImputer
from fsteps.steps.mutate import FittedMutate
from fsteps.steps.rename import FittedRename
from fsteps.steps.residuals import FittedResiduals
from fsteps.steps.rows import FittedFilter, FittedRows
from fsteps.steps.synthetic import FittedSmote
from fsteps.ubayfs.constraints import Block, Constraint
from fsteps.ubayfs.solution import Solution


def _schema_state(schema: Schema) -> State:
    return {
        "names": list(schema.kinds),
        "kinds": schema.kinds.values(),
        "roles": schema.roles.values(),
        "reserved": schema.reserved,
        "history": schema.history,
    }


def _schema_from(
    names: list[Name], kinds: list[Kind], roles: list[str], reserved: Any, history: Any
) -> Schema:
    require(len(set(names)) == len(names) == len(kinds) == len(roles), "its columns disagree")
    require(set(kinds) <= set(get_args(Kind)), "a column is of an unknown kind")
    index = Names(names)
    return Schema(
        ByName(index, np.array(kinds, object)),
        ByName(index, np.array(roles, object)),
        tuple(history),
        tuple(reserved),
    )


def _steps_match(trained: Trained) -> bool:
    return [step.id for step in trained.blueprint.steps] == [step.id for step in trained.steps]


def _one_per_column(fitted: FittedNumeric) -> bool:
    return all(each.shape[-1] == len(fitted.columns) for each in fitted.learned.values())


def _a_row_per_column(fitted: FittedSelection) -> bool:
    table = fitted.table
    is_even = len({len(column) for column in table.values()}) == 1
    return is_even and set(table["variable"]) == set(fitted.columns)


def _votes_match(fitted: FittedUBayFS) -> bool:
    (n_votes, n_columns), decoys = fitted.solution.votes.shape, fitted.decoy_counts
    return (
        _a_row_per_column(fitted)
        and set(fitted.solution.names) <= set(fitted.columns)
        and n_votes % len(fitted.step.members) == 0
        and (decoys is None or (decoys.shape[1:] == (n_columns,) and n_votes % len(decoys) == 0))
    )


RECORDS = {
    "recipe": Layout(Trained, "blueprint inputs dtypes n_rows n_incomplete outputs", _steps_match),
    "blueprint": Layout(Blueprint, "formula outcomes task role_changes steps"),
    "schema": Derived(Schema, _schema_state, _schema_from),
    "selector": Layout(Selector, "rule arguments"),
    "levels": Layout(Levels, "values ordered"),
    "part": Layout(Part, "reads writes learned"),
    "unsaved": Layout(Unsaved, "description"),
    "constraint": Layout(Constraint, "kind rho terms coefficients bound method"),
    "block": Layout(Block, "name"),
    "solution": Derived(Solution, solution_state, solution_from),
}

FITTED = {
    "plain": Layout(Fitted, "step columns"),
    "numeric": Layout(FittedNumeric, "step columns learned", _one_per_column),
    "parts": Layout(FittedParts, "step columns parts dropped"),
    "removal": Layout(FittedRemoval, "step columns"),
    "rename": Layout(FittedRename, "step columns new_names"),
    "rows": Layout(FittedRows, "step columns target"),
    "mutate": Layout(FittedMutate, "step columns parts dropped"),
    "filter": Layout(FittedFilter, "step columns target codings"),
    "smote": Layout(FittedSmote, "step columns target predictors"),
    "residuals": Layout(FittedResiduals, "step columns learned on levels means", _one_per_column),
    "indicators": Layout(FittedIndicators, "step columns"),
    "imputer": Layout(
        FittedImputer,
        "step columns helpers levels shared models",
        lambda fitted: set(fitted.models) == set(fitted.columns),
    ),
    "selection": Layout(FittedSelection, "step columns table task", _a_row_per_column),
    "ubayfs": Layout(FittedUBayFS, "step columns table task solution decoy_counts", _votes_match),
}


def layout_of_own(cls: Any) -> Layout:
    """A user's fitted class: the keys of the class of ours that it extends, and its own fields."""
    base = next(each for parent in cls.__mro__ for each in FITTED.values() if each.cls is parent)
    inherited: Any = base.cls
    own = [
        field.name
        for field in dataclasses.fields(cls)
        if field.name not in inherited.__dataclass_fields__ and not field.metadata.get("transient")
    ]
    return OwnLayout(cls, " ".join([*map("=".join, base.fields.items()), *own]))
