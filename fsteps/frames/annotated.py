"""AnnData in and out. Its columns are the variables and those of `obs`."""

import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.baking import Plan
from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted
from fsteps.core.pandas_io import is_mostly_zero
from fsteps.core.pandas_versions import SHARING
from fsteps.core.roles import ANNOTATIONS_KEY
from fsteps.frames.matrices import array_of_frame, frame_of_matrix, matrix_of_frame
from fsteps.runtime.errors import FstepsError, listing


def is_anndata(data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get("anndata"), "AnnData", ()))


def labels_of(data: Any) -> pd.Index:
    return data.var_names.append(data.obs.columns)


def frame_of(data: Any, wanted: Collection[Name] | None = None) -> pd.DataFrame:
    """A copy of the columns, or of those that are `wanted`."""
    from scipy.sparse import issparse

    x, variables, obs = data.X, data.var_names, data.obs
    if not (issparse(x) or isinstance(x, np.ndarray)):
        raise FstepsError(
            "The AnnData has no X in memory. Call its to_memory(), or set X to one of its layers."
        )
    if wanted is not None:
        chosen, obs = variables.isin(wanted), obs.loc[:, obs.columns.isin(wanted)]
        if not chosen.all():
            x, variables = x[:, np.flatnonzero(chosen)], variables[chosen]
    labels = variables.append(obs.columns)
    if repeated := labels[labels.duplicated()].unique().tolist():
        raise FstepsError(
            f"More than one variable or column of obs is called {listing(repeated)}. "
            "Call var_names_make_unique(), or rename the column of obs."
        )
    frame = (
        frame_of_matrix(x, variables)
        if issparse(x)
        else pd.DataFrame(np.array(x, order="F"), columns=variables, copy=False)
    )
    frame = pd.concat([frame, obs.reset_index(drop=True)], axis=1, **SHARING)
    frame.index, frame.attrs[ANNOTATIONS_KEY] = data.obs_names, tuple(obs.columns)
    return frame


@dataclass(frozen=True, eq=False)
class Annotations:
    """What a result takes over from the AnnData that it came from."""

    obs_columns: pd.Index
    var: pd.DataFrame

    @classmethod
    def of(cls, data: Any) -> "Annotations":
        return cls(data.obs.columns, data.var.copy())

    def restore(self, result: pd.DataFrame, steps: Iterable[Fitted]) -> Any:
        """Numbers go to X, unless they came from obs. X is sparse if all its columns are."""
        from anndata import AnnData

        from_obs = set(self.obs_columns)
        for step in steps:
            from_obs = {step.renames.get(name, name) for name in from_obs}
        is_number = np.array([dtype.kind in "iuf" for dtype in result.dtypes], dtype=bool)
        in_x = is_number & ~result.columns.isin(from_obs)
        numbers, obs = result.loc[:, in_x], result.loc[:, ~in_x]
        if in_x.any() and all(map(is_mostly_zero, numbers.dtypes)):
            x = matrix_of_frame(numbers)
        else:
            x = array_of_frame(numbers)
        dense = {n: c.sparse.to_dense() for n, c in obs.items() if is_mostly_zero(c.dtype)}
        var = self.var[~self.var.index.duplicated()].reindex(numbers.columns.astype(str))
        return AnnData(x, obs=obs.assign(**dense), var=var)


def bake(plan: Plan, data: Any) -> Any:
    return Annotations.of(data).restore(plan.run(frame_of(data, plan.inputs)), plan.steps)
