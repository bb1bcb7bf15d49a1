"""What a user's scikit-learn model can take, and fitting it to related rows."""

from collections.abc import Mapping
from inspect import Parameter, signature
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fsteps.numerics.outcomes import Survival, Task
from fsteps.numerics.sampling import SYNTHETIC, Sampling
from fsteps.runtime.arrays import Array, Floats
from fsteps.runtime.errors import FstepsError, blame
from fsteps.scoring.splits import DEFAULT_FOLDS, inner_splits


def seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy, with every `random_state` that was left open set to `seed`."""
    model = clone(estimator)
    params = model.get_params()
    for value in params.values():
        if hasattr(value, "get_n_splits") and getattr(value, "random_state", seed) is None:
            value.random_state = seed
    open_seeds = [k for k, v in params.items() if k.endswith("random_state") and v is None]
    return model.set_params(**dict.fromkeys(open_seeds, seed))


def by_value(setting: Any) -> Any:
    """A setting in a form that is equal for a model or splitter and its copy."""
    if _is_model(setting):
        return type(setting), by_value(setting.get_params(deep=False))
    if hasattr(setting, "get_n_splits"):
        return type(setting), by_value(vars(setting))
    if isinstance(setting, Mapping):
        return {name: by_value(value) for name, value in setting.items()}
    if hasattr(setting, "tolist"):
        return [setting.tolist()]
    return list(map(by_value, setting)) if type(setting) in (list, tuple) else setting


def _is_model(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _is_search(model: Any) -> bool:
    return hasattr(model, "refit") and hasattr(model, "estimator")


def _working_steps(pipeline: Pipeline) -> dict[str, Any]:
    return {name: step for name, step in pipeline.steps if step not in (None, "passthrough")}


def first_model(model: Any) -> Any:
    """The part of a pipeline or search that meets the columns."""
    if isinstance(model, Pipeline):
        return first_model(next(iter(_working_steps(model).values())))
    return first_model(model.estimator) if _is_search(model) else model


def final_model(model: Any) -> Any:
    """The part of a pipeline or search that predicts."""
    if isinstance(model, Pipeline):
        return final_model(model[-1])
    if _is_search(model):
        return final_model(getattr(model, "best_estimator_", model.estimator))
    return model


def _comes_from(model: Any, *modules: str) -> bool:
    """Whether the model, or one inside it, has a class from one of these optional libraries."""
    parts = [model, *filter(_is_model, model.get_params().values())]
    return any(cls.__module__.startswith(modules) for part in parts for cls in type(part).__mro__)


def is_booster(model: Any) -> bool:
    return _comes_from(model, "lightgbm", "xgboost")


def routes_columns(model: Any) -> bool:
    return _comes_from(model, "sklearn.compose._column_transformer")


def needs_codes(model: Any) -> bool:
    """Whether classes must be numbered from 0. Other models get the labels that their settings name."""
    return _comes_from(model, "xgboost") and is_classifier(model)


def ignores_names(model: Any) -> bool:
    """Whether it is scikit-learn's own, and has no setting that could name columns."""
    settings = model.get_params(deep=False).values()
    is_simple = all(value is None or np.isscalar(value) for value in settings)
    return is_simple and type(model).__module__.startswith("sklearn.")


def is_linear(model: Any) -> bool:
    final = final_model(model)
    has_linear_kernel = getattr(final, "kernel", None) == "linear"
    return has_linear_kernel or any(".linear_model" in c.__module__ for c in type(final).__mro__)


def predicts_risk(fitted: Any) -> bool:
    """False for those of scikit-survival's models that predict a time."""
    return bool(getattr(final_model(fitted), "_predict_risk_score", True))


def tasks_of(model: Any) -> tuple[Task, ...]:
    if _comes_from(model, "sksurv.base"):
        return ("survival",)
    if is_classifier(model):
        return ("classification",)
    return ("regression",) if is_regressor(model) else ("classification", "regression", "survival")


def survival_records(outcome: Survival) -> Array:
    """scikit-survival's structured `y`."""
    y = np.empty(len(outcome.time), [("event", bool), ("time", float)])
    y["event"], y["time"] = outcome.event, outcome.time
    return y


def _weight_arguments(model: Any) -> list[str]:
    """The arguments of `fit` by which weights reach the model; none if they cannot."""
    if isinstance(model, Pipeline):
        by_step = {name: _weight_arguments(step) for name, step in _working_steps(model).items()}
        names = [f"{step}__{name}" for step, own in by_step.items() for name in own]
        return names if by_step[model.steps[-1][0]] else []
    if has_fit_parameter(model, "sample_weight"):
        return ["sample_weight"]
    inner = getattr(model, "estimator", getattr(model, "regressor", None))
    passes_on = any(
        p.kind is Parameter.VAR_KEYWORD for p in signature(model.fit).parameters.values()
    )
    return _weight_arguments(inner) if passes_on and inner is not None else []


def check_takes_weights(model: Any) -> None:
    if not _weight_arguments(model):
        raise FstepsError(
            f"{type(final_model(model)).__name__} cannot use case weights, and would be wrong "
            "without them. Choose a model whose fit takes sample_weight, or give the weights another role."
        )


def _predicts_every_row(model: Any) -> bool:
    """Stacking does, and so does calibration without an ensemble."""
    return hasattr(model, "final_estimator") or getattr(model, "ensemble", None) is False


def with_own_folds(model: Any, x: Any, y: Array, sampling: Sampling, seed: int) -> Any:
    """Set each `cv` in the model to folds that part no group, and no row from its copies."""
    if sampling.groups is None and sampling.origins is None:
        return model
    params = model.get_params()
    for name, cv in params.items():
        *path, argument = name.split("__")
        if argument != "cv" or isinstance(cv, str):
            continue
        with blame(f"{name} of {type(model).__name__}"):
            outer = ("".join(f"{part}__" for part in path[:n]) for n in range(len(path)))
            if any(f"{start}{draws}" in params for start in outer for draws in ("cv", "bootstrap")):
                raise FstepsError(
                    "it lies inside other folds or samples of the model, where groups and copies "
                    "cannot be kept together. Tune that part with evaluate's grid instead."
                )
            owner = params["__".join(path)] if path else model
            if _predicts_every_row(owner) and np.any(sampling.origins == SYNTHETIC):
                raise FstepsError(
                    "it needs a held-out prediction for every row, and the rows that step_smote "
                    "made cannot be held out. Use step_upsample or class weights instead."
                )
            splits = inner_splits(DEFAULT_FOLDS if cv is None else cv, x, y, sampling, seed)
        model.set_params(**{name: splits})
    return model


def fit_model(model: Any, x: Any, y: Array, sampling: Sampling, seed: int, **params: Any) -> Any:
    """Fit a copy of the model, with the rows' weights, and with its own folds heeding their groups."""
    model = with_own_folds(clone(model), x, y, sampling, seed)
    if sampling.weights is not None:
        check_takes_weights(model)
        is_routed = get_config()["enable_metadata_routing"]
        names = ["sample_weight"] if is_routed else _weight_arguments(model)
        params |= dict.fromkeys(names, sampling.weights)
    model.fit(x, y, **params)
    return model


class PriorClassifier(DummyClassifier):
    """Predicts from the shares of the classes, in each way that a classifier may be asked."""

    def decision_function(self, X: Any) -> Floats:
        logs = np.asarray(self.predict_log_proba(X))
        if logs.ndim == 3:
            return (logs[..., -1] - logs[..., 0]).T
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs


class EqualRisk(BaseEstimator):
    """The survival model that tells no row from another."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self

    def predict(self, X: Any) -> Floats:
        return np.zeros(len(X))


def baseline_model(task: Task | None) -> Any:
    """A model with no predictors."""
    if task == "survival":
        return EqualRisk()
    return PriorClassifier() if task == "classification" else DummyRegressor()
