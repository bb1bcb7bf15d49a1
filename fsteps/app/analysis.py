"""From the user's choices to calls of the public API, which can be run or written out as code."""

from typing import Any, NamedTuple

from fsteps.api import recipe
from fsteps.app.knowledge import Knowledge
from fsteps.app.methods import member, members
from fsteps.app.study import Study
from fsteps.core.selectors import all_nominal_predictors, all_numeric_predictors, all_predictors

STEP = "select_ubayfs"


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


def recipe_arguments(study: Study) -> dict[str, Any]:
    outcome = study.outcomes if study.task == "survival" else study.voting.outcome
    return {"outcome": outcome, "task": study.task}


def preparing_calls(study: Study) -> list[Call]:
    """The roles, and the steps before the selection."""
    voting = study.voting
    # An id that repeats is taken for a patient's, with a warning, so the others are only set aside.
    ids = study.columns.true_ids(voting)
    roles = {
        "id": ids,
        "aside": sorted(set(voting.ids).difference(ids)),
        "group": [] if voting.patient is None else [voting.patient],
    }
    calls = [
        Call("update_role", (*names,), {"role": role}) for role, names in roles.items() if names
    ]
    if voting.codes:
        calls.append(Call("step_as_nominal", tuple(voting.codes), {}))
    if voting.fill_missing:
        features = all_predictors() - voting.given if voting.given else all_predictors()
        calls += [
            Call("step_zv", (features,), {}),
            Call("step_impute_median", (all_numeric_predictors(),), {}),
            Call("step_impute_mode", (all_nominal_predictors(),), {}),
        ]
    return calls


def selection_call(study: Study, knowledge: Knowledge) -> Call:
    voting = study.voting
    size = voting.size if voting.keep == "number" else None
    settings: dict[str, Any] = {"top_p": size} if size else {"max_fdr": voting.false_percent / 100}
    settings["steps"] = [member(name, study.task, size) for name in members(study)]
    settings["n_resamples"] = voting.resamples if size else voting.decoy_resamples
    if voting.given:
        settings["given"] = list(voting.given)
    return Call(f"step_{STEP}", (), settings | knowledge.arguments())


def build(study: Study, *calls: Call) -> Any:
    """The study's recipe, which ends in these steps."""
    rec = recipe(data=study.frame, **recipe_arguments(study))
    for call in (*preparing_calls(study), *calls):
        rec = getattr(rec, call.name)(*call.positional, **call.named)
    return rec
