"""What makes declaring a class enough: it becomes a frozen dataclass, and is registered by name."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, dataclass_transform

from fsteps.runtime.errors import FstepsError


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Frozen:
    """Makes each subclass a frozen, keyword-only dataclass."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, repr=False, eq=False)(cls)


def register(registry: dict[str, Any], key: str, cls: type) -> None:
    # A user may redefine their own step, as in a notebook, but not one of ours.
    if key in registry and registry[key].__module__.startswith("fsteps."):
        raise FstepsError(f"The name {key!r} belongs to fsteps. Give yours another.")
    registry[key] = cls
