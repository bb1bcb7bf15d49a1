"""Scores from a scikit-learn model that the user supplies."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import qr
from sklearn.utils import get_tags

from fsteps.numerics.moments import standardized
from fsteps.numerics.outcomes import Classes, Survival
from fsteps.numerics.sampling import Sampling, Split
from fsteps.runtime.arrays import Array, Floats, Ints
from fsteps.runtime.errors import FstepsError
from fsteps.runtime.workers import ONE_THREAD
from fsteps.scoring.answers import Answers
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.given import Given
from fsteps.scoring.greedy import Round, Search
from fsteps.scoring.metrics import DEFAULT_SCORING, Metric, default_positive
from fsteps.scoring.splits import draw_splits
from fsteps.scoring.user_models import (
    baseline_model,
    final_model,
    first_model,
    fit_model,
    needs_codes,
    survival_records,
)

# Small fits hold the GIL, so only processes help; but they take seconds to start. That pays from
# this many rows fitted in a round, where each fit also costs as much as some rows would.
_ROWS_FOR_PROCESSES, _ROWS_PER_FIT = 1_500_000, 2000


def _labels(data: Dataset) -> Array | None:
    """The classes. Those that scikit-learn would not take for any, such as intervals, are numbered."""
    if not isinstance(data.outcome, Classes):
        return None
    labels = data.outcome.labels
    is_usual = all(isinstance(label, str | int) for label in labels)
    return np.array(labels) if is_usual else np.arange(len(labels))


def _targets(data: Dataset, model: Any = None) -> Array:
    """The outcome in the user's own labels, unless the `model` cannot take them."""
    if isinstance(data.outcome, Survival):
        return survival_records(data.outcome)
    labels = _labels(data)
    return (
        data.y if labels is None or (model is not None and needs_codes(model)) else labels[data.y]
    )


def _given_columns(given: Given | None, n_rows: int) -> Floats:
    """The given columns as a model takes them: nominal ones as dummies, and none that others imply."""
    if given is None:
        return np.empty((n_rows, 0))
    x = np.hstack(
        [
            column[:, None] == np.arange(1, count) if count else column[:, None]
            for column, count in zip(given.values.T, given.n_levels, strict=True)
        ],
        dtype=float,
    )
    order = qr(standardized(x.copy()), mode="r", pivoting=True)[1] if x.size else np.arange(0)
    return x[:, np.sort(order[: given.basis.shape[1]])]


def _comparable(data: Dataset, model: Any) -> Floats:
    """Columns on one scale, without which coefficients would only reflect their units."""
    is_positive = get_tags(first_model(model)).input_tags.positive_only
    return data.unit_scaled(slice(None)) if is_positive else data.standardized()


def _importances(data: Dataset, model: Any, x: Floats, seed: int) -> Floats:
    """Of the columns `x`, in a model that also has any given ones."""
    n_columns = x.shape[1]
    if data.given:
        x = np.hstack([x, standardized(_given_columns(data.given, data.n_rows), data.weights)])
    fitted = final_model(fit_model(model, x, _targets(data, model), data.sampling, seed))
    values = _read_importances(fitted, isinstance(data.outcome, Survival))
    if len(values) != x.shape[1]:
        raise FstepsError(
            "the estimator changes the number of columns. Move those steps into the recipe."
        )
    return values[:n_columns]


def _read_importances(fitted: Any, is_survival: bool) -> Floats:
    if is_survival and hasattr(fitted, "coef_"):
        # scikit-survival gives a column for each penalty, the chosen one last, and any intercept first.
        coefficients = np.reshape(fitted.coef_, (len(fitted.coef_), -1))
        return np.abs(coefficients[-fitted.n_features_in_ :, -1])
    try:
        return np.asarray(fitted.feature_importances_, dtype=float)
    except (AttributeError, NotImplementedError):
        if hasattr(fitted, "coef_"):
            return np.asarray(np.abs(np.atleast_2d(fitted.coef_)).mean(axis=0))
    raise FstepsError(
        f"{type(fitted).__name__} has neither feature_importances_ nor coef_. "
        "Choose another estimator, or use step_select_forward."
    )


def importances(data: Dataset, model: Any, seed: int) -> Floats:
    return _importances(data, model, _comparable(data, model), seed)


def elimination_order(data: Dataset, model: Any, seed: int) -> Floats:
    """1 for the first column to go. A tenth go per fit while over 100 are left, and then one."""
    x, left = _comparable(data, model), np.arange(data.n_columns)
    sizes = [data.n_columns]
    while sizes[-1] > 1:
        sizes.append(max(sizes[-1] * 9 // 10, 100) if sizes[-1] > 100 else sizes[-1] - 1)
    order = np.full(data.n_columns, float(data.n_columns))
    for size in data.workers.track(sizes[1:], len(sizes) - 1):
        values = _importances(data, model, x[:, left], seed)
        ranked = left[np.argsort(-(values / (values.max() or 1)).round(9), kind="stable")]
        order[ranked[size:]] = data.n_columns - np.arange(size, len(left))
        left = np.sort(ranked[:size])
    return order


@dataclass(frozen=True, eq=False)
class _Trial:
    """A model to cross-validate on the columns `fixed`, with or without one of `x`."""

    model: Any
    metric: Metric
    x: Floats
    fixed: Floats
    candidates: Ints
    y: Array
    labels: Array | None
    codes: Ints | None
    """What the model learns instead of `y`, if it needs them."""
    folds: list[tuple[Split, Sampling, Sampling]]
    seed: int
    blind: Floats | None = None
    """Each fold's score without predictors, which stands for a fold whose columns are all constant."""

    def scores(self, x: Floats) -> Floats:
        found = []
        for number, ((a, b), training, test) in enumerate(self.folds):
            if self.blind is not None and (x[a] == x[a[0]]).all():
                found.append(self.blind[number])
                continue
            y = self.y if self.codes is None else self.codes
            fitted = fit_model(self.model, x[a], y[a], training, self.seed)
            if self.codes is not None and self.labels is not None:
                fitted = Answers.of(fitted, x[b], np.arange(len(self.labels))).relabelled(
                    self.labels
                )
            elif self.metric.positive is not None:
                fitted = Answers.of(fitted, x[b], self.labels)
            found.append(self.metric(fitted, x[b], self.y[b], test.weights))
        return np.array(found)


def _performance_with(trial: _Trial, index: int) -> float:
    x = np.column_stack([trial.fixed, trial.x[:, trial.candidates[index]]])
    return float(trial.scores(x).mean())


def _own_score(model: Any, x: Floats, y: Array) -> float:
    return float(model.score(x, y))


def _metric(data: Dataset, model: Any, scoring: Any) -> Metric:
    task = str(data.outcome.task)
    if scoring is None:
        has_own = data.weights is None and task != "survival" and not needs_codes(model)
        scoring = _own_score if has_own else DEFAULT_SCORING[task]
    labels = _labels(data)
    positive = (
        default_positive(labels.tolist()) if labels is not None and len(labels) == 2 else None
    )
    return Metric.of(getattr(scoring, "__name__", str(scoring)), scoring, data.n_classes, positive)


def _first_trial(data: Dataset, model: Any, scoring: Any, cv: Any, seed: int) -> _Trial:
    # The model sees columns as it would later, except those that its arithmetic could not resolve.
    low, high = data.bounds
    faint = high - low < 1e-6 * np.maximum(np.abs(high), 1)
    x, y = np.where(faint, data.standardized(), data.x) if faint.any() else data.x, _targets(data)
    every, rows = np.arange(data.n_rows), data.sampling.rows
    splits = [(every, every)] if cv is None else draw_splits(cv, x, y, data.sampling, seed)
    return _Trial(
        model=model,
        metric=_metric(data, model, scoring),
        x=x,
        fixed=_given_columns(data.given, data.n_rows),
        candidates=np.arange(data.n_columns),
        y=y,
        labels=_labels(data),
        codes=data.y if needs_codes(model) else None,
        folds=[((a, b), rows(a), rows(b)) for a, b in splits],
        seed=seed,
    )


def forward(data: Dataset, model: Any, scoring: Any, cv: Any, seed: int) -> Search:
    trial = _first_trial(data, model, scoring, cv, seed)
    if trial.fixed.size:
        start = trial.scores(trial.fixed)
    else:
        blind, metric = baseline_model(data.outcome.task), trial.metric.for_baseline()
        start = replace(trial, model=blind, metric=metric).scores(trial.x[:, :1])
    # A fold with no event, or with one class, cannot tell one column from another.
    telling = np.flatnonzero(~np.isnan(start))
    if not len(telling):
        raise FstepsError("no fold has the rows that the scoring needs. Lower cv.")
    trial = replace(trial, folds=[trial.folds[k] for k in telling], blind=start[telling])
    reached = start[telling].mean()
    work = data.n_columns * len(telling) * (data.n_rows + _ROWS_PER_FIT)
    workers = data.workers.quiet() if work > _ROWS_FOR_PROCESSES else ONE_THREAD
    while True:
        performance = np.full(data.n_columns, np.nan)
        performance[trial.candidates] = workers.distribute(
            _performance_with, trial, len(trial.candidates), "processes"
        )
        pick = yield Round(performance - reached, {"performance": performance}, [performance], 0)
        reached, fixed = performance[pick], np.column_stack([trial.fixed, trial.x[:, pick]])
        trial = replace(trial, fixed=fixed, candidates=trial.candidates[trial.candidates != pick])
