"""The recipes and grid points to try."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from fsteps.adapter.model import RecipeModel
from fsteps.adapter.outcomes import settled, task_for
from fsteps.core.arguments import Estimator, checked
from fsteps.evaluation.rows import RecipeName, Rows
from fsteps.recipes.plain import PlainRecipe
from fsteps.runtime.errors import FstepsError, suggestion
from fsteps.scoring.user_models import by_value, check_takes_weights, seeded
from fsteps.selection.base import KEEP_ARGUMENTS


@dataclass(frozen=True, eq=False)
class Candidate:
    recipe: RecipeName
    point: dict[str, Any]
    estimator: RecipeModel

    @property
    def named(self) -> dict[str, Any]:
        return {} if self.recipe is None else {"recipe": self.recipe}

    @property
    def params(self) -> dict[str, Any]:
        return self.named | self.point


def candidates(
    recipes: Mapping[RecipeName, PlainRecipe], model: Any, grid: Any, rows: Rows, seed: int
) -> list[Candidate]:
    """A step's parameter is for those of the recipes that have the step."""
    points, found = list(ParameterGrid(grid or {})), []
    ids = {name: {step.id for step in recipe.blueprint.steps} for name, recipe in recipes.items()}
    for name, recipe in recipes.items():
        whole, foreign = RecipeModel(recipe, model), set().union(*ids.values()) - ids[name]
        seen: list[Any] = []
        for point in points:
            own = {k: value for k, value in point.items() if k.split("__")[0] not in foreign}
            if len(own) == len(point) or by_value(own) not in seen:
                seen.append(by_value(own))
                estimator = _estimator(whole, own, rows, rows.frames[name], seed)
                found.append(Candidate(name, own, estimator))
    return found


def _estimator(
    whole: RecipeModel, point: dict[str, Any], rows: Rows, frame: pd.DataFrame, seed: int
) -> RecipeModel:
    for name in point:
        if "__" not in name and name != "model":
            advice = suggestion(name, whole.get_params()) or " Write <step id>__<argument>."
            raise FstepsError(f"grid has no parameter {name!r}.{advice}")
    copies = {k: clone(v, safe=False) if k.startswith("model") else v for k, v in point.items()}
    chosen = clone(whole).set_params(**copies)
    model = seeded(checked("model", chosen.model, Estimator), seed)
    blueprint = chosen.recipe.blueprint
    if task_for(model, blueprint) != rows.task:
        raise FstepsError(
            f"the grid's {type(model).__name__} is not for {rows.task}, as the model is."
        )
    if rows.sampling.weights is not None:
        check_takes_weights(model)
    return RecipeModel(replace(chosen.recipe, blueprint=settled(blueprint, model, frame)), model)


def in_order_of_reuse(tried: list[Candidate]) -> list[int]:
    """Points that share their scores go together, the longest greedy search first."""

    def key(number: int) -> Any:
        point = tried[number].point
        keeps = {k: v or 0 for k, v in point.items() if k.rsplit("__", 1)[-1] in KEEP_ARGUMENTS}
        rest = [repr(v) for k, v in point.items() if k not in keeps and not k.startswith("model")]
        sizes = [-value if name.endswith("top_p") else value for name, value in keeps.items()]
        return str(tried[number].recipe), rest, sizes

    return sorted(range(len(tried)), key=key)
