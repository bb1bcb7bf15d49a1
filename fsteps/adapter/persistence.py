"""An adapter's state: whole for pickle, and as plain data for skops, which MLflow saves with."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from joblib import wrap_non_picklable_objects

from fsteps.adapter.predictors import Predictors
from fsteps.recipes.plain import PlainRecipe
from fsteps.recipes.prepped import load

State = dict[str, Any]


def _unpacked(state: State) -> State:
    """A copy without what `Predictors` can work out again."""
    if (predictors := state.get("_predictors")) is None:
        return dict(state)
    return {**state, "_predictors": (predictors.categories, predictors.labels, predictors.sparse)}


@dataclass(frozen=True)
class _WithFunctions:
    """A recipe that pickles by cloudpickle, which can write a lambda. A copy shares the recipe."""

    recipe: Any

    def __reduce__(self) -> Any:
        return wrap_non_picklable_objects(self.recipe, keep_wrapper=False).__reduce__()

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def for_pickle(state: State) -> State:
    recipes = state.keys() & {"recipe", "prepped_"}
    return _unpacked(state) | {name: _WithFunctions(state[name]) for name in recipes}


def as_data(state: State) -> State:
    """A fitted recipe goes as its saved file, so that loading it runs no code."""
    if "prepped_" not in state:
        return state
    with tempfile.TemporaryDirectory() as folder:
        state["prepped_"].save(path := Path(folder, "recipe"))
        return _unpacked(state) | {"recipe": None, "prepped_": path.read_bytes()}


def restored(state: State) -> State:
    state = {k: v.recipe if isinstance(v, _WithFunctions) else v for k, v in state.items()}
    if isinstance(state.get("prepped_"), bytes):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "recipe")).write_bytes(state["prepped_"])
            state["prepped_"] = load(path)
        state["recipe"] = PlainRecipe(state["prepped_"].trained.blueprint)
    if "prepped_" in state:
        state["_predictors"] = Predictors(state["prepped_"], *state["_predictors"])
    return state
