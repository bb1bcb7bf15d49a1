"""How one class is laid out in a file: the keys of its state, and the checks on loading it."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, get_origin, get_type_hints

import numpy as np

from fsteps.saving.document import require

State = dict[str, Any]


class Layout:
    """A class whose state is some of its fields.

    Args:
        keys: The keys in the file, between spaces. They never change: when a field is renamed,
            write `key=field`.
        fits: Whether the shapes of a loaded object agree with each other.
    """

    def __init__(self, cls: type, keys: str, fits: Callable[[Any], object] | None = None) -> None:
        self.cls, self.fits = cls, fits
        self.fields = {key.partition("=")[0]: key.rpartition("=")[2] for key in keys.split()}

    def state(self, value: Any) -> State:
        return {key: getattr(value, field) for key, field in self.fields.items()}

    def made(self, state: State) -> Any:
        for key, kind in self._kinds.items():
            require(isinstance(state[key], kind), f"{key!r} is no {kind.__name__}")
        value = self.cls(**{self.fields[key]: each for key, each in state.items()})
        require(not self.fits or self.fits(value), f"the shapes of {', '.join(state)} disagree")
        return value

    @cached_property
    def _kinds(self) -> Mapping[str, type]:
        """The plain type of each field that is annotated with one."""
        hints = get_type_hints(self.cls)
        kinds = {key: get_origin(hints[f]) or hints[f] for key, f in self.fields.items()}
        plain = list, tuple, dict, str, int, np.ndarray
        return {key: kind for key, kind in kinds.items() if kind in plain}


class OwnLayout(Layout):
    """A user's class, whose annotations promise nothing."""

    @cached_property
    def _kinds(self) -> Mapping[str, type]:
        return {}


class Derived(Layout):
    """A class whose state in a file is not its fields. `make` takes the state as keywords."""

    def __init__(self, cls: type, state: Callable[[Any], State], make: Callable[..., Any]) -> None:
        super().__init__(cls, "")
        self._state, self._make = state, make

    def state(self, value: Any) -> State:
        return self._state(value)

    def made(self, state: State) -> Any:
        return self._make(**state)
