"""Reading the outcome: which task it calls for, and its values in the form for that task."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fsteps.core.columns import Name
from fsteps.core.table import Table
from fsteps.numerics.outcomes import Classes, Numbers, Outcome, Survival, Task
from fsteps.runtime.arrays import Bools, Floats
from fsteps.runtime.errors import FstepsError, listing

_MOST_CODES = 20


def task_of(table: Table, outcome: Name, declared: Task | None) -> Task:
    """The task, from the outcome's values rather than their storage type."""
    kind, declared = table.kinds[outcome], None if declared == "survival" else declared
    if kind == "numeric":
        values = np.unique(table.numeric([outcome]))
        values = values[~np.isnan(values)]
    elif kind == "nominal":
        values = np.flatnonzero(table.nominal(outcome).counts())
    else:
        raise FstepsError(
            f"the outcome {outcome!r} is neither numeric nor nominal. Convert it first."
        )
    if len(values) == 0:
        raise FstepsError(
            f"the outcome {outcome!r} is wholly missing, so there is nothing to learn."
        )
    if len(values) == 1:
        raise FstepsError(
            f"the outcome {outcome!r} has only one class or value. Give rows with at least two."
        )
    if kind == "nominal":
        if declared == "regression":
            raise FstepsError(
                f'task="regression" needs a numeric outcome, but {outcome!r} is nominal. '
                "Convert it with step_as_numeric."
            )
        if not declared:
            _check_classes(table, outcome)
        return "classification"
    if declared:
        return declared
    whole = bool((values == np.round(values)).all())
    if len(values) == 2 or (whole and len(values) <= _MOST_CODES):
        return "classification"
    if whole and values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1:
        raise FstepsError(
            f"the outcome {outcome!r} runs from {values[0]:.0f} to {values[-1]:.0f} without a gap, "
            'so it could be class codes or counts. Give the recipe task="classification" or '
            'task="regression".'
        )
    return "regression"


def is_like_an_id(n_levels: int, n_rows: int) -> bool:
    return n_levels > max(_MOST_CODES, n_rows / 2)


def _check_classes(table: Table, outcome: Name) -> None:
    """Refuse text that is too varied for classes, or that spells measurements."""
    column = table.nominal(outcome).observed()
    levels, n_rows = column.levels.values, column.counts().sum()
    if len(levels) <= _MOST_CODES:
        return
    numbers = pd.to_numeric(pd.Series(levels).map(str).str.replace(",", "."), errors="coerce")
    spelt = numbers.dropna()
    measured = len(spelt) > 0.9 * len(levels) and (n_rows < 10 * len(levels) or (spelt % 1).any())
    if measured or is_like_an_id(len(levels), n_rows):
        raise FstepsError(
            f"the outcome {outcome!r} is nominal, with {len(levels):,} different values in "
            f"{n_rows:,} rows, such as {listing(levels[:2])}. If they are numbers, convert it with "
            'pd.to_numeric; if they are classes, give the recipe task="classification".'
        )


def rows_with_outcome(table: Table, outcomes: Sequence[Name]) -> Table:
    """The table less the rows that lack an outcome, unless that is all of them."""
    known = np.ones(len(table), dtype=bool)
    for name in outcomes:  # Classes are about to be coded anyway, and text is slow to search.
        is_nominal = table.kinds[name] == "nominal"
        known &= table.nominal(name).codes >= 0 if is_nominal else ~table.missing([name])[:, 0]
    return table.rows(np.flatnonzero(known)) if 0 < known.sum() < len(table) else table


def read_outcome(table: Table, outcomes: Sequence[Name], declared: Task | None) -> Outcome:
    """The outcome in one column, or survival in two, of a table from `rows_with_outcome`."""
    if len(outcomes) == 2:
        time, event = outcomes
        if table.missing(outcomes).any():
            raise FstepsError(
                f"no row has both {time!r} and {event!r}, so there is nothing to learn."
            )
        return Survival(survival_times(table, time), survival_events(table, event))
    if task_of(table, outcomes[0], declared) == "regression":
        return Numbers(table.read(outcomes[0]))
    column = table.nominal(outcomes[0]).observed()
    return Classes(column.codes.astype(int), column.levels.values)


def survival_times(table: Table, name: Name) -> Floats:
    if table.kinds[name] != "numeric":
        kind = "of another type" if table.kinds[name] == "other" else table.kinds[name]
        raise FstepsError(
            f"the time in Surv must be a number, but {name!r} is {kind}. Give how long each row "
            "was followed, as in (end - start).dt.days, or convert text with pd.to_numeric."
        )
    time: Floats = table.read(name)
    if (time < 0).any():
        raise FstepsError(f"the time {name!r} has the negative value {np.nanmin(time):g}.")
    return time


def survival_events(table: Table, name: Name) -> Bools:
    """Whether each row had the event. One that does not say counts as not."""
    column = table.nominal(name).observed()
    values = column.levels.values
    if not (set(values) <= {0, 1} or set(values) <= {1, 2}):
        raise FstepsError(
            f"the event in Surv must be true or false, 0 or 1, or 1 or 2, but {name!r} holds "
            f"{listing(values, 4)}. Make it true where the event happened."
        )
    if not any(values):
        raise FstepsError(f"{name!r} has no events: every row is censored.")
    return np.asarray(column.codes == len(values) - 1)
