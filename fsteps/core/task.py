"""Whether an outcome calls for classification or regression."""

from typing import Literal

import numpy as np

from fsteps.core.columns import Name
from fsteps.core.table import Table
from fsteps.runtime.errors import FstepsError

Task = Literal["classification", "regression"]
_MOST_CODES = 20


def task_of(table: Table, outcome: Name, declared: Task | None) -> Task:
    """The task, from the outcome's values rather than their storage type."""
    kind = table.kinds[outcome]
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
