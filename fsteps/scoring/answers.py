"""A model's answers for some rows, kept so that scorers can ask for them again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from fsteps.runtime.arrays import Array, Ints
from fsteps.scoring.user_models import predicts_risk

PREDICT, PROBABILITY, DECISION = METHODS = "predict", "predict_proba", "decision_function"


def methods_of(classifier: Any, n_classes: int) -> list[str]:
    """The ways to ask it that give a column per class, which one-against-one decisions do not."""
    settings = classifier.get_params().items()
    is_paired = any(k.endswith("decision_function_shape") and v == "ovo" for k, v in settings)
    methods = METHODS[:-1] if is_paired and n_classes > 2 else METHODS
    return [method for method in methods if hasattr(classifier, method)]


def _was_asked(method: str) -> Any:
    return available_if(lambda self: method in self.values)


@dataclass(eq=False, repr=False)
class Answers(BaseEstimator):
    """Stands in for the model before a scorer, whatever `X` that passes.

    Attributes:
        values: By method. Probabilities and decisions have a column for each of `classes_`.
        classes_: Sorted; None unless there is one outcome, of classes.
    """

    values: Mapping[str, Array]
    classes_: Array | None = None
    _predict_risk_score: bool = True

    @classmethod
    def of(
        cls, model: Any, x: Any, classes: Array | None, methods: Sequence[str] = ()
    ) -> "Answers":
        """Ask a fitted model, which may have met only some of the `classes`; by default, in every way."""
        if classes is None:
            return cls({PREDICT: model.predict(x)}, None, predicts_risk(model))
        methods = methods or methods_of(model, len(classes))
        if hasattr(model, "ask"):  # A recipe and a model, which then bakes only once.
            values = dict(zip(methods, model.ask(x, *methods), strict=True))
        else:
            values = {method: getattr(model, method)(x) for method in methods}
        met = np.searchsorted(classes, model.classes_)
        for method in values.keys() - {PREDICT}:
            own = values[method]
            own = np.column_stack([-own, own]) if own.ndim == 1 else own
            least = 0 if method == PROBABILITY else own.min()
            values[method] = np.full((len(own), len(classes)), least, own.dtype)
            values[method][:, met] = own
        return cls(values, classes)

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        methods = [method for method in METHODS if all(method in part.values for part in parts)]
        values = {method: np.concatenate([p.values[method] for p in parts]) for method in methods}
        return cls(values, parts[0].classes_, all(map(predicts_risk, parts)))

    def rows(self, positions: Ints) -> "Answers":
        return replace(self, values={method: v[positions] for method, v in self.values.items()})

    def relabelled(self, labels: Array) -> "Answers":
        """For a model that learned the positions of the `labels`."""
        return Answers({**self.values, PREDICT: labels[self.values[PREDICT]]}, labels)

    def against_rest(self, positive: Any) -> "Answers":
        """As if the class `positive` were called 1, and all the others 0."""
        (column,) = np.flatnonzero(self.classes_ == positive)
        values = dict(self.values)
        if PREDICT in values:
            values[PREDICT] = (values[PREDICT] == positive).astype(int)
        for method in self.values.keys() - {PREDICT}:
            own = self.values[method][:, column]
            values[method] = np.column_stack([1 - own if method == PROBABILITY else -own, own])
        return Answers(values, np.arange(2))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes_ is None else "classifier"
        return tags

    def predict(self, X: Any) -> Array:
        return self.values[PREDICT]

    @_was_asked(PROBABILITY)
    def predict_proba(self, X: Any) -> Array:
        return self.values[PROBABILITY]

    @_was_asked(DECISION)
    def decision_function(self, X: Any) -> Array:
        values = self.values[DECISION]
        return values[:, 1] if values.shape[1] == 2 else values
