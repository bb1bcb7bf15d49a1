"""The commonest metrics, worked out directly: scikit-learn's checks take far longer than the sums."""

import numpy as np

from fsteps.numerics.order import ranks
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
    with np.errstate(all="ignore"):
        errors = np.subtract(y, predicted, dtype=float)
        square = np.average(errors**2, weights=weights)
        spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        score = {
            "r2": 1 - square / spread,
            "neg_mean_squared_error": -square,
            "neg_root_mean_squared_error": -np.sqrt(square),
            "neg_mean_absolute_error": -np.average(np.abs(errors), weights=weights),
        }.get(scoring, np.nan)
    return float(score) if np.isfinite(score) else None


def _area(scores: Floats, is_positive: Array, weights: Weights) -> float | None:
    masses = np.ones(len(scores)) if weights is None else weights
    own, other = masses[is_positive].sum(), masses[~is_positive].sum()
    if not (own and other and np.isfinite(scores).all()):
        return None
    mean_rank = (masses * is_positive) @ ranks(scores[:, None], weights)[:, 0] / own
    return float(np.clip((mean_rank - (own + 1) / 2) / other, 0, 1))
