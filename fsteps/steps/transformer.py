"""Columns computed by a scikit-learn transformer."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd

from fsteps.core.arguments import Estimator, Seed
from fsteps.core.columns import Column, Name
from fsteps.core.fitted import TidyColumns
from fsteps.core.outcome import read_outcome, rows_with_outcome
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.outcomes import Classes
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import FstepsError
from fsteps.steps.bases.parts import Part, PartsStep, numbered


class Transformer(PartsStep, name="transformer", title="Transformer", case_weights="used"):
    """Replace columns by what a scikit-learn transformer makes of them, such as kernel PCA or NMF.

    It is given a frame; the outcome too if it needs one, and case weights if there are any. A recipe
    with this step can be pickled but not saved, and the transformer may hold training rows.

    Args:
        estimator: The transformer, which must return numbers. It may also be given by position.
        prefix: Starts the new columns' names; by default, they have the transformer's own.
        keep_original_cols: Whether to keep the columns themselves.
        random_state: Seeds the transformer, if it has no seed of its own.

    Examples:
        >>> from sklearn.decomposition import KernelPCA
        >>> data = pd.DataFrame({"a": [1, 2, 4], "b": [5, 3, 4]})
        >>> rec = recipe(data=data).step_transformer(KernelPCA(2), "a", "b", prefix="kPC")
        >>> rec.prep().bake().columns.tolist()
        ['kPC1', 'kPC2']
    """

    accepts = ("numeric", "nominal")
    makes = "numeric"
    replaces = True
    leading = "estimator"
    estimator: Estimator = None
    prefix: str | None = None
    keep_original_cols: bool = False
    random_state: Seed = 0

    def check(self) -> None:
        from sklearn.base import clone
        from sklearn.preprocessing import TargetEncoder

        if not hasattr(self.estimator, "transform"):
            raise FstepsError(
                f"{type(self.estimator).__name__} has no transform method, so it could not bake new rows."
            )
        if any(isinstance(each, TargetEncoder) for each in _nested(self.estimator)):
            raise FstepsError("TargetEncoder would give the outcome away here. Use step_lencode.")
        object.__setattr__(self, "estimator", clone(self.estimator))

    def parts(self) -> Mapping[str, Mapping[str, Any]]:
        return {"estimator": self.estimator.get_params()}

    def with_parts(self, changes: Mapping[str, dict[str, Any]]) -> Self:
        from sklearn.base import clone

        return replace(self, estimator=clone(self.estimator).set_params(**changes["estimator"]))

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        if not columns:
            return []
        model = self._fitted(table, columns, context)
        count = _transformed(model, table.only(columns).rows(np.arange(1)), columns).shape[1]
        if self.prefix is None and hasattr(model, "get_feature_names_out"):
            labels = {str(name): name for name in columns}
            writes = [labels.get(name, name) for name in map(str, model.get_feature_names_out())]
        else:
            writes = [*numbered(self.prefix or type(model).__name__, count)]
        if self.keep_original_cols and not set(writes).isdisjoint(columns):
            raise FstepsError("its columns have the names of those to be kept. Give a prefix.")
        return [Part(columns, writes, {"model": model})]

    def _fitted(self, table: Table, columns: list[Name], context: Context) -> Any:
        from sklearn.utils.validation import has_fit_parameter

        from fsteps.scoring.user_models import seeded, with_own_folds

        model, y = seeded(self.estimator, self.random_state), None
        if any(map(_needs_outcome, _nested(model))):
            names = [context.outcome(None)]
            table = rows_with_outcome(table, names)
            outcome = read_outcome(table, names, context.task)
            if isinstance(outcome, Classes):
                y = pd.Index(outcome.labels).to_numpy()[outcome.codes]
            else:
                y = table.read(names[0])
        x = _input(model, table, columns)
        if y is not None:
            model = with_own_folds(model, x, y, table.sampling, self.random_state)
        if table.weights is None:
            return model.fit(x, y)
        if not has_fit_parameter(model, "sample_weight"):
            raise FstepsError(
                f"{type(model).__name__} cannot use case weights, and would be wrong without them. "
                "Choose another transformer, or give the weights another role."
            )
        return model.fit(x, y, sample_weight=table.weights)

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        if not len(table):  # scikit-learn refuses no rows.
            return np.empty((len(part.writes), 0))
        return _transformed(part.learned["model"], table, part.reads).T

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.writes}


def _nested(estimator: Any) -> list[Any]:
    """The estimator, and those that it is a chain or union of."""
    inner = [getattr(estimator, name, ()) for name in ("steps", "transformers", "transformer_list")]
    members = [entry[1] for entries in inner if isinstance(entries, list) for entry in entries]
    return [
        estimator,
        *(e for member in members if hasattr(member, "fit") for e in _nested(member)),
    ]


def _needs_outcome(estimator: Any) -> bool:
    """Some selectors, and PLS, do not say so in their tags."""
    from sklearn.utils import get_tags

    y = signature(estimator.fit).parameters.get("y")
    inner = getattr(estimator, "estimator", None)
    return (
        get_tags(estimator).target_tags.required
        or (y is not None and y.default is y.empty)
        or hasattr(estimator, "score_func")
        or (hasattr(estimator, "get_support") and inner is not None and _needs_outcome(inner))
    )


def _input(model: Any, table: Table, columns: list[Name]) -> Any:
    """A frame; or for a transformer of documents, the text of each row."""
    from sklearn.utils import get_tags

    from fsteps.scoring.user_models import first_model

    frame, takes = _frame(table, columns), get_tags(first_model(model)).input_tags
    if takes.two_d_array or not takes.string:
        return frame
    if len(columns) > 1:
        raise FstepsError(f"{type(first_model(model)).__name__} takes one column of text.")
    return frame.iloc[:, 0].map(str, na_action="ignore").astype(object).fillna("")


def _frame(table: Table, columns: list[Name]) -> pd.DataFrame:
    """Floats and plain values, under names that are text, however the columns were stored."""
    numeric, nominal = table.split(columns)
    frame = pd.DataFrame(table.numeric(numeric), columns=list(map(str, numeric)), copy=False)
    if not nominal:
        return frame
    values = {}
    for name in nominal:
        column = table.nominal(name).with_unseen_as_levels()
        values[str(name)] = np.array([*column.levels.values, np.nan], dtype=object)[column.codes]
    return frame.join(pd.DataFrame(values, dtype=object))[list(map(str, columns))]


def _transformed(model: Any, table: Table, columns: list[Name]) -> Floats:
    with np.errstate(over="warn"):  # As the transformer would behave outside a recipe.
        result = model.transform(_input(model, table, columns))
    dense = result.toarray() if hasattr(result, "toarray") else result
    return np.array(dense, dtype=float, order="F").reshape(len(table), -1)
