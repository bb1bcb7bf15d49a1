"""The code and the score table, as text to take away."""

import ast
import builtins
from dataclasses import asdict

import pandas as pd

from fsteps.app import accuracy, analysis
from fsteps.app.analysis import STEP, Call
from fsteps.app.figures import ADJUSTED, SELECTED
from fsteps.app.knowledge import Knowledge
from fsteps.app.origin import Origin
from fsteps.app.study import Study
from fsteps.reading.options import Reading

# Any other function that the code calls is fsteps's own, or built in.
_MODULES = {
    "load_breast_cancer": "sklearn.datasets",
    "LogisticRegression": "sklearn.linear_model",
    "Ridge": "sklearn.linear_model",
    "CoxRegression": "fsteps.app.models",
    "accuracy_figure": "fsteps.app.figures",
    "selection_figure": "fsteps.app.figures",
}


def _opening(origin: Origin, reading: Reading) -> str:
    if origin.path:
        options = {name: value for name, value in asdict(reading).items() if value is not None}
        return f"data = {Call('read_table', (origin.name,), options)}.rename(columns=str)"
    if origin.frame is not None:
        return "data = data.rename(columns=str)  # The pandas frame that the dashboard was given."
    return (
        "data = load_breast_cancer(as_frame=True).frame\n"
        "data['target'] = data['target'].map({0: 'malignant', 1: 'benign'})"
    )


def _selecting(study: Study, knowledge: Knowledge) -> list[str]:
    lines, voting = [], study.voting
    if voting.event is not None:
        column, values = f"data[{voting.event!r}]", list(voting.event_values or ())
        lines.append(f"{column} = {column}.isin({values!r}).astype(float).where({column}.notna())")
    roles = [f"{name}={value!r}" for name, value in analysis.recipe_arguments(study).items()]
    return [
        *lines,
        "",
        f"base = recipe(data=data, {', '.join(roles)})",
        *(f"base = base.{call}" for call in analysis.preparing_calls(study)),
        f"rec = base.{analysis.selection_call(study, knowledge)}",
        "prepped = rec.prep()",
        f"selected = prepped.step({STEP!r}).selected",
        "print(selected)",
        "selection_figure(prepped).savefig('ubayfs-votes.png')",
    ]


def _estimating(study: Study) -> list[str]:
    lines = ["", "# Honest accuracy: each fold selects again, without its held-out rows."]
    lines.append(f"recipes = {{{SELECTED!r}: rec}}")
    if study.voting.given:
        lines.append(f"recipes[{ADJUSTED!r}] = base.{accuracy.without_features(study)}")
    settings = f"cv={accuracy.FOLDS}, scoring={accuracy.scoring(study)!r}"
    return [
        *lines,
        "for name, steps in recipes.items():",
        *(f"    steps = steps.{call}" for call in accuracy.model_calls()),
        "    recipes[name] = steps",
        f"accuracy = compare(recipes, {accuracy.MODELS[study.task][1]!r}, {settings})",
        "print(accuracy)",
        "accuracy_figure(accuracy).savefig('ubayfs-accuracy.png')",
    ]


def _imports(body: str) -> str:
    called = {
        node.func.id
        for node in ast.walk(ast.parse(body))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }
    own = "".join(f"    {name},\n" for name in sorted(called - {*_MODULES, *vars(builtins)}))
    others = sorted(f"from {_MODULES[name]} import {name}\n" for name in called & {*_MODULES})
    return f"from fsteps import (\n{own})\n{''.join(others)}"


def script(
    origin: Origin, reading: Reading, study: Study, knowledge: Knowledge, with_accuracy: bool
) -> str:
    lines = [_opening(origin, reading), *_selecting(study, knowledge)]
    body = "\n".join(lines + _estimating(study) if with_accuracy else lines)
    return f"{_imports(body)}\n{body}\n"


def score_csv(scores: pd.DataFrame) -> str:
    """A spreadsheet would run a name that starts like a formula, so those get a leading apostrophe."""
    names = scores["variable"].astype(str).str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
    # The byte-order mark tells Excel that it is UTF-8.
    return "\ufeff" + str(scores.assign(variable=names).to_csv(index=False))
