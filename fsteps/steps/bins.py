"""Cutting numbers into bins."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Annotated

import numpy as np

from fsteps.core.arguments import Finite, Must, from_to
from fsteps.core.blocks import Coded
from fsteps.core.columns import Levels, Name
from fsteps.core.fitted import TidyColumns
from fsteps.numerics.blocks import Block, code_type
from fsteps.numerics.moments import varies
from fsteps.numerics.order import quantiles
from fsteps.runtime.arrays import Floats, Weights
from fsteps.steps.bases.numeric import NumericStep, Statistics
from fsteps.steps.bases.parts import numbered

Breaks = Annotated[Sequence[Finite], Must("one or more finite numbers", len)]
# Up to here, comparing a block with each edge beats searching column by column.
_FEW_EDGES = 16


class _BinningStep(NumericStep):
    """A bin includes its upper edge, and the outer ones are open."""

    makes = "nominal"

    def edges(self, learned: Statistics, n_columns: int) -> Floats:
        """Each column's edges, rising, and then infinity if it has fewer than others."""
        raise NotImplementedError

    def bins(self, learned: Statistics, n_columns: int) -> list[Levels]:
        raise NotImplementedError

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        edges = self.edges(learned, x.shape[1])
        if len(edges) <= _FEW_EDGES:
            codes = np.zeros_like(x, dtype=np.int8)
            for edge in edges:
                codes += x > edge
        else:
            codes = np.transpose([*map(np.searchsorted, edges.T, x.T)])
        codes[np.isnan(x)] = -1
        return codes + learned.get("has_gaps", False)

    def stored(self, results: Floats, learned: Statistics) -> Block:
        n_columns = results.shape[1]
        codes = results.T.astype(code_type(len(self.edges(learned, n_columns)) + 2))
        return Coded(codes, self.bins(learned, n_columns), [()] * n_columns)

    def report(self, columns: list[Name], learned: Statistics) -> TidyColumns:
        edges = self.edges(learned, len(columns))
        counts = np.isfinite(edges).sum(axis=0) + 2
        ends = np.pad(edges, [(1, 1), (0, 0)], constant_values=(-np.inf, np.inf)).T
        return {
            "terms": [name for name, n in zip(columns, counts, strict=True) for _ in range(n)],
            "value": ends[np.arange(ends.shape[1]) < counts[:, None]],
        }


class Discretize(_BinningStep, name="discretize", title="Discretizing"):
    """Cut numbers into bins with equal counts of training rows.

    Ties can leave fewer bins, but a column that varies gets at least two. If training had missing
    values, they get the level "bin_missing".

    Args:
        num_breaks: How many bins.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 2, 3, 40]})
        >>> recipe(data=data).step_discretize("x", num_breaks=2).prep().bake().x.tolist()
        ['bin1', 'bin1', 'bin2', 'bin2']
    """

    num_breaks: Annotated[int, from_to(2, 10_000)] = 4

    def learn(self, x: Floats, weights: Weights) -> Statistics:
        low, *inner, high = quantiles(x, np.linspace(0, 1, self.num_breaks + 1), weights)
        edges = np.array(inner)
        # An edge at the largest value would cut off nothing, so it moves just below it.
        if (tied := np.flatnonzero(edges[-1] >= high)).size:
            lower = np.vstack([x[:, tied], edges[:, tied]])
            next_largest = np.where(lower < high[tied], lower, -np.inf).max(axis=0)
            edges[:, tied] = np.minimum(edges[:, tied], next_largest)
        edges[:, ~varies(low, high)] = np.inf
        edges[1:][edges[1:] == edges[:-1]] = np.inf
        return {"edges": np.sort(edges, axis=0), "has_gaps": np.ravel(np.isnan(x).any(axis=0))}

    def edges(self, learned: Statistics, n_columns: int) -> Floats:
        return learned["edges"]

    def bins(self, learned: Statistics, n_columns: int) -> list[Levels]:
        counts = np.isfinite(learned["edges"]).sum(axis=0) + 1
        return list(map(cache(_numbered_bins), counts.tolist(), learned["has_gaps"].tolist()))


def _numbered_bins(count: int, has_gaps: bool) -> Levels:
    return Levels((*["bin_missing"] * has_gaps, *numbered("bin", count)))


class Cut(_BinningStep, name="cut", title="Cutting"):
    """Cut numbers into bins at the given edges.

    Args:
        breaks: The edges between the bins.

    Examples:
        >>> data = pd.DataFrame({"age": [12, 18, 40, 70]})
        >>> recipe(data=data).step_cut("age", breaks=[18, 65]).prep().bake().age.tolist()
        ['[min,18]', '[min,18]', '(18,65]', '(65,max]']
    """

    breaks: Breaks

    def edges(self, learned: Statistics, n_columns: int) -> Floats:
        edges = np.unique(np.array(self.breaks, dtype=float))
        return np.broadcast_to(edges[:, None], (len(edges), n_columns))

    def bins(self, learned: Statistics, n_columns: int) -> list[Levels]:
        edges = (np.format_float_positional(edge, trim="-") for edge in self.edges({}, 1)[:, 0])
        pairs = pairwise(["min", *edges, "max"])
        labels = (f"{'[' if low == 'min' else '('}{low},{high}]" for low, high in pairs)
        return [Levels(tuple(labels))] * n_columns
