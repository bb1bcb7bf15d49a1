"""Checking arguments against their annotations, so that no step writes its own checks."""

import math
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from fsteps.core.selectors import Columns, flatten
from fsteps.runtime.errors import FstepsError, listing


@dataclass(frozen=True)
class Must:
    """A condition on a value, for use in `Annotated`."""

    be: str
    holds: Callable[[Any], object]


def at_least(least: int) -> Must:
    return Must(f"a whole number of at least {least}", lambda value: value >= least)


def from_to(least: int, most: int) -> Must:
    return Must(f"a whole number from {least} to {most:,}", lambda value: least <= value <= most)


Count = Annotated[int, at_least(1)]
Several = Annotated[int, at_least(2)]
Seed = Annotated[int, Must("a whole number from 0 to 2**32 - 1", lambda value: 0 <= value < 2**32)]
Jobs = Annotated[int, Must("a number of threads, or -1 for all cores", lambda value: value != 0)]
Finite = Annotated[float, Must("a finite number", math.isfinite)]
Positive = Annotated[float, Must("a finite number above 0", lambda value: 0 < value < math.inf)]
NonNegative = Annotated[
    float, Must("a finite number, 0 or more", lambda value: 0 <= value < math.inf)
]
Fraction = Annotated[float, Must("a number above 0 and below 1", lambda value: 0 < value < 1)]
Share = Annotated[float, Must("a number from 0 to 1", lambda value: 0 <= value <= 1)]
Label = str | int
Function = Annotated[Any, Must("a function", callable)]
Estimator = Annotated[
    Any,
    Must(
        "a scikit-learn estimator, such as LogisticRegression()",
        lambda value: hasattr(value, "get_params") and not isinstance(value, type),
    ),
]
ColumnChoice = Annotated[Columns, flatten]
"""Columns as an argument. Like a step's own, they are kept as a flat tuple."""


class _Mismatch(Exception):
    pass


@dataclass(frozen=True, repr=False)
class Unsaved:
    """Stands in a loaded recipe for a function or model, which a saved file cannot hold."""

    description: str

    def __repr__(self) -> str:
        return self.description


def checked(name: str, value: Any, annotation: Any) -> Any:
    """`value` as plain, unshared Python data, or an error that says what `name` must be."""
    try:
        return _convert(value, annotation)
    except _Mismatch:
        shown = repr(value)
        shown = shown if len(shown) < 80 else f"{shown[:77]}..."
        raise FstepsError(f"{name} must be {_describe(annotation)}, not {shown}.") from None


def _convert(value: Any, annotation: Any) -> Any:
    origin, inner = get_origin(annotation), get_args(annotation)
    if isinstance(value, Unsaved):
        return value
    if isinstance(value, np.generic):
        value = value.item()
    if origin is Annotated:
        if not isinstance(inner[1], Must):
            return inner[1](value)
        value = _convert(value, inner[0])
        if inner[1].holds(value):
            return value
    elif origin in (Union, types.UnionType):
        if value is None and type(None) in inner:
            return None
        for option in inner:
            try:
                return _convert(value, option)
            except _Mismatch:
                continue
    elif origin is Mapping:
        if hasattr(value, "items"):
            return {_convert(k, inner[0]): _convert(v, inner[1]) for k, v in value.items()}
    elif origin is Sequence:
        many = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(_convert(item, inner[0]) for item in (value if many else [value]))
    elif origin is Literal:
        if isinstance(value, str) and value in inner:
            return value
    elif annotation in (int, float):
        if isinstance(value, Integral if annotation is int else Real) and not isinstance(
            value, bool
        ):
            return value
    elif annotation is Any or isinstance(value, annotation):
        return value
    raise _Mismatch


_PLAIN = {
    bool: "True or False",
    str: "text",
    int: "a whole number",
    float: "a number",
    type(None): "None",
}


def _describe(annotation: Any) -> str:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return inner[1].be if isinstance(inner[1], Must) else "columns"
    if origin in (Union, types.UnionType):
        return ", or ".join(map(_describe, inner))
    if origin is Mapping:
        return f"a mapping whose values are each {_describe(inner[1])}"
    if origin is Sequence:
        return f"a list whose items are each {_describe(inner[0])}"
    if origin is Literal:
        return f"one of {listing(inner, None)}"
    return _PLAIN.get(annotation) or f"a {annotation.__name__}"
