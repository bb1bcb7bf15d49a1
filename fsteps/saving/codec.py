"""From a fitted recipe to JSON and arrays, and from nodes back. docs/saving.md has the format."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fsteps.core.arguments import Unsaved
from fsteps.core.declaring import is_built_in
from fsteps.core.fitted import OWN_FITTED, Fitted
from fsteps.core.step import OWN_STEPS, STEPS, Step
from fsteps.runtime.arrays import Array
from fsteps.runtime.errors import FstepsError
from fsteps.saving.document import Node
from fsteps.saving.records import FITTED, RECORDS, layout_of_own
from fsteps.saving.values import taken_apart, unsavable

# A name in a file is only ever looked up in these tables, and in those of users' classes.
_LAYOUTS = {"record": RECORDS, "fitted": FITTED}
_BY_CLASS = {
    layout.cls: (tag, name, layout)
    for tag, layouts in _LAYOUTS.items()
    for name, layout in layouts.items()
}
_AS_PYTHON = (np.bool_, np.integer, np.float64, np.str_)


class Encoder:
    """Turns values into JSON, gathering their arrays. Anything but a plain value is `{tag: contents}`."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []

    def encode(self, value: Any) -> Any:
        if isinstance(value, _AS_PYTHON) and not isinstance(value, np.timedelta64):
            value = value.item()
        if value is None or type(value) in (str, int, bool):
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if type(value) is list:
            return [item if type(item) is str else self.encode(item) for item in value]
        if node := _node(value):
            fields = {key: self.encode(each) for key, each in node.fields.items()}
            return {node.tag: [node.name, fields, *([node.module] if node.module else [])]}
        tag, parts = self._taken_apart(value)
        return {tag: self.encode(parts)}

    def _taken_apart(self, value: Any) -> tuple[str, list[Any]]:
        if type(value) is tuple:
            return "tuple", list(value)
        if isinstance(value, Mapping) and not hasattr(value, "__missing__"):
            return "dict", [list(value), list(value.values())]
        if type(value) is not np.ndarray:
            return taken_apart(value)
        if value.dtype == object:
            return "objects", [value.ravel().tolist(), list(value.shape)]
        if value.dtype.hasobject:
            raise unsavable(value)
        self.arrays.append(value)
        return "array", [len(self.arrays) - 1, value.dtype.str, list(value.shape)]


def _node(value: Any) -> Node | None:
    cls = type(value)
    if cls in _BY_CLASS:
        tag, name, layout = _BY_CLASS[cls]
        return Node(tag, name, layout.state(value))
    if isinstance(value, Step):
        arguments = {key: _savable(each) for key, each in value.settings().items()}
        if is_built_in(cls):
            return Node("step", value.name, arguments)
        return Node("own_step", OWN_STEPS.name_of(cls), arguments, cls.__module__)
    if isinstance(value, Fitted) and not is_built_in(cls):
        state = layout_of_own(cls).state(value)
        return Node("own_fitted", OWN_FITTED.name_of(cls), state, cls.__module__)
    return None


def built(node: Node) -> Any:
    """What a node stands for. An argument that a step has gained since takes its default."""
    if node.tag == "own_step":
        return OWN_STEPS.find(node.name, node.module)(**node.fields)
    if node.tag == "own_fitted":
        return layout_of_own(OWN_FITTED.find(node.name, node.module)).made(node.fields)
    if node.name not in (STEPS if node.tag == "step" else _LAYOUTS[node.tag]):
        raise FstepsError(
            f"it uses the step or record {node.name!r}, which is not registered in this version of "
            "fsteps. If a later one wrote it, upgrade fsteps."
        )
    if node.tag == "step":
        return STEPS[node.name](**node.fields)
    return _LAYOUTS[node.tag][node.name].made(node.fields)


def is_code(value: Any) -> bool:
    """Whether an argument is, or holds, a user's function, model or splitter."""
    if isinstance(value, dict):
        return any(map(is_code, value.values()))
    return callable(value) or hasattr(value, "get_params") or hasattr(value, "get_n_splits")


def _savable(argument: Any) -> Any:
    if not is_code(argument):
        return argument
    return Unsaved(f"<{getattr(argument, '__name__', type(argument).__name__).strip('<>')}>")
