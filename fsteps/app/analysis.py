"""From the user's choices to calls of the public API, which can be run or written out as code."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import fsteps
from fsteps.app.settings import Knowledge, Reading, Voting
from fsteps.runtime.errors import FstepsError

STEP = "select_ubayfs"


class Method(NamedTuple):
    label: str
    only_for: str | None = None
    numeric_only: bool = False


METHODS = {
    "mrmr": Method("mRMR: relevant features that do not repeat each other"),
    "relief": Method("Relief: also finds features that only matter together"),
    "infgain": Method("Information gain: one feature at a time, of any kind"),
    "fisher": Method("Fisher score: one numeric feature at a time", "classification", True),
    "corr": Method("Correlation: one numeric feature at a time", "regression", True),
    "swlda": Method(
        "Stepwise LDA: a small numeric panel that separates the classes", "classification", True
    ),
    "lasso": Method("Lasso: a sparse linear model of numeric features", None, True),
    "forests": Method("Random forest: thorough, and by far the slowest"),
}


@dataclass(frozen=True, eq=False)
class Origin:
    """Where the data comes from: a file, a frame that was passed in, or else the example."""

    name: str = "Breast cancer (Wisconsin)"
    path: Path | None = None
    frame: pd.DataFrame | None = None

    def read(self, reading: Reading) -> pd.DataFrame:
        if self.path:
            return fsteps.read_table(self.path, **asdict(reading)).rename(columns=str)
        if self.frame is not None:
            return self.frame.rename(columns=str)
        from sklearn.datasets import load_breast_cancer

        frame: pd.DataFrame = load_breast_cancer(as_frame=True).frame
        return frame.assign(target=frame["target"].map({0: "malignant", 1: "benign"}))

    def code(self, reading: Reading) -> str:
        if self.path:
            return f"data = {Call('read_table', (self.name,), asdict(reading))}.rename(columns=str)"
        if self.frame is not None:
            return (
                "data = data.rename(columns=str)  # The pandas frame that the dashboard was given."
            )
        return (
            "from sklearn.datasets import load_breast_cancer\n\ndata = load_breast_cancer(as_frame=True).frame\n"
            "data['target'] = data['target'].map({0: 'malignant', 1: 'benign'})"
        )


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


def _roles(voting: Voting) -> dict[str, Any]:
    return {"outcome": voting.outcome} | ({} if voting.task == "auto" else {"task": voting.task})


def _calls(voting: Voting, knowledge: Knowledge) -> list[Call]:
    if not voting.members:
        raise FstepsError("Choose at least one method.")
    numeric, nominal = fsteps.all_numeric_predictors(), fsteps.all_nominal_predictors()
    calls = []
    if ids := tuple(name for name in voting.ids if name != voting.outcome):
        calls.append(Call("update_role", ids, {"role": "id"}))
    if voting.fill_missing:
        calls.append(Call("step_zv", (fsteps.all_predictors(),), {}))
        calls += [
            Call("step_impute_median", (numeric,), {}),
            Call("step_impute_mode", (nominal,), {}),
        ]
    members = [
        getattr(fsteps, f"step_select_{name}")(
            *[numeric] * METHODS[name].numeric_only, top_p=voting.size
        )
        for name in voting.members
    ]
    settings = {"top_p": voting.size, "steps": members, "n_resamples": voting.resamples}
    return [*calls, Call(f"step_{STEP}", (), settings | knowledge.arguments())]


def build(frame: pd.DataFrame, voting: Voting) -> Any:
    """The recipe without the user's knowledge, which `revise` adds: a mistake there costs no votes."""
    rec = fsteps.recipe(data=frame, **_roles(voting))
    for call in _calls(voting, Knowledge()):
        rec = getattr(rec, call.name)(*call.positional, **call.named)
    return rec


def task_of(frame: pd.DataFrame, outcome: str, declared: Any) -> str:
    rec = fsteps.recipe(
        data=frame[[outcome]], outcome=outcome, task=None if declared == "auto" else declared
    )
    return str(rec.step_select_mrmr(top_p=1, id="outcome").prep().step(1).task)


def script(origin: Origin, reading: Reading, voting: Voting, knowledge: Knowledge) -> str:
    roles = ", ".join(f"{name}={value!r}" for name, value in _roles(voting).items())
    lines = [
        f"rec = recipe(data=data, {roles})",
        *(f"rec = rec.{call}" for call in _calls(voting, knowledge)),
    ]
    body = "\n".join(
        [
            origin.code(reading),
            "",
            *lines,
            "prepped = rec.prep()",
            f"selected = prepped.step({STEP!r}).selected",
            "print(selected)",
        ]
    )
    used = [name for name in dir(fsteps) if re.search(rf"(?<![.\w]){name}\(", body)]
    return "from fsteps import (\n" + "".join(f"    {name},\n" for name in used) + f")\n\n{body}\n"


def score_csv(scores: pd.DataFrame) -> str:
    """A spreadsheet would run a name that starts like a formula, so those get a leading apostrophe."""
    names = scores["variable"].astype(str).str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
    return "\ufeff" + str(
        scores.assign(variable=names).to_csv(index=False)
    )  # Tells Excel that it is UTF-8.
