"""Messages in the screen's words, where the library's are a programmer's."""

import re
from collections.abc import Sequence
from typing import Any

from fsteps.core.arguments import checked
from fsteps.runtime.errors import FstepsError

ADJUST, PATIENT = "Adjust for", "Patient column"
TIME, EVENT = "Time followed", "Event column"
FILL, IN_ROWS = "Fill missing values first", "Features are in rows"
RATE, REAL = "False-discovery rate", "As many as are real"
PER_DECOYS = "Subsets per set of decoys"

_IN_OUR_WORDS = {
    "n_resamples": "the number of subsets",
    "with given": f"with “{ADJUST}”",
    "given column": f"“{ADJUST}” column",
    "the given ones": "the columns to adjust for",
    "nominal": "categorical",
}
_QUOTED = re.compile(r"(?<!\w)'[^']*'")
_CODE = re.compile(r"\w_\w|\w=|\w\(")
_WHERE = re.compile(r"^(?:(?:[Ss]tep|member|recipe|revise|compare|fold)\b[^:]*: |\w+Error: )+")


def names(items: Sequence[str], most: int = 6) -> str:
    return ", ".join(items[:most]) + (
        f" and {len(items) - most:,} more" if len(items) > most else ""
    )


def in_prose(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def accepted(label: str, value: Any, annotation: Any) -> Any:
    """`value`, or an error that says what the control called `label` takes."""
    try:
        return checked(label, value, annotation)
    except FstepsError as error:
        wanted = re.split(", (?:or None|not )", str(error))[0]
        raise FstepsError(f"{wanted.replace('finite ', '')}.") from None


def cause(error: FstepsError) -> str:
    """The library's message without the step's name, and without advice that is written as code."""
    text = re.sub(
        "|".join([_QUOTED.pattern, *_IN_OUR_WORDS]),
        lambda found: _IN_OUR_WORDS.get(found[0], found[0]),
        _WHERE.sub("", str(error)),
    )
    first, *advice = re.split(r"(?<=\.) (?=[A-Z])", text)
    plain = [sentence for sentence in advice if not _CODE.search(_QUOTED.sub("", sentence))]
    return " ".join([first[:1].upper() + first[1:], *plain])
