"""Selection steps around a user's own model or function."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self, cast

import numpy as np
import pandas as pd

from fsteps.core.arguments import Estimator, Function, Must, Seed, Several, Unsaved
from fsteps.core.columns import in_name_order
from fsteps.core.step import Step
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import FstepsError, listing
from fsteps.scoring.dataset import Scores
from fsteps.scoring.greedy import Search
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities
from fsteps.selection.greedy import GreedyStep

Splitter = Annotated[
    Any, Must("a scikit-learn splitter", lambda value: hasattr(value, "get_n_splits"))
]


class _AroundEstimator(SelectionStep, case_weights="used"):
    leading = "estimator"
    for_survival = "a survival model"
    estimator: Estimator = None
    random_state: Seed = 0

    def capabilities(self, task: str | None = None) -> Capabilities:
        from sklearn.utils import get_tags

        from fsteps.scoring.user_models import first_model, tasks_of

        if isinstance(self.estimator, Unsaved):
            return self.takes
        return Capabilities(
            tasks=tasks_of(self.estimator),
            missing=get_tags(first_model(self.estimator)).input_tags.allow_nan,
            adjusts="itself" if self.starts_with_given else "distributions",
        )

    @property
    def starts_with_given(self) -> bool:
        """Whether the given columns go into the model, beside the candidates."""
        return True

    def check(self) -> None:
        super().check()
        if not isinstance(self.estimator, Unsaved):
            from sklearn.base import clone

            # A copy holds no training rows, and the user's later changes do not reach it.
            object.__setattr__(self, "estimator", clone(self.estimator))

    def check_sampling(self, sampling: Sampling) -> None:
        from fsteps.scoring.user_models import check_takes_weights

        if sampling.weights is not None:
            check_takes_weights(self.estimator)

    @property
    def model(self) -> Any:
        from fsteps.scoring.user_models import seeded

        return seeded(self.estimator, self.random_state)

    def parts(self) -> Mapping[str, Mapping[str, Any]]:
        is_saved = isinstance(self.estimator, Unsaved)
        return {} if is_saved else {"estimator": self.estimator.get_params()}

    def with_parts(self, changes: Mapping[str, dict[str, Any]]) -> Self:
        from sklearn.base import clone

        return replace(self, estimator=clone(self.estimator).set_params(**changes["estimator"]))

    def scoring_key(self) -> Any:
        from fsteps.scoring.user_models import by_value

        return by_value(super().scoring_key())

    def __eq__(self, other: object) -> bool:
        from fsteps.scoring.user_models import by_value

        is_alike = isinstance(other, type(self))
        return is_alike and by_value(self.settings()) == by_value(cast(Step, other).settings())


class _ByImportance(_AroundEstimator):
    """A model shares importance among correlated columns, so it gets the candidates adjusted."""

    @property
    def starts_with_given(self) -> bool:
        from fsteps.scoring.user_models import is_linear

        return is_linear(self.estimator)

    def prepared(self, data: Candidates) -> Candidates:
        if data.given and self.starts_with_given:
            return replace(data.adjusted(), outcome=data.outcome, given=data.given)
        return super().prepared(data)


class Importance(_ByImportance, name="select_vip", title="Variable importance"):
    """Score by a scikit-learn model's importances, or absolute coefficients, on standardised columns.

    Args:
        estimator: The model. It may also be given by position.
        random_state: Seeds the model, if it has no seed of its own.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> rec = recipe("target ~ .", diabetes).step_select_vip(Ridge(50), top_p=2)
        >>> rec.prep().step(1).selected
        ['bmi', 's5']
    """

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.estimators import importances

        return importances(data, self.model, self.random_state)


class RecursiveElimination(_ByImportance, name="select_rfe", title="Recursive elimination"):
    """Refit a scikit-learn model on standardised columns, removing the least important each time.

    The score is the order of removal, so the last column left scores highest. While over 100
    columns are left, each fit removes a tenth of them.

    Args:
        estimator: A model with importances or coefficients. It may also be given by position.
        random_state: Seeds the model, if it has no seed of its own.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> rec = recipe("target ~ .", diabetes).step_select_rfe(Ridge(50), top_p=2)
        >>> rec.prep().step(1).selected
        ['bmi', 's5']
    """

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.estimators import elimination_order

        return elimination_order(data, self.model, self.random_state)


class Forward(_AroundEstimator, GreedyStep, name="select_forward", title="Forward"):
    """Pick, again and again, the column that most improves a scikit-learn model.

    The score is the gain, at first over a model with only the `given` columns, or with none. The
    table adds the `performance` after each pick.

    Args:
        estimator: The model. It may also be given by position.
        random_state: Seeds the folds, and the model if it has no seed of its own.
        scoring: A scikit-learn scorer or its name; by default, the model's own score, or with
            case weights accuracy or R squared, or for survival "concordance".
        cv: How many shuffled folds, or a scikit-learn splitter, or None to score on the training rows.

    Examples:
        >>> from sklearn.linear_model import LinearRegression
        >>> rec = recipe("target ~ .", diabetes).step_select_forward(LinearRegression(), top_p=2)
        >>> rec.prep().step(1).selected
        ['bmi', 's5']
    """

    scoring: str | Function | None = None
    cv: Several | Splitter | None = 5

    def check(self) -> None:
        from fsteps.scoring.metrics import check_scoring

        super().check()
        check_scoring(self.scoring)
        object.__setattr__(self, "cv", copy.copy(self.cv))

    def search(self, data: Candidates) -> Search:
        from fsteps.scoring.estimators import forward

        return forward(data, self.model, self.scoring, self.cv, self.random_state)


class ByFunction(SelectionStep, name="select_function", title="Custom score", case_weights="used"):
    """Score with your own `function(X, y)`.

    `X` is a frame of the columns that vary, sorted by name. `y` is a series; a frame of the time and
    the event for survival; or None if the recipe has no outcome. Return a score per column: in that
    order, or by name in a series or mapping.

    A function with an argument called `sample_weight`, `groups` or `given` gets those too, or None
    where there are none. Case weights need the first. Without the last, `X` and a numeric `y` come adjusted.

    Args:
        function: The function. It may also be given by position.
        smaller_is_better: Whether to keep the smallest scores.

    Examples:
        >>> rec = recipe("target ~ .", wine).step_select_function(lambda X, y: X.var(), top_p=2)
        >>> rec.prep().step(1).selected
        ['proline', 'magnesium']
    """

    leading = "function"
    takes = Capabilities(
        tasks=("classification", "regression", "survival"),
        outcome="optional",
        nominal=True,
        missing=True,
    )
    function: Function = None
    smaller_is_better: bool = False

    def capabilities(self, task: str | None = None) -> Capabilities:
        adjusts: Any = "itself" if self._asks_for("given") else "distributions"
        return replace(self.takes, smaller_is_better=self.smaller_is_better, adjusts=adjusts)

    def _asks_for(self, argument: str) -> bool:
        try:
            return argument in inspect.signature(self.function).parameters
        except (TypeError, ValueError):  # An unsaved function, or a compiled one.
            return False

    def check_sampling(self, sampling: Sampling) -> None:
        if sampling.weights is not None and not self._asks_for("sample_weight"):
            raise FstepsError(
                "step_select_function cannot use case weights unless the function has an argument "
                "called sample_weight. Add one, or give the weights another role."
            )

    def score(self, data: Candidates) -> Scores:
        offered = {
            "sample_weight": data.weights,
            "groups": data.sampling.groups,
            "given": _given_frame(data),
        }
        asked = {
            k: None if v is None else v.copy() for k, v in offered.items() if self._asks_for(k)
        }
        result = self.function(*data.as_pandas(), **asked)
        # Scores and p-values, as from f_classif.
        if isinstance(result, tuple) and np.ndim(result) == 2:
            result = result[0]
        if isinstance(result, Mapping | pd.Series):
            result = pd.Series(result)
            known = result.index.isin([*data.offered, *data.names])  # Decoys are only in `names`.
            if known.all():
                result = result.reindex(data.names)
            elif not isinstance(result.index, pd.RangeIndex):
                unknown = result.index[~known]
                raise FstepsError(
                    f"the function scored {listing(unknown)}, which it was not given."
                )
        if np.shape(result) != (data.n_columns,):
            raise FstepsError(
                f"the function must return a score for each of {data.n_columns} columns, "
                f"but its result has the shape {np.shape(result)}."
            )
        return Scores(np.array(result, dtype=float), why_missing="the function gave none")


def _given_frame(data: Candidates) -> pd.DataFrame | None:
    """The given columns, with nominal ones as categories numbered from 0."""
    if data.given is None:
        return None
    frame = pd.DataFrame(data.given.values, data.index, in_name_order(data.given_names))
    nominal = frame.columns[data.given.n_levels > 0]
    return frame.astype(dict.fromkeys(nominal, int)).astype(dict.fromkeys(nominal, "category"))
