"""What the user has chosen, as plain data that can be saved and loaded again."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Literal, NamedTuple

from fsteps.app.knowledge import Knowledge, Rule
from fsteps.core.arguments import Count, Must
from fsteps.reading.options import Checked, Reading
from fsteps.runtime.errors import FstepsError

_FORMAT, _VERSION = "fsteps-dashboard", 2
Member = Literal["relief", "mrmr", "forests", "infgain", "swlda", "fisher", "corr", "lasso", "cox"]
Percent = Annotated[float, Must("a number from 1 to 50", lambda value: 1 <= value <= 50)]


@dataclass(frozen=True)
class Voting(Checked):
    """Everything that the votes depend on, besides the data. Older files lack the later fields."""

    outcome: str | None = None
    """None until the user chooses, as `members` is. For survival, it is the time."""
    ids: Sequence[str] = ()
    task: Literal["auto", "classification", "regression", "survival"] = "auto"
    members: Sequence[Member] | None = None
    resamples: Count = 100
    size: Count = 10
    fill_missing: bool = False
    guess_ids: bool = True
    not_ids: Sequence[str] = ()
    """Columns that look like ids, and that the user took back."""
    settled: Sequence[str] = ()
    """The subjects of the reader's doubts that the user dismissed."""
    patient: str | None = None
    given: Sequence[str] = ()
    """The columns to adjust for."""
    codes: Sequence[str] = ()
    """Those of them whose numbers stand for categories."""
    event: str | None = None
    event_values: Sequence[str | bool | float] | None = None
    """Those that mean that the event happened; None until the user chooses."""
    keep: Literal["number", "real"] = "number"
    false_percent: Percent = 10
    decoy_resamples: Count = 20


class Settings(NamedTuple):
    reading: Reading = Reading()
    voting: Voting = Voting()
    knowledge: Knowledge = Knowledge()

    def to_json(self) -> str:
        sections = {name: asdict(section) for name, section in self._asdict().items()}
        return json.dumps({"format": _FORMAT, "version": _VERSION, **sections}, indent=1)


def from_json(contents: bytes) -> Settings:
    try:
        saved = json.loads(contents)
        if saved["format"] == _FORMAT and saved["version"] <= _VERSION:
            rules = [Rule(**rule) for rule in saved["knowledge"]["rules"]]
            knowledge = Knowledge(**{**saved["knowledge"], "rules": rules})
            knowledge.arguments()
            # A file that does not say which guesses were taken back lists all its ids.
            voting = Voting(**{"guess_ids": False, **saved["voting"]})
            return Settings(Reading(**saved["reading"]), voting, knowledge)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise FstepsError(
            "This is not a settings file, or it is damaged. Choose one that came from the Settings button."
        ) from error
    raise FstepsError("These settings come from a newer version of fsteps, or another program.")
