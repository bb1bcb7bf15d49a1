"""Recipes as scikit-learn estimators.

A recipe is immutable, and `Pipeline` discards what `set_params` returns, so a recipe cannot itself
be an estimator: a grid search would score every candidate alike.
"""

import copyreg
from typing import Any, Self, SupportsIndex, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fsteps.adapter import inputs, persistence
from fsteps.adapter.predictors import Predictors, training_table
from fsteps.core.blueprint import Blueprint
from fsteps.core.fitted import Declared
from fsteps.core.roles import OUTCOME
from fsteps.core.selectors import all_outcomes, flatten
from fsteps.core.step import joined_parameters, split_parameters
from fsteps.frames import annotated
from fsteps.frames import source as frames
from fsteps.frames.matrices import array_of_frame
from fsteps.recipes.plain import PlainRecipe, prepare
from fsteps.recipes.prepped import PreppedRecipe
from fsteps.runtime.errors import FstepsError
from fsteps.runtime.workers import Workers
from fsteps.selection.base import SelectionStep


class RecipeEstimator(BaseEstimator):
    """What the transformer and the whole estimator share. `prepped_` is the fitted recipe."""

    recipe: PlainRecipe
    sparse: bool = False
    prepped_: PreppedRecipe
    _predictors: Predictors

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        # scikit-learn may set a parameter to anything, and expects no complaint before fit.
        steps = self.recipe.blueprint.steps if deep and hasattr(self.recipe, "blueprint") else ()
        by_step = {
            str(step.id): {k: v for k, v in step.parameters().items() if k != "id"}
            for step in steps
        }
        return params | joined_parameters(by_step)

    def set_params(self, **params: Any) -> Self:
        own, nested = split_parameters(params)
        of_model = nested.pop("model", {}) if hasattr(self, "model") else {}
        super().set_params(**own, **joined_parameters({"model": of_model}))
        for step, changes in nested.items():
            self.recipe = self.recipe.update(step, **changes)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        state = persistence.for_pickle(super().__getstate__())
        return cast(Any, copyreg).__newobj__, (type(self),), state

    def __getstate__(self) -> dict[str, Any]:
        return persistence.as_data(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(persistence.restored(state))

    def _blueprint(self, blueprint: Blueprint, training: pd.DataFrame) -> Blueprint:
        return blueprint

    def _prep(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> PreppedRecipe:
        frame = inputs.named_frame(X, self.recipe.blueprint)
        self.n_features_in_, self._labels = frame.shape[1], frame.columns.tolist()
        if inputs.is_table(X) and frame.columns.inferred_type == "string":
            self.feature_names_in_ = frame.columns.to_numpy(object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        blueprint, training = inputs.with_outcomes(self.recipe.blueprint, frame, y)
        sampling = inputs.sampling_of(X, frame, groups, sample_weight)
        blueprint = self._blueprint(blueprint, training)
        return prepare(blueprint, frames.Source.of(training), Workers(-1, None), sampling)

    def _as_table(self, X: Any) -> Any:
        """New data with its columns' names."""
        if not hasattr(self, "prepped_"):  # The check itself is slow beside one row's work.
            check_is_fitted(self, "prepped_")
        if inputs.is_table(X):
            return X
        if annotated.is_anndata(X):
            return annotated.frame_of(X)
        array = inputs.as_array(X)
        if array.shape[1] != self.n_features_in_:
            raise FstepsError(
                f"X has {array.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return inputs.labelled(array, self._labels, copy=False)

    def _baked(self, X: Any) -> Any:
        """The predictors as a pandas frame or a sparse matrix, whatever `X` is."""
        X = self._as_table(X)
        plan = self._predictors.plan
        if not isinstance(X, pd.DataFrame) and not inputs.is_records(X):
            X = frames.Source.of(X).frame
        return frames.bake(plan, X)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The finished predictors, in the order of a model's coefficients or importances."""
        check_is_fitted(self, "prepped_")
        renamed = {}
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise FstepsError(
                    f"input_features should have length equal to number of features ({self.n_features_in_})."
                )
            if list(getattr(self, "feature_names_in_", input_features)) != list(input_features):
                raise FstepsError("input_features is not equal to feature_names_in_.")
            renamed = dict(zip(self._labels, input_features, strict=True))
        return np.array([str(renamed.get(n, n)) for n in self._predictors.names], dtype=object)


class RecipeTransformer(TransformerMixin, RecipeEstimator):
    """A recipe as a transformer. It returns predictors only: a frame for a frame, or else an array.

    With `sparse`, it returns a SciPy sparse matrix for either.
    """

    def __init__(self, recipe: PlainRecipe, sparse: bool = False) -> None:
        self.recipe, self.sparse = recipe, sparse

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """`sample_weight` and `groups` mean what the roles "case_weights" and "group" do."""
        prepped = self._prep(X, y, sample_weight, groups)
        outcomes = set(prepped.trained.inputs.with_role(OUTCOME))
        for fitted in prepped.trained.steps:
            if fitted.step.changes_rows or not outcomes.isdisjoint(fitted.writes):
                raise _refusal(fitted.step)
        self.prepped_, self._predictors = prepped, Predictors.of(prepped, None, self.sparse)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Any:
        predictors = self.fit(X, y, sample_weight, groups)._predictors
        baked = predictors.of_training(training_table(self.prepped_))
        if predictors.sparse:
            return baked
        if not inputs.is_table(X):
            return array_of_frame(baked)
        steps = [*self.prepped_.trained.steps, predictors.last_step]
        return baked if isinstance(X, pd.DataFrame) else frames.Source.of(X).restore(baked, steps)

    def transform(self, X: Any) -> Any:
        if self.sparse:
            return self._baked(X)
        table = self._as_table(X)
        baked = frames.bake(self._predictors.plan, table)
        return baked if table is X else array_of_frame(baked)


def transformer(recipe: PlainRecipe, sparse: bool) -> RecipeTransformer:
    """Refuses, as far as it can tell without data, the steps that need a whole estimator."""
    outcomes = {all_outcomes(), *recipe.blueprint.outcome_names()}
    for step in recipe.blueprint.steps:
        names_outcome = not outcomes.isdisjoint(flatten(step.columns))
        if step.changes_rows or (names_outcome and not isinstance(step, SelectionStep)):
            raise _refusal(step)
    return RecipeTransformer(recipe, sparse)


def _refusal(step: Declared) -> FstepsError:
    return FstepsError(
        f"Step {step.id!r} changes the {'rows' if step.changes_rows else 'outcome'}, which a scikit-learn "
        "transformer cannot do. Give the model too, as in rec.to_sklearn(model)."
    )
