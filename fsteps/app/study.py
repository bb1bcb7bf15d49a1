"""A table together with the user's word on what its columns are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fsteps.api import recipe
from fsteps.app.roles import Columns, kind_of
from fsteps.app.settings import Voting
from fsteps.app.wording import ADJUST, EVENT, PATIENT, TIME, cause
from fsteps.numerics.ties import is_heavily_tied
from fsteps.runtime.errors import FstepsError


@dataclass(frozen=True, eq=False)
class Study:
    columns: Columns
    voting: Voting
    task: str

    @classmethod
    def of(cls, columns: Columns, voting: Voting) -> "Study":
        """`voting` is as `columns` resolved it. The error says what is still to choose."""
        is_survival = voting.task == "survival"
        if voting.outcome is None:
            wanted = f"“{TIME}”" if is_survival else "the outcome to predict"
            raise FstepsError(f"Choose {wanted}, under Data.")
        named = [
            (voting.outcome, TIME if is_survival else "Outcome to predict"),
            (voting.event, EVENT),
            (voting.patient, PATIENT),
            *((name, ADJUST) for name in voting.given),
        ]
        for name, label in named:
            if name is not None and name not in columns.names:
                raise FstepsError(
                    f"This table has no column {name!r}. Change “{label}” under Data, or open the "
                    "table that has it."
                )
        if is_survival:
            _check_survival(columns, voting)
        return cls(columns, voting, "survival" if is_survival else _task_of(columns, voting))

    @property
    def outcomes(self) -> list[str]:
        return [name for name in (self.voting.outcome, self.voting.event) if name is not None]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The table, with any event as 1 and 0."""
        frame, event = self.columns.frame, self.voting.event
        if event is not None:
            frame = frame.copy(deep=False)
            happened = frame[event].isin(self.voting.event_values)
            frame[event] = happened.astype(float).where(frame[event].notna())
        return frame

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Those that have an outcome."""
        return self.frame.dropna(subset=self.outcomes)

    @cached_property
    def features(self) -> pd.DataFrame:
        return self.rows[self.columns.features(self.voting)]

    @cached_property
    def categories(self) -> list[str]:
        """The features that are not numbers."""
        return [name for name in self.columns.not_numbers if name in self.features]

    @cached_property
    def incomplete(self) -> list[str]:
        gaps = self.features.isna()
        return list(gaps.columns[gaps.any() & ~gaps.all()])

    @cached_property
    def has_coarse_features(self) -> bool:
        """Whether any is a category or heavily tied, as it is or once its gaps are filled."""
        if self.categories:
            return True
        x = self.features.dropna(axis=1, how="all").to_numpy(float, na_value=np.nan)
        x = np.where(np.isnan(x), np.nanmedian(x, axis=0), x)
        return bool(is_heavily_tied(x[:, (x != x[:1]).any(axis=0)]).any())

    def count_units(self, where: Any = slice(None)) -> int:
        """How many patients have one of these rows; with no patient column, how many rows."""
        if self.voting.patient is None:
            return len(self.rows.index[where])
        return int(self.rows[self.voting.patient][where].nunique())

    @property
    def unit(self) -> str:
        return "row" if self.voting.patient is None else "patient"


def _task_of(columns: Columns, voting: Voting) -> str:
    if voting.task == "regression" and voting.outcome in columns.not_numbers:
        raise FstepsError(
            f"Regression needs numbers, but {voting.outcome!r} is text. Change the task, under Data."
        )
    task: Any = None if voting.task == "auto" else voting.task
    try:
        rec = recipe(data=columns.frame[[voting.outcome]], outcome=voting.outcome, task=task)
        return str(rec.step_select_mrmr(top_p=1).prep().step(1).task)
    except FstepsError as error:
        raise FstepsError(
            f"{cause(error)} Choose the task or another outcome, under Data."
        ) from None


def _check_survival(columns: Columns, voting: Voting) -> None:
    time = columns.frame[voting.outcome]
    if kind_of(time) != "number" or not time.dropna().between(0, np.inf, inclusive="left").all():
        raise FstepsError(
            f"“{TIME}” must be numbers of 0 or more, such as days, and {voting.outcome!r} holds "
            "something else. Choose another column, under Data."
        )
    if voting.event is None:
        raise FstepsError(f"Choose the “{EVENT}”, which says how each time ended, under Data.")
    if not columns.event_levels(voting.event):
        raise FstepsError(
            f"The “{EVENT}” must hold a few codes, such as 0 and 1, and {voting.event!r} does not. "
            "Choose another, under Data."
        )
    if not columns.frame[voting.event][time.notna()].isin(voting.event_values or ()).any():
        raise FstepsError(
            f"No row has an event yet. Under Data, tick the values of {voting.event!r} that mean "
            "that it happened."
        )
