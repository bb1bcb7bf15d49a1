"""A table's candidate columns, outcome and given columns, encoded once for every scoring method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fsteps.core.columns import Levels, Name, in_name_order
from fsteps.core.names import picked
from fsteps.core.outcome import is_like_an_id, read_outcome, rows_with_outcome
from fsteps.core.roles import OUTCOME
from fsteps.core.schema import Schema
from fsteps.core.step import Context
from fsteps.core.table import Table, infinite_values
from fsteps.numerics.blocks import Store
from fsteps.numerics.outcomes import Classes, NoOutcome, Numbers, Survival, Task
from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.runtime.errors import FstepsError, listing
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.given import Given


class _Reversed(Levels):
    """Two levels, sorted, that were declared the other way round."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidates(Dataset):
    """A dataset that remembers what its columns, codes and rows are called.

    Columns are sorted by name and levels by their text, so that neither order can change a result.
    """

    names: list[Name]
    levels: dict[Name, Levels]
    outcome_names: tuple[Name, ...]
    given_names: list[Name]
    index: pd.Index
    offered: list[Name]
    """Every candidate in the table's order, constant ones included."""
    schema: Schema
    has_reversed_classes: bool = False
    """Whether there are two, declared in the opposite order to their codes."""

    @property
    def task(self) -> Task | None:
        return self.outcome.task

    def rows(self, positions: Ints, **changes: Any) -> Self:
        return super().rows(positions, index=self.index[positions], **changes)

    def columns(self, positions: Ints) -> Self:
        subset = super().columns(positions)
        if subset is self:
            return self
        return subset._surveyed(subset._known_survey, names=picked(self.names, positions))

    def holding(self, table: Table, columns: list[Name]) -> Self:
        """With these columns of a table of the same rows as its candidates."""
        names = in_name_order(columns)
        store, levels, n_levels = _coded(table, names)
        if is_like_an_id(n_levels.max(initial=0), len(table)):
            ids = [name for name, found in levels.items() if is_like_an_id(len(found), len(table))]
            raise FstepsError(
                f"{listing(ids)} has a different value in most rows, like an id, and would win for that "
                f'alone. Set it aside with update_role({ids[0]!r}, role="id"), or convert it if it holds '
                "numbers or dates."
            )
        store = store.surveyed(table.workers)  # For the codes, and what earlier steps wrote.
        data = replace(
            self, store=store, n_levels=n_levels, names=names, levels=levels, offered=columns
        )
        if not store.is_finite() and (infinite := np.isinf(data.bounds).any(axis=0)).any():
            raise infinite_values(picked(names, np.flatnonzero(infinite)))
        return data

    def signs(self) -> Floats:
        """For each column, what turns an effect on codes into one on the declared orders."""
        is_reversed = np.zeros(self.n_columns, dtype=bool)
        for j in np.flatnonzero(self.n_levels == 2).tolist():
            is_reversed[j] = isinstance(self.levels.get(self.names[j]), _Reversed)
        return np.where(is_reversed != self.has_reversed_classes, -1.0, 1.0)

    def named(self, mask: Bools) -> str:
        return listing(self.names[j] for j in np.flatnonzero(mask))

    def as_pandas(self) -> tuple[pd.DataFrame, pd.Series | pd.DataFrame | None]:
        """Copies of the columns and the outcome, with their own labels and index."""
        x = pd.DataFrame(self.x, self.index, self.names, copy=True)
        for j in np.flatnonzero(self.nominal):
            codes = np.nan_to_num(self.x[:, j], nan=-1).astype(int)
            x.isetitem(j, pd.Categorical.from_codes(codes, dtype=self.levels[self.names[j]].dtype))
        match self.outcome:
            case Classes(codes, labels):
                y = pd.Index(list(labels))[codes]
            case Numbers(values):
                y = values
            case Survival(time, event):
                return x, pd.DataFrame(
                    dict(zip(self.outcome_names, (time, event), strict=True)), self.index
                )
            case NoOutcome():
                return x, None
        return x, pd.Series(y, self.index, name=self.outcome_names[0], copy=True)


def encode(
    table: Table,
    columns: list[Name],
    outcomes: tuple[Name, ...],
    is_supervised: bool,
    given: list[Name],
    context: Context,
) -> Candidates:
    """Rows that lack the outcome are left out, even if the method does not look at its values."""
    table = rows_with_outcome(table, outcomes)
    if table.sampling.groups is not None and table.sampling.n_units < 2:
        raise FstepsError("all its rows are in one group, and evidence takes several.")
    outcome = (
        NoOutcome()
        if not (outcomes and is_supervised)
        else read_outcome(table, outcomes, context.task)
    )
    data = Candidates(
        store=Store.placed([], len(table)),
        n_levels=np.empty(0, dtype=int),
        outcome=outcome,
        sampling=table.sampling.stratified(outcome.strata),
        given=_given(table, in_name_order(given), context.schema) if given else None,
        workers=table.workers,
        names=[],
        levels={},
        outcome_names=outcomes,
        given_names=given,
        index=table.index,
        offered=[],
        schema=context.schema,
        has_reversed_classes=isinstance(outcome, Classes)
        and _is_reversed(table.nominal(outcomes[0]).levels, outcome.labels),
    )
    return data.holding(table, columns)


def _coded(table: Table, names: Sequence[Name]) -> tuple[Store, dict[Name, Levels], Ints]:
    """The columns with nominal ones as codes, the levels of those, and how many each column has."""
    positions = table.positions(names)
    store, n_levels = table.store.columns(positions), np.zeros(len(names), dtype=int)
    if not (places := np.flatnonzero(~table.kinds.marks("numeric")[positions])).size:
        return store, {}, n_levels
    declared = table.as_declared(positions[places])
    block = declared.observed()
    n_levels[places] = list(map(len, block.levels))
    levels = {
        names[place]: _Reversed(found.values)
        if found is not own and _is_reversed(own, found.values)
        else found
        for place, own, found in zip(places.tolist(), declared.levels, block.levels, strict=True)
    }
    return store.with_block(block, places), levels, n_levels


def _is_reversed(declared: Levels, observed: tuple[Any, ...]) -> bool:
    if len(observed) != 2:
        return False
    first, second = map(declared.find, observed)
    return first is not None and second is not None and first > second


def _given(table: Table, names: list[Name], schema: Schema) -> Given:
    outcomes = schema.derived_from(schema.with_role(OUTCOME))
    if wrong := [name for name in names if name in outcomes]:
        raise FstepsError(
            f"given names the outcome {listing(wrong)}, which would leave nothing to find."
        )
    if wrong := [name for name in names if table.kinds[name] not in ("numeric", "nominal")]:
        raise FstepsError(
            f"given takes numeric or nominal columns, not {listing(wrong)}. "
            "Convert a date first, with step_date."
        )
    if gappy := [
        name for name, gaps in zip(names, table.missing(names).T, strict=True) if gaps.any()
    ]:
        mend = "step_impute_median" if table.kinds[gappy[0]] == "numeric" else "step_unknown"
        raise FstepsError(
            f"the given column {listing(gappy)} has missing values. "
            f"Add {mend}({gappy[0]!r}) or another imputation step first."
        )
    table.numeric(table.split(names)[0])  # Refuses infinite values.
    store, _, n_levels = _coded(table, names)
    given = Given(store.floats(), n_levels, table.weights)
    if n_levels.max() >= len(table) or given.basis.shape[1] >= len(table) - 2:
        raise FstepsError(
            f"the given columns {listing(names)} can explain anything in {len(table):,} rows. "
            "Give fewer, and no id."
        )
    return given
