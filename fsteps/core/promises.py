"""Holding each step to the contract, as it is prepped."""

from collections import Counter
from itertools import compress
from typing import cast

import numpy as np

from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted
from fsteps.core.roles import CASE_WEIGHTS, GROUP, PREDICTOR
from fsteps.core.schema import Schema
from fsteps.core.selectors import Selector, flatten
from fsteps.core.step import Step
from fsteps.runtime.errors import FstepsError, listing

_CONVERSIONS = {
    ("nominal", "numeric"): "Use all_numeric_predictors(), or add step_dummy or step_as_numeric.",
    ("numeric", "nominal"): "Use all_nominal_predictors(), or add step_as_nominal first.",
    ("datetime", "numeric"): "Leave it out, or add step_date(..., keep_original_cols=False) first.",
    ("nominal", "datetime"): "Convert it first, with pd.to_datetime.",
}


def check_kinds(step: Step, columns: list[Name], schema: Schema) -> None:
    positions = schema.names.locate(columns)
    is_accepted = np.logical_or.reduce([schema.kinds.marks(kind) for kind in step.accepts])
    if is_accepted[positions].all():
        return
    kinds = schema.kinds.array[positions]
    kind = next(kind for kind in kinds if kind not in step.accepts)
    wrong = list(compress(columns, kinds == kind))
    advice = _CONVERSIONS.get((kind, step.accepts[0]), "Leave it out, or convert it first.")
    raise FstepsError(
        f"it takes {' or '.join(step.accepts)} columns, but {listing(wrong)} "
        f"{'is' if len(wrong) == 1 else 'are'} {'of another type' if kind == 'other' else kind}. {advice}"
    )


def check_new_names(fitted: Fitted, schema: Schema) -> None:
    new = fitted.creates
    taken = [new[j] for j in np.flatnonzero(schema.names.locate(new) >= 0).tolist()] if new else []
    taken = [name for name in taken if name not in fitted.renames]
    if len(set(new)) < len(new):
        taken += [name for name, count in Counter(new).items() if count > 1]
    if taken:
        raise FstepsError(
            f"the name of a new column is taken: {listing(sorted(set(taken), key=str))}. Rename the column that has it."
        )


def check_promises(fitted: Fitted, before: Schema, after: Schema, outcomes: list[Name]) -> None:
    """Refuse a step that would let training data and new data drift apart."""
    if outcomes and fitted.writes:
        derived = fitted.descendants(before.derived_from(outcomes))
        leaked = [name for name in derived if after.roles[name] == PREDICTOR]
        if leaked:
            raise FstepsError(
                f"it would compute {listing(sorted(leaked, key=str))} from the outcome "
                f"{listing(outcomes)}, which new data does not have. Leave the outcome out, with a "
                "selector such as all_numeric_predictors() or all_nominal_predictors()."
            )
    _check_related_rows(fitted, after)
    if fitted.step.skip:
        changed = [
            *fitted.creates,
            *(name for name in fitted.removes if before.roles[name] == PREDICTOR),
            *(
                name
                for name in fitted.writes
                if before.roles.get(name) == PREDICTOR and before.kinds[name] != after.kinds[name]
            ),
        ]
        if changed:
            raise FstepsError(
                "with skip=True, training data and new data would have different predictors: it "
                f"adds, removes or converts {listing(changed)}. Use skip=False."
            )


def _check_related_rows(fitted: Fitted, after: Schema) -> None:
    """Groups and weights are read before any step, so a step aimed at them would be ignored."""
    terms = flatten(cast(Step, fitted.step).columns)
    if terms and all(isinstance(term, Selector) for term in terms):
        return
    aimed_at = [name for name in after.with_role(CASE_WEIGHTS) if not terms or name in terms]
    aimed_at += () if terms else after.with_role(GROUP)  # Only a formula can merge groups.
    if changed := [n for n in aimed_at if n in fitted.writes and n not in fitted.renames.values()]:
        raise FstepsError(
            f"it would change {listing(changed)}, but groups and case weights are read before any "
            "step. Change that column in the data instead."
        )
