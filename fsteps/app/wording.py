"""Messages in the screen's words, where the library's are a programmer's."""

import re
from collections.abc import Sequence
from typing import Any

from fsteps.core.arguments import checked
from fsteps.runtime.errors import FstepsError

_QUOTED = re.compile(r"(?<!\w)'[^']*'")
_CODE = re.compile(r"\w_\w|\w=|\w\(")
_WHERE = re.compile(r"^(?:(?:[Ss]tep|member|recipe|revise)\b[^:]*: |\w+Error: )+")


def names(items: Sequence[str], most: int = 6) -> str:
    return ", ".join(items[:most]) + (
        f" and {len(items) - most:,} more" if len(items) > most else ""
    )


def accepted(label: str, value: Any, annotation: Any) -> Any:
    """`value`, or an error that says what the control called `label` takes."""
    try:
        return checked(label, value, annotation)
    except FstepsError as error:
        wanted = re.split(", (?:or None|not )", str(error))[0]
        raise FstepsError(f"{wanted.replace('finite ', '')}.") from None


def cause(error: FstepsError) -> str:
    """The library's message without the step's name, and without advice that is written as code."""
    text = _WHERE.sub("", str(error)).replace("n_resamples", "“Subsets of the rows”")
    first, *advice = re.split(r"(?<=\.) (?=[A-Z])", text)
    plain = [sentence for sentence in advice if not _CODE.search(_QUOTED.sub("", sentence))]
    return " ".join([first[:1].upper() + first[1:], *plain])
