"""A file's contents as plain values and `Node`s, before any class of ours is made from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsteps.runtime.arrays import Array
from fsteps.saving.values import MAKERS

NODE_TAGS = ("record", "fitted", "step", "own_fitted", "own_step")
Readers = Mapping[str, Callable[[Any], Any]]
"""By tag, the function from a value's parsed contents to the value."""


@dataclass(eq=False)
class Node:
    """A record, a step or a fitted step, by the names that the file uses."""

    tag: str
    name: str
    fields: dict[str, Any]
    module: str | None = None
    """Where a user's class was defined."""


def require(holds: object, flaw: str) -> None:
    if not holds:
        raise ValueError(flaw)


def readers(arrays: list[Array]) -> Readers:
    def array(number: int, dtype: str, shape: list[int]) -> Array:
        found = arrays[number]
        is_right = (found.dtype.str, list(found.shape)) == (dtype, shape)
        require(is_right, f"array {number} is not of the stated type and shape")
        return found

    def spread(make: Callable[..., Any]) -> Callable[[Any], Any]:
        return lambda parts: make(*parts)

    makers: dict[str, Callable[..., Any]] = {
        **MAKERS,
        "array": array,
        "objects": lambda items, shape: np.fromiter(items, object, len(items)).reshape(shape),
        "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    }
    return {"float": float, "tuple": tuple} | {tag: spread(make) for tag, make in makers.items()}


def parsed(value: Any, readers: Readers) -> Any:
    if isinstance(value, list):
        return [item if type(item) is str else parsed(item, readers) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, contents),) = value.items()
    if tag not in NODE_TAGS:
        return readers[tag](parsed(contents, readers))
    name, fields, *module = contents
    return Node(tag, name, {key: parsed(each, readers) for key, each in fields.items()}, *module)


def mapped(value: Any, function: Callable[[Node], Any]) -> Any:
    """With what `function` gives in place of each node, from the innermost outwards."""
    if type(value) in (list, tuple):
        return type(value)(
            [item if type(item) is str else mapped(item, function) for item in value]
        )
    if type(value) is dict:
        return dict(zip(*mapped([list(value), list(value.values())], function), strict=True))
    if type(value) is Node:
        return function(Node(value.tag, value.name, mapped(value.fields, function), value.module))
    return value
