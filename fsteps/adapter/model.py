"""A recipe and a model as one scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from fsteps.adapter import inputs
from fsteps.adapter.estimators import RecipeEstimator
from fsteps.adapter.outcomes import (
    baked_outcomes,
    outcome_names,
    plain_targets,
    settled,
    strata_of,
    task_for,
    usable_rows,
)
from fsteps.adapter.predictors import Predictors, training_table
from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Name
from fsteps.core.pandas_io import to_frame
from fsteps.core.roles import CASE_WEIGHTS, PREDICTOR
from fsteps.core.table import Table
from fsteps.frames import source as frames
from fsteps.recipes.plain import PlainRecipe
from fsteps.recipes.prepped import PreppedRecipe
from fsteps.runtime.arrays import Array, Ints
from fsteps.runtime.errors import FstepsError, listing
from fsteps.scoring import user_models
from fsteps.scoring.metrics import score_concordance

# The arguments of `fit` that hold validation rows, besides eval_set, and those with their outcomes.
_VALIDATION = {"eval_X": "eval_y", "X_val": "y_val"}


def _model_has(method: str) -> Any:
    return available_if(lambda self: hasattr(self.model, method))


class RecipeModel(RecipeEstimator):
    """A recipe and a model as one estimator. Predictions are on the outcome's original scale.

    `model_` is the fitted model.
    """

    _outcomes: list[Any]

    def __init__(self, recipe: PlainRecipe, model: Any, sparse: bool = False) -> None:
        self.recipe, self.model, self.sparse = recipe, model, sparse

    def __sklearn_tags__(self) -> Any:
        tags, own = super().__sklearn_tags__(), get_tags(self.model)
        tags.estimator_type, tags.target_tags = own.estimator_type, own.target_tags
        tags.classifier_tags, tags.regressor_tags = own.classifier_tags, own.regressor_tags
        tags.input_tags.allow_nan = own.input_tags.allow_nan
        return tags

    def _blueprint(self, blueprint: Blueprint, training: pd.DataFrame) -> Blueprint:
        return settled(blueprint, self.model, training)

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """`sample_weight` and `groups` mean what the roles "case_weights" and "group" do.

        Other arguments go to the model's `fit`, with validation rows such as `eval_set` baked.
        """
        return self.fit_to(self._prep(X, y, sample_weight, groups), params)

    def fit_to(
        self, prepped: PreppedRecipe, params: dict[str, Any], unlabelled: bool = False
    ) -> Self:
        """Fit the model to the training rows of a recipe that is already prepped.

        `unlabelled` spares it the columns' names, which is quicker if no one will look into `model_`.
        """
        trained = prepped.trained
        outcomes = outcome_names(trained.blueprint, trained.inputs, trained.outputs)
        table, task = _rows_to_learn(prepped, outcomes), task_for(self.model, trained.blueprint)
        y = plain_targets(to_frame(table, outcomes), task)
        names = trained.outputs.with_role(PREDICTOR)
        model, params = (self.model, params) if names else (user_models.baseline_model(task), {})
        predictors = Predictors.of(prepped, model, self.sparse and bool(names), unlabelled)
        self.prepped_, self._predictors = prepped, predictors
        self._task, self._outcomes, self._coded = task, outcomes, None
        # LightGBM numbers the classes itself, but not those of eval_y.
        has_eval_y = task == "classification" and any(name.endswith("eval_y") for name in params)
        if y.ndim == 1 and (has_eval_y or user_models.needs_codes(model)):
            self._coded = np.unique(y)
            model = _for_codes(model, self._coded)
        x, sampling = predictors.of_training(table), table.sampling.stratified(strata_of(y, task))
        try:
            params = self._with_baked_rows(params)
            self.model_ = user_models.fit_model(
                model, x, self._as_learned(y), sampling, 0, **params
            )
        except Exception as error:
            del self.prepped_, self._predictors
            if isinstance(error, FstepsError) or not isinstance(error, TypeError | ValueError):
                raise
            advice = predictors.advice(
                user_models.is_booster(model) and "categor" not in str(error)
            )
            raise FstepsError(f"The model could not be fitted: {error}{advice}") from error
        return self

    def _as_learned(self, y: Array) -> Array:
        if self._coded is None:
            return y
        codes: Array = pd.Index(self._coded).get_indexer(y)
        if (codes < 0).any():
            unknown = listing(pd.unique(y[codes < 0]).tolist())
            raise FstepsError(f"The validation rows have classes that training lacks: {unknown}.")
        return codes

    def _raw_outcomes(self, y: Any) -> pd.DataFrame:
        trained = self.prepped_.trained
        return inputs.outcome_frame(
            y, outcome_names(trained.blueprint, trained.inputs, trained.inputs)
        )

    def _with_baked_rows(self, params: dict[str, Any]) -> dict[str, Any]:
        def baked(X: Any, y: Any) -> tuple[pd.DataFrame, Array]:
            rows = inputs.joined(frames.Source.of(self._as_table(X)).frame, self._raw_outcomes(y))
            y = plain_targets(baked_outcomes(self.prepped_.trained, rows), self._task)
            return self._baked(rows), self._as_learned(y)

        params = dict(params)
        for name, value in params.items():
            step, _, argument = name.rpartition("__")
            if argument == "eval_set" and value is not None:
                is_one = isinstance(value, tuple) and not isinstance(value[0], tuple)
                params[name] = [baked(*pair) for pair in ([value] if is_one else value)]
            elif argument in _VALIDATION and value is not None:
                partner = f"{step}__{_VALIDATION[argument]}" if step else _VALIDATION[argument]
                if params.get(partner) is None:
                    raise FstepsError(f"{name} needs {partner}.")
                params[name], params[partner] = (
                    zip(*map(baked, value, params[partner]), strict=True)
                    if isinstance(value, tuple)
                    else baked(value, params[partner])
                )
        return params

    def ask(self, X: Any, *methods: str) -> list[Any]:
        """What each of the methods, such as "predict", gives for `X`, which is baked only once."""
        x = self._baked(X)
        return [self._restored(method, getattr(self.model_, method)(x)) for method in methods]

    def _restored(self, method: str, values: Any) -> Any:
        """The model's answer in the user's own labels, scale and order of classes."""
        if self._task == "survival":
            return (
                values
                if self._predict_risk_score
                else self.prepped_.invert(values, self._outcomes[0])
            )
        if method == "predict":
            return self.prepped_.invert(values if self._coded is None else self._coded[values])
        orders = [np.argsort(classes) for classes in self._learned_classes()]
        if isinstance(values, list):
            return [part[:, order] for part, order in zip(values, orders, strict=True)]
        if len(self._outcomes) > 1:
            return values
        if values.ndim == 1:
            return values if orders[0][0] == 0 else -values
        shape = getattr(user_models.final_model(self.model_), "decision_function_shape", None)
        is_paired = method == "decision_function" and shape == "ovo"
        return _reordered_pairs(values, orders[0]) if is_paired else values[:, orders[0]]

    def _learned_classes(self) -> list[Array]:
        """Each outcome's classes in the model's order, which a step on the outcome may have changed."""
        classes = self.model_.classes_ if self._coded is None else self._coded
        if not isinstance(classes, list) and len(self._outcomes) > 1:
            return []
        by_outcome: list[Any] = classes if isinstance(classes, list) else [classes]
        return list(map(self.prepped_.invert, by_outcome, self._outcomes))

    @property
    def classes_(self) -> Any:
        """Sorted, as scikit-learn's scorers expect."""
        classes = list(map(np.sort, self._learned_classes()))
        return classes[0] if len(classes) == 1 else classes or self.model_.classes_

    @property
    def _predict_risk_score(self) -> bool:
        return user_models.predicts_risk(self.model_)

    def predict(self, X: Any) -> Any:
        return self.ask(X, "predict")[0]

    @_model_has("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        return self.ask(X, "predict_proba")[0]

    @_model_has("decision_function")
    def decision_function(self, X: Any) -> Any:
        return self.ask(X, "decision_function")[0]

    @_model_has("predict_survival_function")
    def predict_survival_function(self, X: Any, **options: Any) -> Any:
        return self._curves("predict_survival_function", X, options)

    @_model_has("predict_cumulative_hazard_function")
    def predict_cumulative_hazard_function(self, X: Any, **options: Any) -> Any:
        return self._curves("predict_cumulative_hazard_function", X, options)

    def _curves(self, method: str, X: Any, options: dict[str, Any]) -> Any:
        x = self._baked(X)
        if not x.shape[1]:
            raise FstepsError("The recipe kept no predictor, so the model has no curves to give.")
        return getattr(self.model_, method)(x, **options)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for a classifier, concordance for survival, and R squared otherwise.

        The weights are by default the recipe's case weights, if `X` has them.
        """
        table = self._as_table(X)
        if sample_weight is None and hasattr(table, "columns"):
            names: list[Name] = self.prepped_.trained.inputs.with_role(CASE_WEIGHTS)
            sample_weight = next((name for name in names if name in frames.labels_of(table)), None)
        if sample_weight is not None:
            frame = frames.Source.of(table).frame
            sample_weight = inputs.sampling_of(X, frame, None, sample_weight).weights
        if self._task == "survival":
            y = plain_targets(self._raw_outcomes(y), self._task)
            return score_concordance(self, X, y, sample_weight)
        metric = accuracy_score if self._task == "classification" else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))


def _rows_to_learn(prepped: PreppedRecipe, outcomes: list[Name]) -> Table:
    """The training rows that have an outcome and some weight."""
    table = training_table(prepped)
    usable = usable_rows(table, outcomes)
    if not outcomes or not len(usable):
        raise FstepsError(
            "The model requires y to be passed, but the target y is None, or all missing."
        )
    return table if len(usable) == len(table) else table.rows(usable)


def _for_codes(model: Any, labels: Array) -> Any:
    """With class weights for the positions of the `labels`."""
    weights = {
        name: {code: by_label.get(label, 1) for code, label in enumerate(labels)}
        for name, by_label in model.get_params().items()
        if name.endswith("class_weight") and isinstance(by_label, dict)
    }
    return clone(model).set_params(**weights)


def _reordered_pairs(values: Array, order: Ints) -> Array:
    """One-against-one decisions, a column for each pair of classes, for the classes in `order`."""
    first, second = np.triu_indices(len(order), 1)
    column = np.zeros((len(order), len(order)), dtype=int)
    column[first, second] = column[second, first] = np.arange(len(first))
    first, second = order[first], order[second]
    return np.asarray(values[:, column[first, second]] * np.sign(second - first))
