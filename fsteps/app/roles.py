"""What a table's columns are: the user's choices, and guesses where there are none."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd

from fsteps.app.settings import Voting
from fsteps.reading.tables import Opened
from fsteps.reading.values import Doubt

_ID_NAME = re.compile(r"row ?names?|id", re.IGNORECASE)
_ID_ENDING = re.compile(r"[ _.](?i:id)$|[a-z]I[Dd]$")
_PATIENT_NAME = re.compile(
    r"(patient|pat|subject|subj|participant|person|individual|donor|animal|mouse)"
    r"[ _.]?(id|no|nr|number|code)?|id",
    re.IGNORECASE,
)
_SITE_NAME = re.compile(r"site|cent(er|re)|batch|plate|hospital|clinic|^inst", re.IGNORECASE)
MOST_LEVELS = 20
_FEWEST_PATIENTS, _MOST_EVENT_LEVELS = 5, 10


def kind_of(column: pd.Series) -> str:
    kind = column.dtype.kind
    return "number" if kind in "iuf" else "date" if kind in "Mm" else "text"


def _is_like_an_id(column: pd.Series) -> bool:
    levels = column.dropna().astype(str).nunique()
    mostly_distinct = levels > max(MOST_LEVELS, len(column) / 2) or levels == len(column)
    return bool(kind_of(column) == "date" or mostly_distinct)


class Columns:
    """What can be told of a table's columns, whatever the user chooses."""

    def __init__(self, opened: Opened) -> None:
        self.opened, self.frame = opened, opened.frame
        self.names: list[str] = [name for name in self.frame if name != opened.sample_names]
        others = self.frame.loc[:, [dtype.kind not in "iuf" for dtype in self.frame.dtypes]]
        self.not_numbers: list[str] = list(others)
        self.distinct = {name for name, column in others.items() if _is_like_an_id(column)}
        self._labels = {
            name
            for name in self.names
            if _ID_NAME.fullmatch(name) or (_ID_ENDING.search(name) and self.frame[name].is_unique)
        }
        self._labels.update(self._running_numbers())
        self.patients = [
            name for name in self.names if _PATIENT_NAME.fullmatch(name) and self._repeats(name)
        ]

    def _repeats(self, name: str) -> bool:
        column = self.frame[name].dropna()
        return kind_of(column) != "date" and _FEWEST_PATIENTS <= column.nunique() < len(column)

    def true_ids(self, voting: Voting) -> list[str]:
        """Those of the columns set aside that look like ids."""
        like_ids = {*self.patients, *self._labels, *self.distinct, self.opened.sample_names}
        return [name for name in voting.ids if name in like_ids]

    def repeating_ids(self, voting: Voting) -> list[str]:
        """Those that may tell which rows are one patient's."""
        return list(filter(self._repeats, self.true_ids(voting)))

    def may_be_code(self, name: str) -> bool:
        """Whether it holds whole numbers that could stand for more than two categories."""
        if name not in self.names or name in self.not_numbers:
            return False
        column = self.frame[name].dropna()
        return bool((column % 1 == 0).all() and 2 < column.nunique() <= len(column) / 3)

    def is_named_like_a_code(self, name: str) -> bool:
        return bool(_SITE_NAME.search(name)) and self.may_be_code(name)

    def event_levels(self, name: str | None) -> list[Any]:
        """The column's values, or none if it cannot be an event column."""
        if name not in self.names:
            return []
        levels = self.frame[name].dropna().drop_duplicates().tolist()
        are_plain = all(isinstance(level, str | int | float) for level in levels)
        return sorted(levels, key=str) if are_plain and len(levels) <= _MOST_EVENT_LEVELS else []

    def _running_numbers(self) -> list[str]:
        numbers = self.frame.drop(columns=self.not_numbers)
        if len(numbers) < MOST_LEVELS:
            return []
        start = numbers.head(MOST_LEVELS).astype(float)
        counting = start.columns[(start.diff().iloc[1:] == 1).all()]
        return [name for name in counting if numbers[name].is_unique]

    def resolved(self, voting: Voting) -> Voting:
        """The choices as they apply to this table. A column that it lacks is never replaced.

        A column has one role: the first of outcome, event, patient, adjusted for and set aside.
        """
        doubted = {doubt.column for doubt in self.opened.doubts}.difference(voting.settled)
        guessed = (self._labels | (self.distinct - doubted)).difference(voting.not_ids)
        patients = [name for name in self.patients if name not in (*voting.ids, *voting.given)]
        if not voting.guess_ids and voting.outcome in self.names:
            guessed, patients = set(), []
        aside = {*guessed, *voting.ids, self.opened.sample_names}
        is_survival, outcome = voting.task == "survival", voting.outcome
        event = voting.event if is_survival and voting.event != outcome else None
        patients = [voting.patient] if voting.patient is not None else patients
        patient = next((name for name in patients if name not in (outcome, event)), None)
        given = [name for name in voting.given if name not in (outcome, event, patient)]
        if outcome is None and not is_survival:
            outcome = self._likely_outcome({*aside, patient, *given}, doubted)
        taken = {outcome, event, patient, *given}
        return replace(
            voting,
            outcome=outcome,
            event=event,
            event_values=self._event_values(event, voting.event_values),
            patient=patient,
            given=given,
            codes=[name for name in voting.codes if name in given and self.may_be_code(name)],
            ids=[name for name in self.frame if name in aside and name not in taken],
        )

    def _likely_outcome(self, taken: set[str | None], doubted: set[Any]) -> str | None:
        rest = [name for name in self.names if name not in taken]
        text = [name for name in self.not_numbers if name not in taken and name not in doubted]
        return next(reversed(text or rest), None)

    def _event_values(self, event: str | None, chosen: Any) -> Any:
        """Only the usual codes speak for themselves: 0 and 1, false and true, or 1 and 2."""
        levels = self.event_levels(event)
        if chosen is not None and levels:
            return [level for level in levels if level in chosen]
        return levels[-1:] if set(levels) in ({0, 1}, {1}, {1, 2}) else None

    def features(self, voting: Voting) -> list[str]:
        aside = {voting.outcome, voting.event, voting.patient, *voting.given, *voting.ids}
        return [name for name in self.names if name not in aside]

    def doubts(self, voting: Voting) -> list[Doubt]:
        """Those that a run waits for."""
        past = {*voting.settled, *voting.ids, voting.patient}
        return [doubt for doubt in self.opened.doubts if doubt.subject not in past]

    @property
    def may_have_features_in_rows(self) -> bool:
        n_rows, n_columns = self.frame.shape
        is_gene_table = (
            n_rows > max(100, 3 * n_columns)
            and self.not_numbers == list(self.frame.columns[:1])
            and self.not_numbers[0] in self.distinct
            and self.frame.iloc[:, 1:].nunique().min() > MOST_LEVELS
        )
        return not self.opened.sample_names and (self.opened.has_a_row_of_text or is_gene_table)
