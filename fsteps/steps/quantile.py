"""Reshaping numeric columns by their training quantiles."""

from typing import Annotated

import numpy as np

from fsteps.core.arguments import Must
from fsteps.core.columns import Name
from fsteps.core.fitted import TidyColumns
from fsteps.numerics.moments import nonzero
from fsteps.numerics.order import quantiles, ranks
from fsteps.runtime.arrays import Floats, Weights
from fsteps.steps.bases.numeric import NumericStep, Statistics

_MOST_KNOTS = 1000
Tail = Annotated[float, Must("a number from 0 to below 0.5", lambda value: 0 <= value < 0.5)]


class Winsorize(NumericStep, name="winsorize", title="Winsorizing"):
    """Pull each column's tails in to its training quantiles.

    Args:
        tail: The share of the training values to pull in at each end.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 2, 3, 4, 100]})
        >>> recipe(data=data).step_winsorize("x", tail=0.25).prep().bake().x.tolist()
        [2.0, 2.0, 3.0, 4.0, 4.0]
    """

    tail: Tail = 0.01

    def learn(self, x: Floats, weights: Weights) -> Statistics:
        low, high = quantiles(x, [self.tail, 1 - self.tail], weights)
        return {"low": low, "high": high}

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        return x.clip(learned["low"], learned["high"], out=x)

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        return x


class OrderNorm(NumericStep, name="ordernorm", title="Normal scores"):
    """Make each column normal: the value of rank r among n becomes the normal quantile (r - 0.5) / n.

    Ties share their mean rank. It keeps at most 1,000 training values, and interpolates between
    them. Beyond their range, scores go on growing ever more slowly, so order is always kept.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 10, 1000]})
        >>> recipe(data=data).step_ordernorm("x").prep().bake().x.round(2).tolist()
        [-0.97, 0.0, 0.97]
    """

    def learn(self, x: Floats, weights: Weights) -> Statistics:
        from scipy.special import ndtri

        observed = ~np.isnan(x)
        total = observed.sum(axis=0) if weights is None else weights @ observed
        shares = np.sort((ranks(x, weights) - 0.5) / nonzero(total), axis=0).clip(1e-15, 1 - 1e-15)
        # Missing values sort last, where they become repeats of the largest.
        values, scores = (np.fmax.accumulate(each) for each in (np.sort(x, axis=0), ndtri(shares)))
        if len(x) > _MOST_KNOTS:
            kept = np.column_stack([_knots(column) for column in scores.T])
            values, scores = (np.take_along_axis(each, kept, axis=0) for each in (values, scores))
        return {"values": values, "scores": scores}

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        values, scores = learned["values"], learned["scores"]
        excess = x - x.clip(values[0], values[-1])
        beyond = np.arcsinh(excess / nonzero(_tail_scales(excess, values, scores)))
        return _interpolated(x, values, scores) + beyond

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        values, scores = learned["values"], learned["scores"]
        excess = x - x.clip(scores[0], scores[-1])
        beyond = np.sinh(excess) * _tail_scales(excess, values, scores)
        return _interpolated(x, scores, values) + beyond

    def report(self, columns: list[Name], learned: Statistics) -> TidyColumns:
        values, scores = learned["values"].T, learned["scores"].T
        distinct = np.diff(values, prepend=-np.inf) > 0
        return {
            "terms": [columns[j] for j in np.nonzero(distinct)[0]],
            "value": values[distinct],
            "score": scores[distinct],
        }


def _knots(scores: Floats) -> np.ndarray:
    """Positions in a sorted column: all its distinct values, or those nearest to evenly spaced scores."""
    distinct, first = np.unique(scores, return_index=True)
    if len(distinct) <= _MOST_KNOTS:
        return np.pad(first, (0, _MOST_KNOTS - len(first)), "edge")
    wanted = np.linspace(distinct[0], distinct[-1], _MOST_KNOTS)
    return first[np.searchsorted((distinct[1:] + distinct[:-1]) / 2, wanted)]


def _tail_scales(excess: Floats, values: Floats, scores: Floats) -> Floats:
    """The values' change over the outermost unit of score, at the end that each excess is beyond."""
    low, high = _interpolated(np.array([scores[0] + 1, scores[-1] - 1]), scores, values)
    return np.where(excess < 0, low - values[0], values[-1] - high)


def _interpolated(x: Floats, knots: Floats, heights: Floats) -> Floats:
    return np.array([np.interp(*each) for each in zip(x.T, knots.T, heights.T, strict=True)]).T
