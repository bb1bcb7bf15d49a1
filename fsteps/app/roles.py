"""What a table's columns are: the user's choices, and guesses where there are none."""

import re
from dataclasses import replace

import pandas as pd

from fsteps.app.settings import Voting
from fsteps.reading.tables import Opened
from fsteps.reading.values import Doubt

_ID_NAME = re.compile(r"row ?names?|id", re.IGNORECASE)
_ID_ENDING = re.compile(r"[ _.](?i:id)$|[a-z]I[Dd]$")
MOST_LEVELS = 20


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

    def _running_numbers(self) -> list[str]:
        numbers = self.frame.drop(columns=self.not_numbers)
        if len(numbers) < MOST_LEVELS:
            return []
        start = numbers.head(MOST_LEVELS).astype(float)
        counting = start.columns[(start.diff().iloc[1:] == 1).all()]
        return [name for name in counting if numbers[name].is_unique]

    def resolved(self, voting: Voting) -> Voting:
        """The choices as they apply to this table. An outcome that it lacks is never replaced."""
        doubted = {doubt.column for doubt in self.opened.doubts}.difference(voting.settled)
        guessed = (self._labels | (self.distinct - doubted)).difference(voting.not_ids)
        if not voting.guess_ids and voting.outcome in self.names:
            guessed = set()
        aside = {*guessed, *voting.ids, self.opened.sample_names}
        outcome = voting.outcome
        if outcome is None:
            rest = [name for name in self.names if name not in aside]
            text = [name for name in self.not_numbers if name not in aside and name not in doubted]
            outcome = next(reversed(text or rest), None)
        ids = [name for name in self.frame if name in aside and name != outcome]
        return replace(voting, outcome=outcome, ids=ids)

    def features(self, voting: Voting) -> list[str]:
        aside = {voting.outcome, *voting.ids}
        return [name for name in self.names if name not in aside]

    def doubts(self, voting: Voting) -> list[Doubt]:
        """Those that a run waits for."""
        past = {*voting.settled, *voting.ids}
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
