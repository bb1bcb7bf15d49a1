"""Replacing many numeric columns by a few linear combinations of them."""

from collections.abc import Iterable

import numpy as np

from fsteps.core.arguments import Count, Label, Seed, Share
from fsteps.core.columns import Column, Name
from fsteps.core.fitted import TidyColumns
from fsteps.core.outcome import task_of
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.moments import mean_and_sd, nonzero, row_products
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import FstepsError, listing
from fsteps.runtime.workers import interruptibly, quiet_fitting
from fsteps.steps.bases.parts import Part, PartsStep, numbered


class _Projection(PartsStep):
    accepts = ("numeric",)
    num_comp: Count
    prefix: str
    keep_original_cols: bool = False

    def loadings(self, centred: Floats, table: Table, context: Context) -> Floats:
        """A row of weights for each component."""
        raise NotImplementedError

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        if not columns:
            return []
        x = table.numeric(columns)
        if (gaps := np.flatnonzero(np.isnan(x).any(axis=0))).size:
            raise FstepsError(
                f"there are missing values in {listing(columns[j] for j in gaps)}. "
                "Fill them first, with step_impute_median or another imputation step."
            )
        mean, sd = mean_and_sd(x)
        if not sd.any():
            raise FstepsError("all its columns are constant, so they have no components.")
        x -= mean
        loadings = interruptibly(self.loadings, x, table, context)
        # A component's sign is arbitrary; making its largest weight positive fixes it.
        sizes = np.abs(loadings)
        largest = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - 1e-9)).argmax(axis=1)
        loadings = loadings * np.sign(loadings[np.arange(len(loadings)), largest])[:, None]
        names: list[Name] = [*numbered(self.prefix, len(loadings))]
        return [Part(columns, names, {"mean": mean, "loadings": loadings})]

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
        num_comp: How many components, at most.
        prefix: Starts their names.
        keep_original_cols: Whether to keep the columns themselves.
        threshold: Instead of `num_comp`, the share of the variance that they must explain.

    Examples:
        >>> data = pd.DataFrame({"a": [0, 3, 6], "b": [0, 4, 8]})
        >>> recipe(data=data).step_pca("a", "b", num_comp=1).prep().bake().PC1.round(6).tolist()
        [-5.0, 0.0, 5.0]
    """

    num_comp: Count = 5
    prefix: str = "PC"
    threshold: Share | None = None

    def loadings(self, centred: Floats, table: Table, context: Context) -> Floats:
        from sklearn.decomposition import PCA

        tall = len(centred) >= 10 * centred.shape[1]
        # R of a QR factorisation has the same components at a fraction of the cost.
        rows = np.asarray(np.linalg.qr(centred, mode="r")) if tall else centred
        pca = PCA(svd_solver="full").fit(np.vstack([rows, -rows]) if tall else rows)
        count = self.num_comp
        if self.threshold is not None:
            explained = np.cumsum(pca.explained_variance_ratio_)
            count = int(np.searchsorted(explained, self.threshold - 1e-12)) + 1
        return np.array(pca.components_[:count])


class Pls(_Projection, name="pls", title="PLS extraction"):
    """Replace columns by the components that covary most with the outcome, after scaling them.

    Args:
        num_comp: How many components, at most.
        prefix: Starts their names.
        keep_original_cols: Whether to keep the columns themselves.
        outcome: Which outcome, if the recipe has several. Classes are taken as indicators.

    Examples:
        >>> data = pd.DataFrame({"a": [1, 2, 3], "b": [5, 3, 4], "y": [0.5, 1.5, 2.5]})
        >>> recipe("y ~ .", data).step_pls("a", "b", num_comp=1).prep().bake().columns.tolist()
        ['y', 'PLS1']
    """

    num_comp: Count = 2
    prefix: str = "PLS"
    outcome: Label | None = None

    def loadings(self, centred: Floats, table: Table, context: Context) -> Floats:
        from sklearn.cross_decomposition import PLSRegression

        outcome = context.outcome(self.outcome)
        if task_of(table, outcome, context.task) == "classification":
            codes = table.nominal(outcome).codes[:, None]
            y = np.where(codes < 0, np.nan, codes == np.unique(codes[codes >= 0]))
        else:
            y = table.numeric([outcome])
        known = ~np.isnan(y[:, 0])
        scale = nonzero(mean_and_sd(centred[known])[1])
        x = centred[known] / scale
        count = min(self.num_comp, int(np.linalg.matrix_rank(x - x.mean(axis=0))))
        with quiet_fitting():
            model = PLSRegression(count, tol=1e-12, max_iter=5000).fit(x, y[known])
        return np.asarray(model.x_rotations_.T / scale)


class Ica(_Projection, name="ica", title="ICA extraction"):
    """Replace columns by components that are as independent as FastICA can make them.

    Args:
        num_comp: How many components, at most.
        prefix: Starts their names.
        keep_original_cols: Whether to keep the columns themselves.
        random_state: Seeds the search.

    Examples:
        >>> data = pd.DataFrame(np.random.default_rng(0).random((50, 3)), columns=["a", "b", "c"])
        >>> recipe(data=data).step_ica("a", "b", "c", num_comp=2).prep().bake().columns.tolist()
        ['IC1', 'IC2']
    """

    num_comp: Count = 5
    prefix: str = "IC"
    random_state: Seed = 0

    def loadings(self, centred: Floats, table: Table, context: Context) -> Floats:
        from sklearn.decomposition import FastICA

        # Whitened here, because FastICA's own whitening divides by zero on constant columns.
        scores, sizes, axes = np.linalg.svd(centred, full_matrices=False)
        count = min(self.num_comp, int((sizes > sizes[0] * 1e-10).sum()))
        root_n = np.sqrt(len(centred))
        model = FastICA(whiten=False, random_state=self.random_state, max_iter=1000)
        with quiet_fitting():  # Gaussian directions have no best rotation to converge to.
            model.fit(scores[:, :count] * root_n)
        return np.asarray(model.components_ @ (axes[:count] * root_n / sizes[:count, None]))
