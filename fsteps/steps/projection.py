"""Replacing many numeric columns by a few linear combinations of them."""

from collections.abc import Iterable
from typing import Annotated, NamedTuple

import numpy as np

from fsteps.core.arguments import Label, Seed, Share, at_least
from fsteps.core.columns import Column, Name
from fsteps.core.fitted import TidyColumns
from fsteps.core.outcome import read_outcome
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics import components
from fsteps.numerics.cox import RiskSets, fit_cox
from fsteps.numerics.moments import (
    centre,
    mean_and_sd,
    nonzero,
    rounding,
    row_products,
    standardized,
)
from fsteps.numerics.outcomes import Classes, Numbers, Survival
from fsteps.runtime.arrays import Floats, Weights
from fsteps.runtime.errors import FstepsError, listing, warn
from fsteps.runtime.workers import interruptibly
from fsteps.steps.bases.parts import Part, PartsStep, numbered

Components = Annotated[int, at_least(0)]


class _Cloud(NamedTuple):
    """Rows, centred and multiplied by the root of their weights, and facts of their columns."""

    rows: Floats
    sd: Floats
    noise: Floats
    """The length of each column's rounding errors."""

    @classmethod
    def of(cls, x: Floats, weights: Weights) -> "_Cloud":
        centred, mean, sd = centre(x, weights)
        if not sd.any():
            raise FstepsError("all its columns are constant, so they have no components.")
        noise = rounding(x[:1000]) * (np.abs(mean) + sd) * np.sqrt(len(x)) * (sd > 0)
        return cls(_weighted(centred, weights), sd, noise)


def _weighted(rows: Floats, weights: Weights) -> Floats:
    return rows if weights is None else rows * np.sqrt(weights)[:, None]


class _Projection(PartsStep, case_weights="used"):
    accepts = ("numeric",)
    num_comp: Components
    prefix: str
    keep_original_cols: bool = False

    def loadings(self, x: Floats, table: Table, context: Context) -> Floats:
        """A row of weights for each component."""
        raise NotImplementedError

    def is_idle(self) -> bool:
        return not self.num_comp

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        if not columns or self.is_idle():
            return []
        x = table.numeric(columns)
        if (gaps := np.flatnonzero(np.isnan(x).any(axis=0))).size:
            raise FstepsError(
                f"there are missing values in {listing(columns[j] for j in gaps)}. "
                "Fill them first, with step_impute_median or another imputation step."
            )
        loadings = interruptibly(self.loadings, x, table, context)
        # A component's sign is arbitrary; making its largest weight positive fixes it.
        sizes = np.abs(loadings)
        largest = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - 1e-9)).argmax(axis=1)
        loadings = loadings * np.sign(loadings[np.arange(len(loadings)), largest])[:, None]
        names: list[Name] = [*numbered(self.prefix, len(loadings))]
        return [
            Part(columns, names, {"mean": mean_and_sd(x, table.weights)[0], "loadings": loadings})
        ]

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        x = table.numeric(part.reads)
        x -= part.learned["mean"]
        return row_products(x, part.learned["loadings"])

    def report(self, part: Part) -> TidyColumns:
        return {
            "terms": part.reads * len(part.writes),
            "value": part.learned["loadings"].ravel(),
            "component": [name for name in part.writes for _ in part.reads],
        }


class Pca(_Projection, name="pca", title="PCA extraction"):
    """Replace columns by their principal components. They are centred, but not scaled.

    Args:
        num_comp: How many components, at most; 0 leaves the columns as they are.
        prefix: Starts their names.
        keep_original_cols: Whether to keep the columns themselves.
        threshold: Instead of `num_comp`, the share of the variance that they must explain.

    Examples:
        >>> data = pd.DataFrame({"a": [0, 3, 6], "b": [0, 4, 8]})
        >>> recipe(data=data).step_pca("a", "b", num_comp=1).prep().bake().PC1.round(6).tolist()
        [-5.0, 0.0, 5.0]
    """

    num_comp: Components = 5
    prefix: str = "PC"
    threshold: Share | None = None

    def is_idle(self) -> bool:
        return not self.num_comp and self.threshold is None

    def loadings(self, x: Floats, table: Table, context: Context) -> Floats:
        cloud = _Cloud.of(x, table.weights)
        sizes, axes = components.principal_axes(components.compacted(cloud.rows), cloud.noise)
        count = self.num_comp
        if self.threshold is not None:
            explained = np.cumsum((sizes / sizes[0]) ** 2)
            count = int(np.searchsorted(explained / explained[-1], self.threshold - 1e-12)) + 1
        return axes[:count]


class Pls(_Projection, name="pls", title="PLS extraction"):
    """Replace columns by the components that covary most with the outcome, after scaling them.

    Args:
        num_comp: How many components, at most; 0 leaves the columns as they are.
        prefix: Starts their names.
        keep_original_cols: Whether to keep the columns themselves.
        outcome: Which outcome, if the recipe has several. Classes are taken as indicators, and
            survival as martingale residuals.

    Examples:
        >>> data = pd.DataFrame({"a": [1, 2, 3], "b": [5, 3, 4], "y": [0.5, 1.5, 2.5]})
        >>> recipe("y ~ .", data).step_pls("a", "b", num_comp=1).prep().bake().columns.tolist()
        ['y', 'PLS1']
    """

    num_comp: Components = 2
    prefix: str = "PLS"
    outcome: Label | None = None

    def loadings(self, x: Floats, table: Table, context: Context) -> Floats:
        outcomes = context.outcomes(self.outcome)
        known = ~table.missing(outcomes).any(axis=1)
        if known.any() and not known.all():
            table, x = table.only(outcomes).rows(np.flatnonzero(known)), x[known]
        weights = table.weights
        match read_outcome(table, outcomes, context.task):
            case Classes(codes=codes, labels=labels):
                y = 1.0 * (codes[:, None] == np.arange(len(labels)))
            case Numbers(values=values):
                y = values[:, None]
            case Survival() as survival:
                y = fit_cox(RiskSets(survival, weights), x[:, :0]).residuals[:, None]
        cloud = _Cloud.of(x, weights)
        scale = nonzero(cloud.sd)
        scaled = cloud.rows / scale
        rank = len(components.principal_axes(components.compacted(scaled), cloud.noise / scale)[0])
        y = _weighted(standardized(y, weights), weights)
        return components.partial_least_squares(scaled, y, min(self.num_comp, rank)) / scale


class Ica(_Projection, name="ica", title="ICA extraction"):
    """Replace columns by components that are as independent as FastICA can make them.

    Args:
        num_comp: How many components, at most; 0 leaves the columns as they are.
        prefix: Starts their names.
        keep_original_cols: Whether to keep the columns themselves.
        random_state: Seeds the search.

    Examples:
        >>> data = pd.DataFrame(np.random.default_rng(0).random((50, 3)), columns=["a", "b", "c"])
        >>> recipe(data=data).step_ica("a", "b", "c", num_comp=2).prep().bake().columns.tolist()
        ['IC1', 'IC2']
    """

    num_comp: Components = 5
    prefix: str = "IC"
    random_state: Seed = 0

    def loadings(self, x: Floats, table: Table, context: Context) -> Floats:
        cloud = _Cloud.of(x, table.weights)
        sizes, axes = components.principal_axes(cloud.rows, cloud.noise)
        whitening = (axes * np.sqrt(len(x)) / sizes[:, None])[: self.num_comp]
        weights = np.ones(len(x)) if table.weights is None else table.weights
        white = cloud.rows @ whitening.T / np.sqrt(weights)[:, None]
        rotation, settled = components.independent_rotation(
            white, weights / len(x), self.random_state
        )
        if not settled:
            warn(
                f"Step {self.id!r} found no best rotation, as happens when columns are nearly normal. Its "
                "components are uncorrelated, but not unique. Lower num_comp, or use step_pca."
            )
        return np.asarray(rotation @ whitening)
