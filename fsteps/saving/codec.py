"""Fitted recipes as JSON and arrays. docs/saving.md describes the format."""

import dataclasses
import datetime
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.arguments import Unsaved
from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Levels
from fsteps.core.fitted import FITTED, Fitted
from fsteps.core.schema import Schema
from fsteps.core.selectors import Selector
from fsteps.core.step import STEPS, Step
from fsteps.core.training import Trained
from fsteps.runtime.arrays import Array
from fsteps.runtime.errors import FstepsError
from fsteps.saving.migrations import upgraded
from fsteps.steps.bases.parts import Part
from fsteps.ubayfs.constraints import Block, Constraint
from fsteps.ubayfs.problem import Breaches, PairRule, Problem, Rows
from fsteps.ubayfs.solution import Solution

_RECORDS = {
    cls.__name__: cls
    for cls in (
        Trained, Blueprint, Schema, Selector, Levels, Part, Unsaved,
        Constraint, Block, Solution, Problem, Rows, PairRule, Breaches,
    )
}  # fmt: skip
# A name in a file is only ever looked up here.
_CLASSES: dict[str, dict[str, Any]] = {"step": STEPS, "fitted": FITTED, "record": _RECORDS}


class Encoder:
    """Turns values into JSON, gathering their arrays. Anything but a plain value is `{tag: contents}`."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (str, int, bool):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, list):
            return [item if type(item) is str else self.encode(item) for item in value]
        tag, contents = self._tagged(value)
        return {tag: contents}

    def _tagged(self, value: Any) -> tuple[str, Any]:
        match value:
            case Step():
                return "step", [
                    value.name,
                    {k: self.encode(_savable(v)) for k, v in value.settings().items()},
                ]
            case Fitted():
                return "fitted", [type(value).__name__, self._fields(value)]
            case _ if type(value) in _RECORDS.values():
                return "record", [type(value).__name__, self._fields(value)]
            case tuple():
                return "tuple", self.encode(list(value))
            case Mapping():
                return "dict", self.encode([list(value), list(value.values())])
            case np.ndarray() if value.dtype == object:
                return "objects", self.encode(value.tolist())
            case np.ndarray():
                self.arrays.append(value)
                return "array", len(self.arrays) - 1
            case pd.CategoricalDtype():
                return "categories", self.encode(
                    [value.categories.tolist(), value.categories.dtype, value.ordered]
                )
            case pd.DatetimeTZDtype():
                return "zoned", self.encode([value.unit, value.tz])
            case pd.IntervalDtype():
                return "intervals", self.encode([value.subtype, value.closed])
            case pd.ArrowDtype():  # Its name cannot always be read back, and only its kind matters.
                return "dtype", str(value.numpy_dtype if value.kind in "iufbM" else "object")
            case np.dtype() | pd.api.extensions.ExtensionDtype():
                return "dtype", str(value)
            case datetime.tzinfo() if not str(value).startswith("tz"):
                return "zone", str(value)
            case pd.Interval():
                return "interval", self.encode([value.left, value.right, value.closed])
            case datetime.datetime():
                return "timestamp", self.encode([value.isoformat(), value.tzinfo])
            case datetime.date():
                return "date", value.isoformat()
        raise FstepsError(
            f"a saved file cannot hold {value!r}, a {type(value).__name__}. Use pickle instead."
        )

    def _fields(self, record: Any) -> dict[str, Any]:
        names = getattr(record, "_fields", None) or [
            field.name
            for field in dataclasses.fields(record)
            if not field.metadata.get("transient")
        ]
        return {name: self.encode(getattr(record, name)) for name in names}


def is_code(value: Any) -> bool:
    """Whether an argument is, or holds, a user's function, model or splitter."""
    if isinstance(value, dict):
        return any(map(is_code, value.values()))
    return callable(value) or hasattr(value, "get_params") or hasattr(value, "get_n_splits")


def _savable(argument: Any) -> Any:
    if not is_code(argument):
        return argument
    return Unsaved(f"<{getattr(argument, '__name__', type(argument).__name__).strip('<>')}>")


def _timestamp(text: str, zone: Any) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


_READERS: dict[str, Any] = {
    "float": float,
    "tuple": tuple,
    "dict": lambda parts: dict(zip(*parts, strict=True)),
    "objects": lambda items: np.array(items, dtype=object),
    "categories": lambda parts: pd.CategoricalDtype(pd.Index(parts[0], dtype=parts[1]), parts[2]),
    "zoned": lambda parts: pd.DatetimeTZDtype(*parts),
    "intervals": lambda parts: pd.IntervalDtype(*parts),
    "dtype": pd.api.types.pandas_dtype,
    "zone": lambda name: pd.DatetimeTZDtype(tz=name).tz,
    "interval": lambda parts: pd.Interval(*parts),
    "timestamp": lambda parts: _timestamp(*parts),
    "date": datetime.date.fromisoformat,
}


def decode(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, list):
        return [item if type(item) is str else decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, contents),) = value.items()
    if tag == "array":
        return arrays[contents]
    if tag not in _CLASSES:
        return _READERS[tag](decode(contents, arrays))
    name, fields = contents
    if name not in _CLASSES[tag]:
        raise FstepsError(
            f"it uses the step or class {name!r}, which is not registered. If that is your own step, "
            "import the module that defines it first."
        )
    return upgraded(
        _CLASSES[tag][name](**{k: decode(v, arrays) for k, v in fields.items()}), fields
    )
