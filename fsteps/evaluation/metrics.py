"""The metrics that a user asks for, checked before any fold runs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fsteps.evaluation.grid import Candidate
from fsteps.evaluation.rows import Rows
from fsteps.runtime.errors import FstepsError, listing
from fsteps.scoring.answers import PREDICT, Answers, methods_of
from fsteps.scoring.metrics import DEFAULT_SCORING, Metric, default_positive
from fsteps.scoring.splits import is_stock
from fsteps.scoring.user_models import final_model


def is_several(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | Mapping)


def positive_class(positive: Any, rows: Rows) -> Any:
    """None if there are no classes, or over two and the user named none."""
    if positive is None:
        return default_positive(rows.levels) if len(rows.levels) == 2 else None
    if not rows.levels:
        raise FstepsError("positive is for a classifier with one outcome.")
    if np.ndim(positive) or positive not in rows.levels:
        raise FstepsError(
            f"positive={positive!r} is no class of {rows.outcomes[0]!r}, which has {listing(rows.levels)}."
        )
    return positive


def read_metrics(scoring: Any, positive: Any, rows: Rows, tried: list[Candidate]) -> list[Metric]:
    if isinstance(scoring, Mapping):
        named = list(scoring.items())
    elif is_several(scoring):
        named = [(getattr(each, "__name__", str(each)), each) for each in scoring]
    else:
        scoring = DEFAULT_SCORING[rows.task] if scoring is None else scoring
        named = [(scoring if isinstance(scoring, str) else "score", scoring)]
    if not named or not all(isinstance(each, str) or callable(each) for _, each in named):
        raise FstepsError(
            f"scoring must be a scorer, its name, or a list or dict of those, not {scoring!r}."
        )
    if len(dict(named)) < len(named):
        raise FstepsError("scoring has two metrics of one name. Give a dict, with a name for each.")
    metrics = [Metric.of(name, each, len(rows.levels), positive) for name, each in named]
    models = {
        tuple(methods_of(c.estimator.model, len(rows.levels))): c.estimator.model for c in tried
    }
    for metric in metrics if rows.truth.ndim == 1 else ():
        for methods, model in models.items() if metric.is_named or is_stock(metric.scorer) else ():
            _rehearse(metric, rows, methods, type(final_model(model)).__name__)
    return metrics


def _rehearse(metric: Metric, rows: Rows, methods: tuple[str, ...], model: str) -> None:
    """Score made-up answers, of the kind that the model gives."""
    truth, classes = rows.truth, rows.classes
    if classes is None:
        answers = Answers({PREDICT: np.linspace(0.25, 0.75, len(truth))})
    else:
        chances = np.full((len(truth), len(classes)), 1 / len(classes))
        guesses = np.random.default_rng(0).permutation(truth)
        answers = Answers({**dict.fromkeys(methods, chances), PREDICT: guesses}, classes)
    try:
        metric(answers, rows.frame, truth, rows.sampling.weights)
    except FstepsError:
        raise
    except AttributeError as error:
        raise FstepsError(
            f"the metric {metric.name!r} needs a classifier's probabilities or decisions, which "
            f"{model} does not give."
        ) from error
    except (TypeError, ValueError) as error:
        raise FstepsError(f"the metric {metric.name!r} {_why_not(metric, rows, error)}") from error


def _why_not(metric: Metric, rows: Rows, error: Exception) -> str:
    if rows.task == "survival":
        return 'cannot score survival. Use "concordance", or a scorer of your own.'
    if len(rows.levels) > 2 and Metric.of("", metric.scoring, len(rows.levels), 1).positive:
        return (
            f"is about one class, and there are {len(rows.levels)}. Name it with positive=, or "
            'average over them, as "recall_macro" and "roc_auc_ovr" do.'
        )
    return f"cannot score {rows.task} of {listing(rows.outcomes)}: {error}"
