"""What makes declaring a class enough: it becomes a frozen dataclass, and is registered by name."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, dataclass_transform

from fsteps.runtime.errors import FstepsError, listing


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Frozen:
    """Makes each subclass a frozen, keyword-only dataclass."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, repr=False, eq=False)(cls)


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("fsteps.")


class OwnClasses:
    """Users' classes, for loading. They are kept apart from ours, so that any name is free."""

    def __init__(self) -> None:
        self._by_name: dict[str, dict[str, type]] = {}
        self._names: dict[type, str] = {}

    def add(self, name: str, cls: type) -> None:
        """A class that its module defines again, as a notebook may, replaces the earlier one."""
        by_module = self._by_name.setdefault(name, {})
        by_module.pop(cls.__module__, None)
        by_module[cls.__module__] = cls
        self._names[cls] = name

    def name_of(self, cls: type) -> str:
        return self._names[cls]

    def find(self, name: str, module: str | None) -> type:
        """The class of that name in `module`; or the only one, which may have moved since.

        A file of version 1 names no module, and means the latest.
        """
        by_module = self._by_name.get(name, {})
        if module in by_module:
            return by_module[module]
        if module and len(by_module) > 1:
            raise FstepsError(
                f"it uses your step or class {name!r}, which the modules {listing(by_module)} each "
                "define. Import only the right one."
            )
        if not by_module:
            raise FstepsError(
                f"it uses your own step or class {name!r}, which is not registered. First import "
                f"the module that defines it{f', which was {module}' if module else ''}."
            )
        return next(reversed(by_module.values()))
