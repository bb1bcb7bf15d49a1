"""What stands in the way of a run, in the screen's words."""

import numpy as np

from fsteps.app import analysis
from fsteps.app.analysis import METHODS
from fsteps.app.roles import MOST_LEVELS, Columns, kind_of
from fsteps.app.settings import Voting
from fsteps.app.wording import cause, names
from fsteps.runtime.errors import FstepsError

FILL = "Fill missing values first"
IN_ROWS = "Features are in rows"


def task_of(columns: Columns, voting: Voting) -> str:
    if voting.outcome is None:
        raise FstepsError("Choose the outcome to predict, under Data.")
    if voting.outcome not in columns.names:
        raise FstepsError(
            f"This table has no column {voting.outcome!r}. Choose the outcome to predict under Data, "
            "or open the table that has it."
        )
    if voting.task == "regression" and voting.outcome in columns.not_numbers:
        raise FstepsError(
            f"Regression needs numbers, but {voting.outcome!r} is text. Change the task, under Data."
        )
    try:
        return analysis.task_of(columns.frame, voting)
    except FstepsError as error:
        raise FstepsError(
            f"{cause(error)} Choose the task or another outcome, under Data."
        ) from None


def check_run(columns: Columns, voting: Voting) -> None:
    if doubts := columns.doubts(voting):
        if columns.may_have_features_in_rows:
            raise FstepsError(f"This looks like a gene table. Switch on “{IN_ROWS}”, under Data.")
        raise FstepsError(f"{doubts[0].text} Settle that first, under Data.")
    task = task_of(columns, voting)
    if not voting.members:
        raise FstepsError("Tick at least one method.")
    if not (features := columns.features(voting)):
        raise FstepsError("Every column is set aside. Take some back, under Data.")
    frame = columns.frame.loc[columns.frame[voting.outcome].notna(), features]
    if ids := [
        name
        for name in features
        if name in columns.distinct
        and (kind_of(frame[name]) == "date" or frame[name].nunique() > MOST_LEVELS)
    ]:
        raise FstepsError(f"Set aside {names(ids)}, under Data: ids and dates cannot be features.")
    if not any(column.nunique() > 1 for _, column in frame.items()):
        raise FstepsError("No feature has more than one value, so there is nothing to select.")
    numbers = frame.select_dtypes("number")
    if (infinite := np.isinf(numbers.to_numpy(float, na_value=np.nan)).any(axis=0)).any():
        raise FstepsError(
            f"There are infinite values in {names(list(numbers.columns[infinite]))}. Under Data, add "
            "inf and -inf to the missing marks, or set those columns aside."
        )
    for name in voting.members:
        method = METHODS[name]
        gaps = (numbers if method.numeric_only else frame).isna()
        if gaps.empty:
            raise FstepsError(
                f"{method.name} needs numeric features, and there are none. Untick it."
            )
        incomplete = list(gaps.columns[gaps.any() & ~gaps.all()])
        takes_gaps = analysis.member(name, 1).capabilities(task).missing
        if incomplete and not (takes_gaps or voting.fill_missing):
            raise FstepsError(
                f"{method.name} cannot use the missing values in {names(incomplete)}. "
                f"Switch on “{FILL}”, or untick it."
            )
