"""Bringing the document of an earlier format up to the present one, a version at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fsteps.runtime.arrays import Array
from fsteps.saving import version_1
from fsteps.saving.document import Node, Readers, mapped, parsed, readers


class Migration(NamedTuple):
    readers: Callable[[list[Array]], Readers]
    """For the version's values, given its arrays."""
    migrated: Callable[[Node], Any]
    """Each of its nodes, as the next version has it."""


MIGRATIONS = {1: Migration(version_1.readers, version_1.migrated)}
VERSION = max(MIGRATIONS) + 1


def up_to_date(contents: Any, arrays: list[Array], version: int) -> Any:
    tree = parsed(
        contents, (readers if version == VERSION else MIGRATIONS[version].readers)(arrays)
    )
    for earlier in range(version, VERSION):
        tree = mapped(tree, MIGRATIONS[earlier].migrated)
    return tree
