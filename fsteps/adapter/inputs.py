"""scikit-learn's `X`, `y`, `groups` and `sample_weight`, as a recipe takes them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Name
from fsteps.core.pandas_versions import SHARING
from fsteps.core.related_rows import passed_sampling
from fsteps.core.roles import PREDICTOR
from fsteps.frames.annotated import is_anndata
from fsteps.frames.matrices import frame_of_matrix
from fsteps.frames.source import Source
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.errors import FstepsError, listing
from fsteps.selection.base import SelectionStep


def is_records(X: Any) -> bool:
    """Whether it is one row as a dict, or a list of those."""
    row = X[0] if isinstance(X, list) and X else X
    return isinstance(row, Mapping) and not issparse(row)  # One sparse format is a dict.


def is_table(X: Any) -> bool:
    return hasattr(X, "columns") or is_records(X)


def as_array(X: Any) -> Any:
    return check_array(X, accept_sparse=("csc", "csr"), dtype=None, ensure_all_finite=False)


def labelled(array: Any, names: list[Name], copy: bool | None = None) -> pd.DataFrame:
    if issparse(array):
        return frame_of_matrix(array, names)
    return pd.DataFrame(array, columns=names, copy=copy)


def named_frame(X: Any, blueprint: Blueprint) -> pd.DataFrame:
    """An array's columns are the recipe's own, in order; without data, x0, x1 and so on."""
    if is_table(X) or is_anndata(X):
        return Source.of(X).frame
    array, layout, outcomes = as_array(X), blueprint.layout, blueprint.outcome_names()
    if layout is None:
        return labelled(array, [f"x{j}" for j in range(array.shape[1])])
    predictors = [name for name, role in layout.items() if role == PREDICTOR]
    for names in (predictors, [name for name in layout if name not in outcomes]):
        if len(names) == array.shape[1]:
            return labelled(array, names)
    raise FstepsError(
        f"X has {array.shape[1]} columns, but the recipe has {len(predictors)} predictors."
    )


def sampling_of(X: Any, frame: pd.DataFrame, groups: Any, weights: Any) -> Sampling:
    """A series is matched to the rows by its index only if `X` has one too."""

    def per_row(values: Any) -> Any:
        is_labelled = isinstance(values, pd.Series) and isinstance(X, pd.DataFrame)
        return (
            values if values is None or np.isscalar(values) or is_labelled else np.asarray(values)
        )

    return passed_sampling(frame, per_row(groups), per_row(weights))


def _is_structured(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def _as_frame(y: Any) -> pd.DataFrame:
    if _is_structured(y):
        fields = sorted(y.dtype.names, key=lambda field: y.dtype[field].kind == "b")
        if [y.dtype[field].kind == "b" for field in fields] != [False, True]:
            raise FstepsError(
                "A structured y must have two fields: the event as true or false, and the time."
            )
        return pd.DataFrame({field: y[field] for field in fields})
    if hasattr(y, "columns"):
        return Source.of(y).frame
    return pd.DataFrame(y if isinstance(y, pd.Series | pd.Categorical) else np.asarray(y))


def outcome_frame(y: Any, outcomes: list[Name]) -> pd.DataFrame:
    """`y` under the recipe's names: matched by name if it has them all, and otherwise in order."""
    targets = _as_frame(y)
    if targets.shape[1] != len(outcomes):
        raise FstepsError(
            f"y must have a column for each of {listing(outcomes)}, not {targets.shape[1]}."
        )
    return (
        targets[outcomes] if set(targets) == set(outcomes) else targets.set_axis(outcomes, axis=1)
    )


def joined(frame: pd.DataFrame, targets: pd.DataFrame) -> pd.DataFrame:
    """The columns of both, with rows matched by position."""
    if len(targets) != len(frame):
        raise FstepsError(f"X has {len(frame)} rows, but y has {len(targets)}.")
    predictors = frame.copy(deep=False)
    predictors.index = pd.RangeIndex(len(frame))
    for name in targets.columns.intersection(frame.columns):
        del predictors[name]
    both = pd.concat([predictors, targets.reset_index(drop=True)], axis=1, **SHARING)
    both.index, both.attrs = frame.index, frame.attrs
    return both


def with_outcomes(
    blueprint: Blueprint, frame: pd.DataFrame, y: Any
) -> tuple[Blueprint, pd.DataFrame]:
    """The training frame, and the blueprint with names for `y` if it had none."""
    outcomes = blueprint.outcome_names()
    if y is None:
        if all(name in frame for name in outcomes):
            return blueprint, frame
        if any(
            isinstance(step, SelectionStep) and step.capabilities().outcome == "required"
            for step in blueprint.steps
        ):
            raise FstepsError("This recipe requires y to be passed, but the target y is None.")
        return blueprint, joined(frame, pd.DataFrame(np.nan, frame.index, outcomes))
    if _is_structured(y) and blueprint.task != "survival":
        if outcomes or blueprint.task:
            raise FstepsError(
                'y is a survival outcome, but the recipe\'s is not. Write recipe("Surv(time, event) ~ .").'
            )
        blueprint = replace(blueprint, task="survival")
    if not outcomes:
        usual = [f"outcome{number or ''}" for number in range(_as_frame(y).shape[1])]
        usual = ["time", "event"] if blueprint.task == "survival" else usual
        outcomes = [f"{name} (y)" if name in frame else name for name in usual]
        blueprint = replace(blueprint, outcomes=tuple(outcomes))
    return blueprint, joined(frame, outcome_frame(y, outcomes))
