"""Filling missing values from each column's own statistics, and flagging them."""

from collections.abc import Iterable

import numpy as np

from fsteps.core.columns import Column, Name, Nominal, is_missing
from fsteps.core.fitted import TidyColumns
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.moments import mean_and_sd, quantiles
from fsteps.runtime.arrays import Array, Floats
from fsteps.runtime.errors import FstepsError
from fsteps.steps.bases.numeric import NumericStep, Statistics
from fsteps.steps.bases.parts import ColumnStep, Learned, Part, PartsStep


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

    def learn(self, x: Floats) -> Statistics:
        return {"value": mean_and_sd(x)[0]}


class ImputeMedian(_FillStep, name="impute_median", title="Median imputation"):
    """Fill missing values with the training median.

    Examples:
        >>> data = pd.DataFrame({"x": [1, None, 2, 90]})
        >>> recipe(data=data).step_impute_median("x").prep().bake().x.tolist()
        [1.0, 2.0, 2.0, 90.0]
    """

    def learn(self, x: Floats) -> Statistics:
        return {"value": quantiles(x, [0.5])[0]}


class ImputeMode(ColumnStep, name="impute_mode", title="Mode imputation"):
    """Fill missing values with the commonest training level; of equals, the first.

    Examples:
        >>> data = pd.DataFrame({"x": ["a", None, "b", "b"]})
        >>> recipe(data=data).step_impute_mode("x").prep().bake().x.tolist()
        ['a', 'b', 'b', 'b']
    """

    accepts = ("nominal",)

    def learn(self, column: Nominal) -> Learned:
        counts = column.counts()
        if not counts.any():
            raise FstepsError("it has no values to learn from. Remove it first, with step_zv.")
        return {"mode": int(counts.argmax())}

    def transform(self, column: Nominal, learned: Learned) -> Nominal:
        return column.filled(learned["mode"])

    def undo(self, values: Array, learned: Learned) -> Array:
        return values

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.reads, "value": [part.learned["levels"].values[part.learned["mode"]]]}


class IndicateMissing(PartsStep, name="indicate_na", title="Missing data indicators"):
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

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        return [Part([name], [f"{self.prefix}_{name}"]) for name in columns]

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        return [is_missing(table.columns[part.reads[0]])]
