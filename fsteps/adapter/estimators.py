"""Recipes as scikit-learn estimators.

A recipe is immutable, and `Pipeline` discards what `set_params` returns, so a recipe cannot itself
be an estimator: a grid search would score every candidate alike.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array, check_is_fitted

from fsteps.core.arguments import Estimator, checked
from fsteps.core.columns import Name
from fsteps.core.fitted import Declared
from fsteps.core.roles import OUTCOME, PREDICTOR
from fsteps.core.selectors import all_outcomes, all_predictors, flatten
from fsteps.frames import source as frames
from fsteps.recipes.plain import PlainRecipe
from fsteps.recipes.prepped import PreppedRecipe
from fsteps.runtime.errors import FstepsError, listing
from fsteps.scoring.estimators import baseline_model
from fsteps.selection.base import SelectionStep


def adapter(recipe: PlainRecipe, model: Any) -> "RecipeEstimator":
    if model is not None:
        return RecipeModel(recipe, checked("model", model, Estimator))
    outcomes = {all_outcomes(), *recipe.blueprint.outcome_names()}
    for step in recipe.blueprint.steps:
        names_outcome = not outcomes.isdisjoint(flatten(step.columns)) and not isinstance(
            step, SelectionStep
        )
        if step.changes_rows or names_outcome:
            raise _refusal(step)
    return RecipeTransformer(recipe)


def _refusal(step: Declared) -> FstepsError:
    return FstepsError(
        f"Step {step.id!r} changes the {'rows' if step.changes_rows else 'outcome'}, which a scikit-learn "
        "transformer cannot do. Give the model too, as in rec.to_sklearn(model)."
    )


def _is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


class RecipeEstimator(BaseEstimator):
    """What the transformer and the whole estimator share. `prepped_` is the fitted recipe."""

    recipe: PlainRecipe
    prepped_: PreppedRecipe

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        # scikit-learn may set a parameter to anything, and expects no complaint before fit.
        for step in (
            self.recipe.blueprint.steps if deep and hasattr(self.recipe, "blueprint") else ()
        ):
            params |= {
                f"{step.id}__{name}": value
                for name, value in step.parameters().items()
                if name != "id"
            }
        return params

    def set_params(self, **params: Any) -> Self:
        own = {
            name: params.pop(name)
            for name in list(params)
            if "__" not in name or name.startswith("model__")
        }
        super().set_params(**own)
        by_step: dict[str, dict[str, Any]] = defaultdict(dict)
        for name, value in params.items():
            step, argument = name.split("__", 1)
            by_step[step][argument] = value
        for step, changes in by_step.items():
            self.recipe = self.recipe.update(step, **changes)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _prep(self, X: Any, y: Any) -> PreppedRecipe:
        blueprint = self.recipe.blueprint
        outcomes = blueprint.outcome_names()
        frame = (
            frames.Source.of(X).frame
            if _is_frame(X)
            else self._name_columns(_as_array(X), outcomes)
        )
        self.n_features_in_, self._labels = frame.shape[1], frame.columns
        if _is_frame(X) and frame.columns.inferred_type == "string":
            self.feature_names_in_ = frame.columns.to_numpy(object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        if y is not None:
            targets = _as_targets(y, len(frame))
            if not outcomes:
                outcomes = [f"outcome{number or ''}" for number in range(targets.shape[1])]
                outcomes = [f"{name} (y)" if name in frame else name for name in outcomes]
                blueprint = replace(blueprint, outcomes=tuple(outcomes))
            if targets.shape[1] != len(outcomes):
                raise FstepsError(
                    f"y must have a column for each of {listing(outcomes)}, not {targets.shape[1]}."
                )
            targets = (
                targets[outcomes]
                if set(targets) == set(outcomes)
                else targets.set_axis(outcomes, axis=1)
            )
        elif all(name in frame for name in outcomes):
            return replace(self.recipe, blueprint=blueprint).prep(frame)
        elif any(
            isinstance(step, SelectionStep) and step.capabilities().outcome == "required"
            for step in blueprint.steps
        ):
            raise FstepsError("This recipe requires y to be passed, but the target y is None.")
        else:
            targets = pd.DataFrame(np.nan, frame.index, outcomes)
        predictors = frame.drop(columns=outcomes, errors="ignore").reset_index(drop=True)
        training = pd.concat([predictors, targets.reset_index(drop=True)], axis=1).set_axis(
            frame.index
        )
        return replace(self.recipe, blueprint=blueprint).prep(training)

    def _name_columns(self, array: Any, outcomes: list[Name]) -> pd.DataFrame:
        """An array's columns are the recipe's own, in order; without data, x0, x1 and so on."""
        layout = self.recipe.blueprint.layout
        if layout is None:
            return pd.DataFrame(array, columns=[f"x{j}" for j in range(array.shape[1])])
        predictors = [name for name, role in layout.items() if role == PREDICTOR]
        for names in (predictors, [name for name in layout if name not in outcomes]):
            if len(names) == array.shape[1]:
                return pd.DataFrame(array, columns=names)
        raise FstepsError(
            f"X has {array.shape[1]} columns, but the recipe has {len(predictors)} predictors."
        )

    def _predictors(self, X: Any) -> Any:
        check_is_fitted(self)
        if not _is_frame(X):
            array = _as_array(X)
            if array.shape[1] != self.n_features_in_:
                raise FstepsError(
                    f"X has {array.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            X = pd.DataFrame(array, columns=self._labels, copy=False)
        # scikit-learn needs an answer for every row, so row steps are passed over.
        return frames.bake(self.prepped_.plan((all_predictors(),), (), row_steps=False), X)


def _as_array(X: Any) -> Any:
    return check_array(X, dtype=None, ensure_all_finite=False)


def _as_targets(y: Any, n_rows: int) -> pd.DataFrame:
    targets = pd.DataFrame(
        y if isinstance(y, pd.Series | pd.DataFrame | pd.Categorical) else np.asarray(y)
    )
    if len(targets) != n_rows:
        raise FstepsError(f"X has {n_rows} rows, but y has {len(targets)}.")
    return targets


class RecipeTransformer(TransformerMixin, RecipeEstimator):
    """A recipe as a transformer. It returns predictors only: a frame for a frame, or else an array."""

    def __init__(self, recipe: PlainRecipe) -> None:
        self.recipe = recipe

    def fit(self, X: Any, y: Any = None) -> Self:
        prepped = self._prep(X, y)
        outcomes = set(prepped.trained.inputs.with_role(OUTCOME))
        for fitted in prepped.trained.steps:
            if fitted.step.changes_rows or not outcomes.isdisjoint(fitted.writes):
                raise _refusal(fitted.step)
        self.prepped_ = prepped
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        baked = self.fit(X, y).prepped_.bake(None, all_predictors())
        if not _is_frame(X):
            return baked.to_numpy(copy=True)
        return (
            baked
            if isinstance(X, pd.DataFrame)
            else frames.Source.of(X).restore(baked, self.prepped_.trained.steps)
        )

    def transform(self, X: Any) -> Any:
        baked = self._predictors(X)
        return baked if _is_frame(X) else baked.to_numpy(copy=True)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        renamed = {}
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise FstepsError(
                    f"input_features should have length equal to number of features ({self.n_features_in_})."
                )
            if list(getattr(self, "feature_names_in_", input_features)) != list(input_features):
                raise FstepsError("input_features is not equal to feature_names_in_.")
            renamed = dict(zip(self._labels, input_features, strict=True))
        names = self.prepped_.trained.outputs.with_role(PREDICTOR)
        return np.array([str(renamed.get(name, name)) for name in names], dtype=object)


def _model_has(method: str) -> Any:
    return available_if(lambda self: hasattr(self.model, method))


class RecipeModel(RecipeEstimator):
    """A recipe and a model as one estimator. Predictions are on the outcome's original scale."""

    def __init__(self, recipe: PlainRecipe, model: Any) -> None:
        self.recipe, self.model = recipe, model

    def __sklearn_tags__(self) -> Any:
        tags, own = super().__sklearn_tags__(), get_tags(self.model)
        tags.estimator_type, tags.target_tags = own.estimator_type, own.target_tags
        tags.classifier_tags, tags.regressor_tags = own.classifier_tags, own.regressor_tags
        tags.input_tags.allow_nan = own.input_tags.allow_nan
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        return self.fit_to(self._prep(X, y))

    def fit_to(self, prepped: PreppedRecipe) -> Self:
        """Fit the model to the training rows of a recipe that is already prepped."""
        if not prepped.trained.outputs.with_role(OUTCOME):
            raise FstepsError("The model requires y to be passed, but the target y is None.")
        x, y = (
            _with_text_labels(prepped.bake(None, all_predictors())),
            prepped.bake(None, all_outcomes()),
        )
        known = y.notna().to_numpy().all(axis=1)
        model = clone(self.model) if x.shape[1] else baseline_model(is_classifier(self.model))
        try:
            self.model_ = model.fit(x[known], plain_targets(y[known]))
        except (TypeError, ValueError) as error:
            kinds = prepped.trained.outputs.kinds
            others = [
                name
                for name in prepped.trained.outputs.with_role(PREDICTOR)
                if kinds[name] != "numeric"
            ]
            advice = (
                f" {listing(others)} is not numeric; step_dummy may be missing." if others else ""
            )
            raise FstepsError(f"The model could not be fitted: {error}{advice}") from error
        self.prepped_ = prepped
        return self

    def _ask(self, method: str, X: Any) -> Any:
        x = _with_text_labels(frames.Source.of(self._predictors(X)).frame)
        return getattr(self.model_, method)(x)

    @property
    def classes_(self) -> Any:
        return self.prepped_.invert(self.model_.classes_)[self._class_order]

    @property
    def _class_order(self) -> Any:
        """scikit-learn's scorers expect classes sorted, and a step on the outcome may have reordered them."""
        return np.argsort(self.prepped_.invert(self.model_.classes_))

    def predict(self, X: Any) -> Any:
        predictions = self._ask("predict", X)
        return self.prepped_.invert(predictions)

    @_model_has("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        return self._ask("predict_proba", X)[:, self._class_order]

    @_model_has("decision_function")
    def decision_function(self, X: Any) -> Any:
        values, order = self._ask("decision_function", X), self._class_order
        return values[:, order] if values.ndim == 2 else values * (1 if order[0] == 0 else -1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for a classifier, and R squared otherwise."""
        metric = accuracy_score if is_classifier(self.model) else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))


def plain_targets(y: pd.DataFrame) -> Any:
    """Outcomes as scikit-learn likes them: a vector if there is one, of numbers where they are."""
    return pd.Series(y.iloc[:, 0].tolist()).to_numpy() if y.shape[1] == 1 else y.to_numpy()


def _with_text_labels(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if frame.columns.inferred_type == "string" else frame.rename(columns=str)
