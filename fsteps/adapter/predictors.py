"""A prepped recipe's predictors as a model is to see them, in training and ever after."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from fsteps.core.baking import Plan
from fsteps.core.columns import Column, Levels, Name, Nominal
from fsteps.core.fitted import Declared, Fitted
from fsteps.core.outcome import is_like_an_id
from fsteps.core.pandas_io import to_frame
from fsteps.core.roles import PREDICTOR
from fsteps.core.selectors import all_predictors
from fsteps.core.step import STEPS
from fsteps.core.table import Table
from fsteps.frames.matrices import to_dense_frame, to_matrix, to_plain_array
from fsteps.recipes.prepped import PreppedRecipe
from fsteps.runtime.errors import listing
from fsteps.scoring.user_models import is_booster, routes_columns

_REFUSED_BY_BOOSTERS = re.compile(r'[][<>{}":,\x00-\x1f]')


def training_table(prepped: PreppedRecipe) -> Table:
    """The rows that `prepped.bake()` gives, with their groups, weights and copies."""
    return prepped.training_rows("fit").finished


class TrainedCategories(Fitted):
    """The last step before a model. Those of its columns without `levels` are true or false."""

    levels: dict[Name, Levels]
    spelt: dict[Name, Levels]
    """Levels as text, for the columns whose own a model would refuse."""

    @property
    def reads(self) -> Sequence[Name]:
        return self.columns

    @property
    def writes(self) -> Sequence[Name]:
        return self.columns

    def bake(self, table: Table) -> Table:
        new: dict[Name, Column] = {}
        for name in self.columns:
            if name in self.levels:
                column = table.nominal(name, self.levels[name])
                new[name] = replace(column, levels=self.spelt.get(name, column.levels))
            elif (flags := table.columns[name]).dtype == object:  # They have gaps.
                new[name] = pd.array(flags, dtype="boolean").to_numpy(float, na_value=np.nan)
        return table.with_columns(new)


class Predictors:
    """Gives each nominal predictor its training categories, and each column its label for the model.

    Attributes:
        categories: Each column's name, its levels or None if it is true or false, whether they
            are ordered, and whether the model gets them as text.
        labels: None leaves the names as they are.
        sparse: Whether they come as a SciPy matrix.
        unlabelled: Whether plain numbers come as an array, which a model checks much sooner.
    """

    def __init__(
        self,
        prepped: PreppedRecipe,
        categories: list[tuple[Any, ...]],
        labels: list[str] | None,
        sparse: bool = False,
        unlabelled: bool = False,
    ) -> None:
        self.prepped, self.categories, self.labels = prepped, categories, labels
        # A model would warn of a frame with only some sparse columns.
        as_frame = to_frame if labels is None else to_plain_array if unlabelled else to_dense_frame
        self.sparse, self._finish = sparse, to_matrix if sparse else as_frame
        self.names = prepped.trained.outputs.with_role(PREDICTOR)
        self.index = pd.Index(self.names if labels is None else labels)
        levels = {n: Levels(tuple(v), ordered) for n, v, ordered, _ in categories if v is not None}
        self.last_step = TrainedCategories(
            step=cast(Declared, STEPS["as_nominal"](columns=(all_predictors(),), id="to_sklearn")),
            columns=[name for name, *_ in categories],
            levels=levels,
            spelt={
                name: Levels(tuple(booster_labels(values)), ordered)
                for name, values, ordered, as_text in categories
                if as_text
            },
        )

    @classmethod
    def of(
        cls, prepped: PreppedRecipe, model: Any, sparse: bool, unlabelled: bool = False
    ) -> "Predictors":
        """`model` is None for a transformer, whose columns keep their names."""
        table, schema = training_table(prepped), prepped.trained.outputs
        names, boosts = schema.with_role(PREDICTOR), model is not None and is_booster(model)
        labels = None if model is None else booster_labels(names) if boosts else [*map(str, names)]
        # A ColumnTransformer may find text by its type, and read values that training lacked.
        keeps_text = model is not None and not boosts and routes_columns(model)
        categories: list[tuple[Any, ...]] = []
        for name in schema.names.at(schema.of_kind("nominal", PREDICTOR)):
            levels = table.nominal(name).levels
            is_declared = isinstance(table.columns[name], Nominal | pd.Categorical)
            if not is_declared and all(isinstance(level, bool) for level in levels.values):
                categories.append((name, None, False, False))
            elif is_declared or not (keeps_text or is_like_an_id(len(levels), len(table))):
                as_text = boosts and set(map(type, levels.values)) not in ({str}, {int})
                categories.append((name, list(levels.values), levels.ordered, as_text))
        return cls(prepped, categories, labels, sparse, unlabelled)

    @cached_property
    def plan(self) -> Plan:
        # scikit-learn needs an answer for every row, so row steps are passed over.
        plan = self.prepped.plan((all_predictors(),), (), row_steps=False)
        steps = [*plan.steps, self.last_step] if self.categories else plan.steps
        return replace(plan, steps=steps, output_labels=self.index, finish=self._finish)

    def of_training(self, table: Table) -> Any:
        return self._finish(self.last_step.bake(table), self.names, self.index)

    def advice(self, takes_categories: bool) -> str:
        """What to do about the columns that a model is likely to have rejected."""
        kinds, coded = self.prepped.trained.outputs.kinds, self.last_step
        dates = [name for name in self.names if kinds[name] == "datetime"]
        known = {*dates, *coded.columns}
        text = [name for name in self.names if kinds[name] != "numeric" and name not in known]
        nominal = [] if takes_categories else list(coded.levels)
        remedies = {
            "holds dates; take their parts with step_date, or remove it with step_rm": dates,
            'holds ids or free text; set it aside with update_role(..., role="id")': text,
            "is not numeric; step_dummy may be missing": nominal,
        }
        return "".join(f" {listing(names)} {what}." for what, names in remedies.items() if names)


def booster_labels(names: Sequence[Name]) -> list[str]:
    """Distinct names without the characters that LightGBM or XGBoost refuses."""
    labels, taken = list[str](), set[str]()
    for name in names:
        label = stem = _REFUSED_BY_BOOSTERS.sub("_", str(name)) or "_"
        if label.replace(" ", "_") in taken:  # LightGBM does not tell those two apart.
            label = f"{stem}_{len(labels)}"
        while label.replace(" ", "_") in taken:
            label += "_"
        taken.add(label.replace(" ", "_"))
        labels.append(label)
    return labels
