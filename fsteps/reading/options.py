"""How to read a file, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar, Literal, get_type_hints

from fsteps.core.arguments import Count, Must, checked

MISSING_MARKS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A")


class Checked:
    """A frozen dataclass whose fields are held to their annotations."""

    __dataclass_fields__: ClassVar[Any]

    def __post_init__(self) -> None:
        hints = get_type_hints(type(self), include_extras=True)
        for spec in fields(self):
            value = checked(spec.name, getattr(self, spec.name), hints[spec.name])
            object.__setattr__(self, spec.name, value)


@dataclass(frozen=True)
class Reading(Checked):
    """The arguments of `read_table`."""

    separator: Annotated[str, Must("text such as ';'", len)] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    header_row: Count = 1
    sheet: Count | None = None
    missing: Sequence[str] = MISSING_MARKS
    features_in_rows: bool = False
