"""Scores from a scikit-learn model that the user supplies."""

import copy
import time
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from fsteps.numerics.sampling import Split
from fsteps.runtime.arrays import Array, Floats
from fsteps.runtime.errors import FstepsError
from fsteps.runtime.workers import ONE_THREAD, interruptibly
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.greedy import Round, Search


def seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy, with every `random_state` that was left open set to `seed`."""
    model = clone(estimator)
    open_seeds = [
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    ]
    return model.set_params(**dict.fromkeys(open_seeds, seed))


def seeded_splits(splitter: Any, seed: int, *data: Any) -> list[Split]:
    if getattr(splitter, "random_state", seed) is None:
        splitter = copy.copy(splitter)
        splitter.random_state = seed
    return list(splitter.split(*data))


def unfitted(estimator: Any) -> Any:
    """The estimator without anything that it has learned, which may include its training rows."""
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return estimator
    return clone(estimator)


def tasks_of(estimator: Any) -> tuple[str, ...]:
    if is_classifier(estimator):
        return ("classification",)
    return ("regression",) if is_regressor(estimator) else ("classification", "regression")


def takes_missing(estimator: Any) -> bool:
    first = estimator.steps[0][1] if isinstance(estimator, Pipeline) else estimator
    return bool(get_tags(first).input_tags.allow_nan)


def _comparable(data: Dataset, model: Any) -> Floats:
    """Columns on one scale, without which coefficients would only reflect their units."""
    return (
        data.unit_scaled(slice(None))
        if get_tags(model).input_tags.positive_only
        else data.standardized()
    )


def _importances(model: Any, x: Floats, y: Array) -> Floats:
    fitted = interruptibly(clone(model).fit, x, y)
    fitted = getattr(fitted, "best_estimator_", fitted)
    fitted = fitted[-1] if isinstance(fitted, Pipeline) else fitted
    if hasattr(fitted, "feature_importances_"):
        values = np.asarray(fitted.feature_importances_, dtype=float)
    elif hasattr(fitted, "coef_"):
        values = np.abs(np.atleast_2d(fitted.coef_)).mean(axis=0)
    else:
        raise FstepsError(
            f"{type(fitted).__name__} has neither feature_importances_ nor coef_. "
            "Choose another estimator, or use step_select_forward."
        )
    if len(values) != x.shape[1]:
        raise FstepsError(
            "the estimator changes the number of columns. Move those steps into the recipe."
        )
    return np.asarray(values)


def importances(data: Dataset, model: Any) -> Floats:
    return _importances(model, _comparable(data, model), data.y)


def elimination_order(data: Dataset, model: Any) -> Floats:
    """1 for the first column to go. A tenth go per fit while over 100 are left, and then one."""
    x, left = _comparable(data, model), np.arange(data.n_columns)
    sizes = [data.n_columns]
    while sizes[-1] > 1:
        sizes.append(max(sizes[-1] * 9 // 10, 100) if sizes[-1] > 100 else sizes[-1] - 1)
    order = np.full(data.n_columns, float(data.n_columns))
    for size in data.workers.track(sizes[1:], len(sizes) - 1):
        values = _importances(model, x[:, left], data.y)
        ranked = left[np.argsort(-(values / (values.max() or 1)).round(9), kind="stable")]
        order[ranked[size:]] = data.n_columns - np.arange(size, len(left))
        left = np.sort(ranked[:size])
    return order


def baseline_model(classification: bool) -> Any:
    """A model with no predictors."""
    return DummyClassifier() if classification else DummyRegressor()


def _performance(model: Any, scorer: Any, x: Floats, y: Array, splits: list[Split]) -> float:
    return float(np.mean([scorer(clone(model).fit(x[a], y[a]), x[b], y[b]) for a, b in splits]))


def _performance_with(job: Any, index: int) -> float:
    model, scorer, x, y, splits, picks, candidates = job
    return _performance(model, scorer, x[:, [*picks, candidates[index]]], y, splits)


def forward(data: Dataset, model: Any, scoring: Any, cv: Any, seed: int) -> Search:
    # The model sees columns as it would later, except those that its arithmetic could not resolve.
    low, high = data.bounds
    faint = high - low < 1e-6 * np.maximum(np.abs(high), 1)
    x = np.where(faint, data.standardized(), data.x) if faint.any() else data.x
    if cv is None:
        splits: list[Split] = [(np.arange(data.n_rows), np.arange(data.n_rows))]
    else:
        splits = (
            data.sampling.folds(cv, seed)
            if isinstance(cv, int)
            else seeded_splits(cv, seed, x, data.y)
        )
    scorer = check_scoring(model, scoring)
    started = time.perf_counter()
    reached = _performance(baseline_model(bool(data.n_classes)), scorer, x[:, :1], data.y, splits)
    # Small fits hold the GIL, so only processes help; but they take seconds to start.
    lasting = (time.perf_counter() - started) * data.n_columns > 0.5
    workers = data.workers.quiet() if lasting else ONE_THREAD
    picks: list[int] = []
    while True:
        candidates = np.setdiff1d(np.arange(data.n_columns), picks)
        job = model, scorer, x, data.y, splits, picks, candidates
        performance = np.full(data.n_columns, np.nan)
        performance[candidates] = workers.distribute(
            _performance_with, job, len(candidates), "processes"
        )
        picks.append(
            (yield Round(performance - reached, {"performance": performance}, [performance], 0))
        )
        reached = performance[picks[-1]]
