"""Selection steps around a user's own model or function."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from fsteps.core.arguments import Estimator, Function, Must, Seed, Several, Unsaved
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import FstepsError, listing, suggestion
from fsteps.scoring.dataset import Scores
from fsteps.scoring.greedy import Search
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities
from fsteps.selection.greedy import GreedyStep

Splitter = Annotated[
    Any, Must("a scikit-learn splitter", lambda value: hasattr(value, "get_n_splits"))
]


def check_scoring(scoring: Any) -> None:
    from sklearn.metrics import get_scorer_names

    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise FstepsError(
            f"scikit-learn has no scoring called {scoring!r}.{suggestion(scoring, get_scorer_names())}"
        )


class _AroundEstimator(SelectionStep):
    leading = "estimator"
    estimator: Estimator = None
    random_state: Seed = 0

    def capabilities(self, task: str | None = None) -> Capabilities:
        from fsteps.scoring.estimators import takes_missing, tasks_of

        if isinstance(self.estimator, Unsaved):
            return self.takes
        return Capabilities(tasks=tasks_of(self.estimator), missing=takes_missing(self.estimator))

    def check(self) -> None:
        from fsteps.scoring.estimators import unfitted

        super().check()
        if not isinstance(self.estimator, Unsaved):
            object.__setattr__(self, "estimator", unfitted(self.estimator))

    @property
    def model(self) -> Any:
        from fsteps.scoring.estimators import seeded

        return seeded(self.estimator, self.random_state)

    def parts(self) -> Mapping[str, Mapping[str, Any]]:
        is_saved = isinstance(self.estimator, Unsaved)
        return {} if is_saved else {"estimator": self.estimator.get_params()}

    def with_parts(self, changes: Mapping[str, dict[str, Any]]) -> Self:
        from sklearn.base import clone

        return replace(self, estimator=clone(self.estimator).set_params(**changes["estimator"]))


class Importance(_AroundEstimator, name="select_vip", title="Variable importance"):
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

        return importances(data, self.model)


class RecursiveElimination(_AroundEstimator, name="select_rfe", title="Recursive elimination"):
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

        return elimination_order(data, self.model)


class Forward(_AroundEstimator, GreedyStep, name="select_forward", title="Forward"):
    """Pick, again and again, the column that most improves a scikit-learn model.

    The score is the gain, at first over a model with no predictors. The table adds the
    `performance` after each pick.

    Args:
        estimator: The model. It may also be given by position.
        random_state: Seeds the folds, and the model if it has no seed of its own.
        scoring: A scikit-learn scorer or its name; by default, the model's own score.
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
        super().check()
        check_scoring(self.scoring)

    def search(self, data: Candidates) -> Search:
        from fsteps.scoring.estimators import forward

        return forward(data, self.model, self.scoring, self.cv, self.random_state)


class ByFunction(SelectionStep, name="select_function", title="Custom score"):
    """Score with your own `function(X, y)`.

    `X` is a frame of the columns that vary, sorted by name. `y` is a series, or None if the recipe
    has no outcome. Return a score per column: in that order, or by name in a series or mapping.

    Args:
        function: The function. It may also be given by position.
        smaller_is_better: Whether to keep the smallest scores.

    Examples:
        >>> rec = recipe("target ~ .", wine).step_select_function(lambda X, y: X.var(), top_p=2)
        >>> rec.prep().step(1).selected
        ['proline', 'magnesium']
    """

    leading = "function"
    function: Function = None
    smaller_is_better: bool = False

    def capabilities(self, task: str | None = None) -> Capabilities:
        return Capabilities(
            outcome="optional", nominal=True, missing=True, smaller_is_better=self.smaller_is_better
        )

    def score(self, data: Candidates) -> Scores:
        result = self.function(*data.as_pandas())
        if (
            isinstance(result, tuple) and np.ndim(result) == 2
        ):  # Scores and p-values, as from f_classif.
            result = result[0]
        if isinstance(result, Mapping | pd.Series):
            result = pd.Series(result)
            if result.index.isin(data.offered).all():
                result = result.reindex(data.names)
            elif not isinstance(result.index, pd.RangeIndex):
                unknown = result.index[~result.index.isin(data.offered)]
                raise FstepsError(
                    f"the function scored {listing(unknown)}, which it was not given."
                )
        if np.shape(result) != (data.n_columns,):
            raise FstepsError(
                f"the function must return a score for each of {data.n_columns} columns, "
                f"but its result has the shape {np.shape(result)}."
            )
        return Scores(np.array(result, dtype=float), why_missing="the function gave none")
