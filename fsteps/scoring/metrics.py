"""scikit-learn's scorers, with weights, a positive class of any name, and concordance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer, precision_score

from fsteps.numerics.concordance import concordance
from fsteps.numerics.outcomes import Survival
from fsteps.runtime.arrays import Array, Weights
from fsteps.runtime.errors import FstepsError, suggestion
from fsteps.scoring.answers import Answers
from fsteps.scoring.direct_metrics import direct_score
from fsteps.scoring.user_models import predicts_risk

DEFAULT_SCORING = {"classification": "accuracy", "regression": "r2", "survival": "concordance"}
_OF_ONE_CLASS = (
    "precision", "recall", "f1", "jaccard", "average_precision",
    "positive_likelihood_ratio", "neg_negative_likelihood_ratio",
)  # fmt: skip
# With two classes these are the same for either, but scikit-learn wants them called 0 and 1.
_OF_EITHER_CLASS = ("neg_brier_score", "d2_brier_score")


def check_scoring(scoring: Any) -> None:
    known = [*get_scorer_names(), "concordance"]
    if isinstance(scoring, str) and scoring not in known:
        raise FstepsError(
            f"scikit-learn has no scoring called {scoring!r}.{suggestion(scoring, known)}"
        )


def default_positive(levels: Sequence[Any]) -> Any:
    return next((level for level in levels if level == 1), levels[-1])


def score_concordance(model: Any, x: Any, y: Array, sample_weight: Weights = None) -> float:
    if not y.dtype.names:
        raise FstepsError('concordance needs a survival outcome, as in "Surv(time, event) ~ .".')
    risk = np.asarray(model.predict(x), dtype=float) * (1 if predicts_risk(model) else -1)
    return concordance(Survival(y["time"], y["event"]), risk, sample_weight)


@dataclass(frozen=True, eq=False)
class Metric:
    """A scorer under a name.

    Attributes:
        scoring: The scorer, or its name, as the user gave it.
        positive: The class that is scored against the rest, if the metric is about one.
    """

    name: str
    scoring: Any
    scorer: Any
    positive: Any = None

    @classmethod
    def of(cls, name: str, scoring: Any, n_classes: int, positive: Any) -> "Metric":
        """`positive` is None where there are over two classes, and the user named none."""
        check_scoring(scoring)
        scorer = score_concordance if scoring == "concordance" else get_scorer(scoring)
        also = _OF_EITHER_CLASS if n_classes == 2 else ("roc_auc",)
        return cls(name, scoring, scorer, positive if scoring in (*_OF_ONE_CLASS, *also) else None)

    @property
    def is_named(self) -> bool:
        """Whether `Answers` will do for it. A user's own scorer may look into the model."""
        return isinstance(self.scoring, str)

    def asks(self, methods: Sequence[str]) -> list[str]:
        """Which of a classifier's `methods` it needs. A scorer takes the first that it prefers."""
        if not (self.is_named and hasattr(self.scorer, "_response_method")):
            return list(methods)
        preferred = np.atleast_1d(self.scorer._response_method).tolist()
        return [method for method in preferred if method in methods][:1]

    def for_baseline(self) -> "Metric":
        """Without a warning that a model which always says the same never predicts some class."""
        if self.is_named and self.scoring.startswith("precision"):
            average = self.scoring.partition("_")[2] or "binary"
            return replace(
                self, scorer=make_scorer(precision_score, average=average, zero_division=0)
            )
        if self.is_named and self.scoring.endswith("likelihood_ratio"):
            return replace(self, scorer=lambda *_: -1 if self.scoring.startswith("neg_") else 1)
        return self

    def __call__(self, model: Any, x: Any, y: Array, weights: Weights) -> float:
        """With a `positive` class, the model must be `Answers`."""
        if self.positive is not None:
            assert isinstance(model, Answers)
            model, y = model.against_rest(self.positive), (y == self.positive).astype(int)
        if self.is_named and isinstance(model, Answers):
            score = direct_score(self.scoring, model, y, weights)
            if score is not None:
                return score
        if weights is None:
            return float(self.scorer(model, x, y))
        try:
            return float(self.scorer(model, x, y, sample_weight=weights))
        except TypeError as error:
            if "sample_weight" not in str(error):
                raise
            raise FstepsError(
                f"the metric {self.name!r} cannot use case weights, and would be wrong without "
                "them. Choose one that takes sample_weight."
            ) from error
