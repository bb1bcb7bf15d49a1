"""Filling missing values from each column's own statistics, and flagging them."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from fsteps.core.columns import Name, Nominal
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block, Dense
from fsteps.numerics.moments import mean_and_sd
from fsteps.numerics.order import first_largest, quantiles
from fsteps.runtime.arrays import Array, Floats, Weights
from fsteps.runtime.errors import FstepsError
from fsteps.steps.bases.numeric import NumericStep, Statistics
from fsteps.steps.bases.parts import ColumnStep, FittedParts, Learned, Part


class _FillStep(NumericStep):
    needs_values = True

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        np.copyto(x, learned["value"], where=np.isnan(x))
        return x

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        return x


class ImputeMean(_FillStep, name="impute_mean", title="Mean imputation"):
    """Fill missing values with the training mean.

    Examples:
        >>> data = pd.DataFrame({"x": [1, None, 2]})
        >>> recipe(data=data).step_impute_mean("x").prep().bake().x.tolist()
        [1.0, 1.5, 2.0]
    """

    def learn(self, x: Floats, weights: Weights) -> Statistics:
        return {"value": mean_and_sd(x, weights)[0]}


class ImputeMedian(_FillStep, name="impute_median", title="Median imputation"):
    """Fill missing values with the training median.

    Examples:
        >>> data = pd.DataFrame({"x": [1, None, 2, 90]})
        >>> recipe(data=data).step_impute_median("x").prep().bake().x.tolist()
        [1.0, 2.0, 2.0, 90.0]
    """

    def learn(self, x: Floats, weights: Weights) -> Statistics:
        return {"value": quantiles(x, [0.5], weights)[0]}


class ImputeMode(ColumnStep, name="impute_mode", title="Mode imputation"):
    """Fill missing values with the commonest training level; of equals, the first.

    Examples:
        >>> data = pd.DataFrame({"x": ["a", None, "b", "b"]})
        >>> recipe(data=data).step_impute_mode("x").prep().bake().x.tolist()
        ['a', 'b', 'b', 'b']
    """

    accepts = ("nominal",)
    makes = "nominal"

    def learn(self, column: Nominal, weights: Weights) -> Learned:
        counts = column.counts(weights)
        if not counts.any():
            raise FstepsError("it has no values to learn from. Remove it first, with step_zv.")
        return {"mode": first_largest(counts)}

    def compute_all(self, table: Table, fitted: FittedParts) -> Block:
        coded = table.nominals(fitted.coder)
        if coded.values.min(initial=0) >= 0:
            return coded
        modes = np.array([[part.learned["mode"]] for part in fitted.parts], coded.values.dtype)
        return replace(coded, values=np.where(coded.values < 0, modes, coded.values))

    def undo(self, values: Array, learned: Learned) -> Array:
        return values

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.reads, "value": [part.learned["levels"].values[part.learned["mode"]]]}


class IndicateMissing(
    Step, name="indicate_na", title="Missing data indicators", case_weights="needless", sees="names"
):
    """Add a column that is 1 where a value is missing, and 0 elsewhere.

    Args:
        prefix: Starts the new columns' names.
        keep_original_cols: Whether to keep the columns themselves.

    Examples:
        >>> data = pd.DataFrame({"x": [1, None]})
        >>> recipe(data=data).step_indicate_na("x").prep().bake().na_ind_x.tolist()
        [0.0, 1.0]
    """

    prefix: str = "na_ind"
    keep_original_cols: bool = True

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        return FittedIndicators(step=self, columns=columns)


class FittedIndicators(Fitted):
    step: IndicateMissing

    @property
    def reads(self) -> Sequence[Name]:
        return self.columns

    @cached_property
    def writes(self) -> Sequence[Name]:
        prefix = self.step.prefix
        return [f"{prefix}_{name}" for name in self.columns]

    @property
    def creates(self) -> Sequence[Name]:
        return self.writes

    @property
    def removes(self) -> Sequence[Name]:
        return () if self.step.keep_original_cols else self.columns

    def descendants(self, sources: Set[Name]) -> Iterable[Name]:
        return compress(self.writes, map(sources.__contains__, self.columns))

    def narrowed(self, wanted: Set[Name]) -> Self:
        columns = list(compress(self.columns, map(wanted.__contains__, self.writes)))
        return replace(self, columns=columns)

    def bake(self, table: Table) -> Table:
        indicators = Dense(table.missing(self.columns).T)
        return table.without(self.removes).with_block(self.writes, indicators, "numeric")

    def tidy(self) -> TidyColumns:
        return {"terms": self.columns, "columns": self.writes}
