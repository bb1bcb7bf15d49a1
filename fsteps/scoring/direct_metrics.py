"""The commonest metrics, worked out directly: scikit-learn's checks take far longer than the sums."""

from functools import partial

import numpy as np

from fsteps.runtime.arrays import Array, Floats, Weights
from fsteps.scoring.answers import DECISION, PREDICT, PROBABILITY, Answers


def direct_score(scoring: str, answers: Answers, y: Array, weights: Weights) -> float | None:
    """None for another metric, and for any odd case, which scikit-learn is to judge."""
    if y.ndim > 1 or not len(y):
        return None
    if answers.classes_ is None:
        return _of_numbers(scoring, answers.values[PREDICT], y, weights)
    if scoring == "accuracy":
        return float(np.average(answers.values[PREDICT] == y, weights=weights))
    scores = answers.values.get(DECISION, answers.values.get(PROBABILITY))
    if scoring == "roc_auc" and scores is not None and len(answers.classes_) == 2:
        return _area(scores[:, 1], y == answers.classes_[1], weights)
    return None


def _of_numbers(scoring: str, predicted: Array, y: Array, weights: Weights) -> float | None:
    if predicted.shape != y.shape or not {predicted.dtype.kind, y.dtype.kind} <= set("iuf"):
        return None
    mean = partial(np.average, weights=weights)
    with np.errstate(all="ignore"):
        errors = np.subtract(y, predicted, dtype=float)
        match scoring:
            case "r2":
                score = 1 - mean(errors**2) / mean((y - mean(y)) ** 2)
            case "neg_mean_squared_error":
                score = -mean(errors**2)
            case "neg_root_mean_squared_error":
                score = -np.sqrt(mean(errors**2))
            case "neg_mean_absolute_error":
                score = -mean(np.abs(errors))
            case _:
                return None
    return float(score) if np.isfinite(score) else None


def _area(scores: Floats, is_positive: Array, weights: Weights) -> float | None:
    masses, rank = 1.0 if weights is None else weights, np.unique(scores, return_inverse=True)[1]
    own, other = np.bincount(rank, masses * is_positive), np.bincount(rank, masses * ~is_positive)
    if not (own.any() and other.any() and np.isfinite(scores).all()):
        return None
    return min(float(own @ (other.cumsum() - other / 2) / own.sum() / other.sum()), 1.0)
