"""Changing the location and scale of numeric columns."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from fsteps.core.arguments import Finite
from fsteps.core.columns import Column, Name
from fsteps.core.fitted import TidyColumns
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.moments import extremes, mean_and_sd, nonzero, row_products, settled, varies
from fsteps.numerics.order import quantiles
from fsteps.runtime.arrays import Floats, Weights
from fsteps.runtime.errors import FstepsError
from fsteps.steps.bases.numeric import NumericStep, Statistics
from fsteps.steps.bases.parts import Part, PartsStep


class Center(NumericStep, name="center", title="Centering"):
    """Subtract each column's training mean.

    Examples:
        >>> recipe(data=pd.DataFrame({"x": [1, 2, 6]})).step_center("x").prep().bake().x.tolist()
        [-2.0, -1.0, 3.0]
    """

    def learn(self, x: Floats, weights: Weights) -> Statistics:
        mean, sd = mean_and_sd(x, weights)
        return {"mean": mean, "constant": sd == 0}

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        return settled(x, learned["mean"], learned["constant"]) - learned["mean"]

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        return x + learned["mean"]

    def report(self, columns: list[Name], learned: Statistics) -> TidyColumns:
        return {"terms": columns, "value": learned["mean"]}


class Scale(NumericStep, name="scale", title="Scaling"):
    """Divide each column by its training standard deviation. A constant column is left alone.

    Examples:
        >>> recipe(data=pd.DataFrame({"x": [2, 4, 6]})).step_scale("x").prep().bake().x.tolist()
        [1.0, 2.0, 3.0]
    """

    def learn(self, x: Floats, weights: Weights) -> Statistics:
        return {"sd": mean_and_sd(x, weights)[1]}

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        return x / nonzero(learned["sd"])

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        return x * nonzero(learned["sd"])


class Normalize(NumericStep, name="normalize", title="Centering and scaling"):
    """Give each column mean 0 and standard deviation 1. A constant column becomes 0.

    Examples:
        >>> recipe(data=pd.DataFrame({"x": [2, 4, 6]})).step_normalize("x").prep().bake().x.tolist()
        [-1.0, 0.0, 1.0]
    """

    def learn(self, x: Floats, weights: Weights) -> Statistics:
        return dict(zip(["mean", "sd"], mean_and_sd(x, weights), strict=True))

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        x = settled(x, learned["mean"], learned["sd"] == 0)
        x -= learned["mean"]
        x /= nonzero(learned["sd"])
        return x

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        return x * nonzero(learned["sd"]) + learned["mean"]


class Range(NumericStep, name="range", title="Range scaling", case_weights="needless"):
    """Map each column's training range onto a new one. A constant column becomes `min`.

    Args:
        min: Where the smallest training value goes.
        max: Where the largest goes.
        clipping: Whether to hold new values within `min` and `max`.

    Examples:
        >>> recipe(data=pd.DataFrame({"x": [2, 3, 6]})).step_range("x").prep().bake().x.tolist()
        [0.0, 0.25, 1.0]
    """

    min: Finite = 0
    max: Finite = 1
    clipping: bool = True

    def check(self) -> None:
        if self.min >= self.max:
            raise FstepsError(f"min must be below max, but they are {self.min} and {self.max}.")

    def learn(self, x: Floats) -> Statistics:
        low, high = extremes(x)
        return {"min": low, "max": np.where(varies(low, high), high, low)}

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        x = settled(x, learned["min"], learned["min"] == learned["max"])
        share = (x - learned["min"]) / nonzero(learned["max"] - learned["min"])
        return self.min + (share.clip(0, 1) if self.clipping else share) * (self.max - self.min)

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        share = (x - self.min) / (self.max - self.min)
        return learned["min"] + share * nonzero(learned["max"] - learned["min"])

    def report(self, columns: list[Name], learned: Statistics) -> TidyColumns:
        return {"terms": columns, **learned}


_GRID = np.arange(101) / 100


class Percentile(NumericStep, name="percentile", title="Percentile transformation"):
    """Replace each value by its place in the training data, from 0 to 1.

    Args:
        outside: Where values beyond the training range become 0 or 1, rather than missing.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 10, 100]})
        >>> recipe(data=data).step_percentile("x").prep().bake().x.tolist()
        [0.0, 0.5, 1.0]
    """

    outside: Literal["both", "lower", "upper", "none"] = "both"

    def learn(self, x: Floats, weights: Weights) -> Statistics:
        known = quantiles(x, _GRID, weights)
        return {"quantiles": np.where(varies(known[0], known[-1]), known, known[0])}

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        below = 0 if self.outside in ("both", "lower") else np.nan
        above = 1 if self.outside in ("both", "upper") else np.nan
        low, high = learned["quantiles"][[0, -1]]
        x = settled(x, low, low == high)
        for column, known in zip(x.T, learned["quantiles"].T, strict=True):
            values, first = np.unique(known, return_index=True)
            placed = np.interp(column, values, _GRID[first], below, above)
            column[:] = np.where(np.isnan(column + known[0]), np.nan, placed)
        return x

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        values, first = np.unique(learned["quantiles"], return_index=True)
        return np.asarray(np.interp(x, _GRID[first], values))

    def report(self, columns: list[Name], learned: Statistics) -> TidyColumns:
        return {
            "terms": [name for name in columns for _ in _GRID],
            "value": learned["quantiles"].T.ravel(),
            "percentile": np.tile(np.arange(101), len(columns)),
        }


class SpatialSign(
    PartsStep, name="spatialsign", title="Spatial sign", case_weights="needless", sees="names"
):
    """Scale each row of these columns to length 1, which tames outliers. Normalise first.

    Examples:
        >>> data = pd.DataFrame({"a": [3], "b": [4]})
        >>> recipe(data=data).step_spatialsign("a", "b").prep().bake().to_dict("list")
        {'a': [0.6], 'b': [0.8]}
    """

    accepts = ("numeric",)
    replaces = True

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        return [Part(columns, columns)] if columns else []

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        x = table.numeric(part.reads)
        x /= nonzero(np.sqrt(row_products(np.nan_to_num(x**2), np.ones((1, x.shape[1]))))).T
        return x.T

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.reads}
