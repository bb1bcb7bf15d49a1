"""Filling missing values with bagged trees."""

import numpy as np

from fsteps.core.arguments import Count
from fsteps.core.fitted import TidyColumns
from fsteps.numerics.bagging import Bag, bag
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Array, Bools, Floats
from fsteps.steps.bases.parts import Learned
from fsteps.steps.impute_model import FittedImputer, _Incomplete, _ModelImputer


class ImputeBag(_ModelImputer, name="impute_bag", title="Bagged tree imputation"):
    """Fill missing values with the mean, or the vote, of trees grown on bootstrap samples.

    The columns in `impute_with` may have gaps of their own. An unseen level counts as a gap.

    Args:
        impute_with: The columns to predict from.
        trees: How many trees for each column.

    Examples:
        >>> data = pd.DataFrame({"x": [10] * 9 + [None, None] + [50] * 9, "z": [1] * 10 + [2] * 10})
        >>> recipe(data=data).step_impute_bag("x").prep().bake().x[9:11].round(6).tolist()
        [10.0, 50.0]
    """

    accepts = ("numeric", "nominal")
    learns_from_copies = False
    trees: Count = 25

    def summarize(self, helpers: Floats, n_levels: Array, sampling: Sampling) -> Learned:
        return {"n_levels": n_levels}

    def fit(
        self, target: Floats, helpers: Floats, used: Bools, shared: Learned, sampling: Sampling
    ) -> Learned:
        rows = np.flatnonzero(~np.isnan(target))
        x, n_levels = _known(helpers[rows], used, shared), shared["n_levels"][used]
        trees = bag(x, n_levels, target[rows], shared["n_classes"], sampling.rows(rows), self.trees)
        return {"bag": trees._asdict(), "rows": len(rows)}

    def predict(self, rows: _Incomplete, shared: Learned, model: Learned) -> Floats:
        return Bag(**model["bag"]).predict(_known(rows.helpers, rows.used, shared))

    def report(self, fitted: FittedImputer) -> TidyColumns:
        predictors = [tuple(fitted.helpers)] * len(fitted.columns)
        rows = [fitted.models[name]["rows"] for name in fitted.columns]
        return {
            "terms": fitted.columns,
            "predictors": predictors,
            "rows": rows,
            "trees": self.trees,
        }


def _known(helpers: Floats, used: Bools, shared: Learned) -> Floats:
    """The helpers that are used, with unseen levels made missing."""
    x, n_levels = helpers[:, used], shared["n_levels"][used]
    return np.where((n_levels > 0) & (x >= n_levels), np.nan, x)
