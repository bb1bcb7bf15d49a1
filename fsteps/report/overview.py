"""A recipe at a glance: as text, as HTML, and as tables of its steps and columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd

from fsteps.core.blueprint import Blueprint
from fsteps.core.fitted import Declared
from fsteps.core.roles import OUTCOME, PREDICTOR
from fsteps.core.schema import Schema
from fsteps.core.step import Step
from fsteps.core.training import Trained
from fsteps.runtime.errors import counted, listing
from fsteps.selection.result import FittedSelection


@dataclass(frozen=True)
class Operation:
    step: Declared
    text: str
    selected: Sequence[object] = ()

    @property
    def line(self) -> str:
        return self.text + (" (skipped at bake)" if self.step.skip else "")


@dataclass(frozen=True)
class Overview:
    inputs: list[str]
    training: list[str]
    operations: list[Operation]


def _by_role(roles: Iterable[str | None]) -> list[str]:
    counts = Counter(role for role in roles if role)
    ordered = sorted(counts, key=lambda role: (role != OUTCOME, role != PREDICTOR, role))
    width = max((len(role) + len(str(counts[role])) for role in counts), default=0)
    return [
        "Number of variables by role",
        *(f"{role}: {counts[role]:>{width - len(role)}}" for role in ordered),
    ]


def of_blueprint(blueprint: Blueprint) -> Overview:
    inputs = (
        _by_role(blueprint.layout.values())
        if blueprint.layout
        else ["No data yet; roles are assigned at prep."]
    )
    if blueprint.task:
        inputs.append(f"Task: {blueprint.task}.")
    return Overview(
        inputs, [], [Operation(step, step.describe()) for step in blueprint.placed_steps()]
    )


def of_trained(trained: Trained) -> Overview:
    incomplete = (
        counted(trained.n_incomplete, "incomplete row")
        if trained.n_incomplete
        else "no incomplete rows"
    )
    training = [
        f"Training data contained {counted(trained.n_rows, 'data point')} and {incomplete}."
    ]
    tasks = [
        trained.blueprint.task,
        *(step.task for step in trained.steps if isinstance(step, FittedSelection)),
    ]
    if used := list(dict.fromkeys(task for task in tasks if task)):
        training.append(f"Task: {' and '.join(used)}.")
    operations = [
        Operation(each.step, each.describe(), getattr(each, "selected", ()))
        for each in trained.steps
    ]
    return Overview(_by_role(trained.inputs.roles.values()), training, operations)


def as_text(overview: Overview) -> str:
    # Plain ASCII, so that printing works in any console and any log.
    sections = {
        "Inputs": overview.inputs,
        "Training information": overview.training,
        "Operations": [
            f"{number}. {each.line}" for number, each in enumerate(overview.operations, 1)
        ],
    }
    blocks = ["\n".join([f"-- {heading}", *lines]) for heading, lines in sections.items() if lines]
    return "\n\n".join(["-- Recipe ".ljust(60, "-"), *blocks])


def as_html(overview: Overview) -> str:
    def item(operation: Operation) -> str:
        summary = f"{escape(operation.line)} <code>{escape(str(operation.step.id))}</code>"
        details = f"<pre style='white-space:pre-wrap'>{escape(repr(operation.step)[:2000])}</pre>"
        if operation.selected:
            details += f"<p>Selected: {escape(listing(operation.selected, 50))}</p>"
        return f"<li><details><summary>{summary}</summary>{details}</details></li>"

    def lines(texts: list[str]) -> str:
        return "".join(f"<div>{escape(text)}</div>" for text in texts)

    items = "".join(map(item, overview.operations))
    sections = {
        "Inputs": lines(overview.inputs),
        "Training information": lines(overview.training),
        "Operations": items and f"<ol style='margin:0'>{items}</ol>",
    }
    body = "".join(
        f"<h5 style='margin:.7em 0 .2em'>{title}</h5>{html}"
        for title, html in sections.items()
        if html
    )
    return f"<div style='border:1px solid #8886;border-radius:6px;padding:.7em 1em'><b>Recipe</b>{body}</div>"


def step_table(steps: Sequence[Step], trained: bool) -> pd.DataFrame:
    rows = [
        (number, "step", step.name, trained, step.skip, step.id)
        for number, step in enumerate(steps, 1)
    ]
    return pd.DataFrame(rows, columns=["number", "operation", "type", "trained", "skip", "id"])


def column_table(schema: Schema) -> pd.DataFrame:
    derived = {name for step in schema.history for name in step.creates}
    rows = [
        (name, kind, schema.roles[name], "derived" if name in derived else "original")
        for name, kind in schema.kinds.items()
    ]
    return pd.DataFrame(rows, columns=["variable", "type", "role", "source"])
