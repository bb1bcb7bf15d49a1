"""The code and the score table, as text to take away."""

import ast
from dataclasses import asdict

import pandas as pd

from fsteps.app.analysis import STEP, Call, recipe_arguments, step_calls
from fsteps.app.origin import Origin
from fsteps.app.settings import Settings
from fsteps.reading.options import Reading

_NOT_FROM_FSTEPS = {"float", "load_breast_cancer", "print"}


def _opening(origin: Origin, reading: Reading) -> str:
    if origin.path:
        options = {name: value for name, value in asdict(reading).items() if value is not None}
        return f"data = {Call('read_table', (origin.name,), options)}.rename(columns=str)"
    if origin.frame is not None:
        return "data = data.rename(columns=str)  # The pandas frame that the dashboard was given."
    return (
        "from sklearn.datasets import load_breast_cancer\n\ndata = load_breast_cancer(as_frame=True).frame\n"
        "data['target'] = data['target'].map({0: 'malignant', 1: 'benign'})"
    )


def script(origin: Origin, settings: Settings) -> str:
    reading, voting, knowledge = settings
    roles = ", ".join(f"{name}={value!r}" for name, value in recipe_arguments(voting).items())
    lines = [
        _opening(origin, reading),
        "",
        f"rec = recipe(data=data, {roles})",
        *(f"rec = rec.{call}" for call in step_calls(voting, knowledge)),
        "prepped = rec.prep()",
        f"selected = prepped.step({STEP!r}).selected",
        "print(selected)",
    ]
    body = "\n".join(lines)
    called = {
        node.func.id
        for node in ast.walk(ast.parse(body))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }
    imports = "".join(f"    {name},\n" for name in sorted(called - _NOT_FROM_FSTEPS))
    return f"from fsteps import (\n{imports})\n\n{body}\n"


def score_csv(scores: pd.DataFrame) -> str:
    """A spreadsheet would run a name that starts like a formula, so those get a leading apostrophe."""
    names = scores["variable"].astype(str).str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
    # The byte-order mark tells Excel that it is UTF-8.
    return "\ufeff" + str(scores.assign(variable=names).to_csv(index=False))
