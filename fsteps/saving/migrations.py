"""Records of format 1 whose shape has changed since."""

from dataclasses import replace
from typing import Any

import numpy as np

from fsteps.core.schema import Schema
from fsteps.steps.bases.numeric import FittedNumeric
from fsteps.steps.bases.parts import FittedParts
from fsteps.steps.bins import Cut, Discretize
from fsteps.steps.impute import FittedIndicators, IndicateMissing


def upgraded(record: Any, fields: dict[str, Any]) -> Any:
    if isinstance(record, Schema):
        reserved = record.reserved if "reserved" in fields else ()
        schema = Schema.of(record.kinds, record.roles)
        return replace(schema, history=record.history, reserved=reserved)
    step: Any = record.step if isinstance(record, FittedParts) else None
    if isinstance(step, IndicateMissing):
        return FittedIndicators(step=step, columns=record.columns)
    if isinstance(step, Cut):
        return FittedNumeric(step=step, columns=record.columns, learned={})
    if isinstance(step, Discretize):
        edges = np.full((step.num_breaks - 1, len(record.parts)), np.inf)
        for column, part in zip(edges.T, record.parts, strict=True):
            column[: len(part.learned["edges"])] = part.learned["edges"]
        gaps = np.array([part.learned["bins"].values[0] == "bin_missing" for part in record.parts])
        learned = {"edges": edges, "has_gaps": gaps}
        return FittedNumeric(step=step, columns=record.columns, learned=learned)
    return record
