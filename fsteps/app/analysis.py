"""From the user's choices to calls of the public API, which can be run or written out as code."""

from typing import Any, NamedTuple

import pandas as pd

from fsteps.api import recipe
from fsteps.app.knowledge import Knowledge
from fsteps.app.settings import Voting
from fsteps.core.selectors import all_nominal_predictors, all_numeric_predictors, all_predictors
from fsteps.generated import functions

STEP = "select_ubayfs"


class Method(NamedTuple):
    name: str
    purpose: str
    only_for: str | None = None
    numeric_only: bool = False


METHODS = {
    "mrmr": Method("mRMR", "relevant features that do not repeat each other"),
    "relief": Method("Relief", "also finds features that only matter together"),
    "infgain": Method("Information gain", "one feature at a time, of any kind"),
    "fisher": Method("Fisher score", "one numeric feature at a time", "classification", True),
    "corr": Method("Correlation", "one numeric feature at a time", "regression", True),
    "swlda": Method(
        "Stepwise LDA", "a small numeric panel that separates the classes", "classification", True
    ),
    "lasso": Method("Lasso", "a sparse linear model of numeric features", None, True),
    "forests": Method("Random forest", "thorough, and by far the slowest"),
}


def methods_for(task: str) -> list[str]:
    return [name for name, method in METHODS.items() if method.only_for in (None, task)]


class Call(NamedTuple):
    name: str
    positional: tuple[Any, ...]
    named: dict[str, Any]

    def __str__(self) -> str:
        # Every value goes through repr, so a column's name can only ever be a string.
        arguments = [
            *map(repr, self.positional),
            *(f"{name}={value!r}" for name, value in self.named.items()),
        ]
        if len(line := f"{self.name}({', '.join(arguments)})") < 80:
            return line
        return f"{self.name}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"


def recipe_arguments(voting: Voting) -> dict[str, Any]:
    return {"outcome": voting.outcome} | ({} if voting.task == "auto" else {"task": voting.task})


def member(name: str, size: int) -> Any:
    columns = [all_numeric_predictors()] if METHODS[name].numeric_only else []
    return getattr(functions, f"step_select_{name}")(*columns, top_p=size)


def step_calls(voting: Voting, knowledge: Knowledge) -> list[Call]:
    numeric, nominal = all_numeric_predictors(), all_nominal_predictors()
    calls = []
    if voting.ids:
        calls.append(Call("update_role", tuple(voting.ids), {"role": "id"}))
    if voting.fill_missing:
        calls.append(Call("step_zv", (all_predictors(),), {}))
        calls += [
            Call("step_impute_median", (numeric,), {}),
            Call("step_impute_mode", (nominal,), {}),
        ]
    members = [member(name, voting.size) for name in voting.members]
    settings = {"top_p": voting.size, "steps": members, "n_resamples": voting.resamples}
    return [*calls, Call(f"step_{STEP}", (), settings | knowledge.arguments())]


def build(frame: pd.DataFrame, voting: Voting) -> Any:
    """The recipe without the user's knowledge, which `revise` adds: a mistake there costs no votes."""
    rec = recipe(data=frame, **recipe_arguments(voting))
    for call in step_calls(voting, Knowledge()):
        rec = getattr(rec, call.name)(*call.positional, **call.named)
    return rec


def task_of(frame: pd.DataFrame, voting: Voting) -> str:
    rec = recipe(data=frame[[voting.outcome]], **recipe_arguments(voting))
    return str(rec.step_select_mrmr(top_p=1, id="outcome").prep().step(1).task)
