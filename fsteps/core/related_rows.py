"""Reading groups and case weights, from the columns in those roles or from a caller."""

from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.blocks import as_numbers
from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Column, Name, Nominal
from fsteps.core.dtypes import typed
from fsteps.core.roles import CASE_WEIGHTS, GROUP
from fsteps.core.schema import Schema
from fsteps.core.table import Table
from fsteps.numerics.sampling import Sampling, joined_groups
from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.errors import FstepsError, counted, listing, suggestion


def read_sampling(
    blueprint: Blueprint, table: Table, schema: Schema, passed: Sampling | None
) -> Sampling:
    """What the roles say of the rows, together with what the caller `passed`."""
    passed = passed or table.sampling
    groups, weights = passed.groups, passed.weights
    if (name := _holder(GROUP, blueprint, schema, groups is not None)) is not None:
        own = _group_codes(table.columns[name], f"The group column {name!r}")
        groups = own if groups is None else joined_groups(own, groups)
    if (name := _holder(CASE_WEIGHTS, blueprint, schema, weights is not None)) is not None:
        own = _weights(table.columns[name], f"The case weights {name!r}")
        if weights is not None and not np.allclose(weights / weights.max(), own / own.max()):
            raise FstepsError(
                f"sample_weight differs from the case weights {name!r}. Give only one of them."
            )
        weights = own
    return Sampling.of(len(table), None, groups, weights, passed.origins)


def _holder(role: str, blueprint: Blueprint, schema: Schema, is_passed: bool) -> Name | None:
    names = schema.with_role(role)
    if len(names) > 1:
        raise FstepsError(
            f"Only one column can have the role {role!r}, but {listing(names)} have it. "
            "Combine them into one."
        )
    if not names and not is_passed and (absent := blueprint.named_for(role)):
        raise FstepsError(f"The training data lacks {listing(absent)}, of the role {role!r}.")
    return names[0] if names else None


def passed_sampling(frame: pd.DataFrame, groups: Any = None, weights: Any = None) -> Sampling:
    """From the arguments `groups` and `sample_weight`: each a column's name, or a value per row."""
    codes = relative = None
    if groups is not None:
        codes = _group_codes(_per_row(frame, groups, "groups"), "groups")
    if weights is not None:
        relative = _weights(_per_row(frame, weights, "sample_weight"), "sample_weight")
    return Sampling(len(frame), groups=codes, weights=relative)


def _per_row(frame: pd.DataFrame, values: Any, argument: str) -> Column:
    if np.ndim(values) == 0:
        if values not in frame:
            advice = suggestion(values, frame.columns)
            raise FstepsError(f"{argument} names no column: {values!r}.{advice}")
        values = frame[values]
    if np.shape(values) != (len(frame),):
        raise FstepsError(f"{argument} must have a value for each of the {len(frame)} rows.")
    if isinstance(values, pd.Series) and not values.index.equals(frame.index):
        values = _aligned(values, frame.index, argument)
    series = pd.Series(values if isinstance(values, pd.Series) else np.asarray(values))
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _aligned(values: pd.Series, index: pd.Index, argument: str) -> pd.Series:
    """Labels decide where both have them. Rows that are only numbered could mean either."""
    same_labels = index.is_unique and values.index.is_unique and index.isin(values.index).all()
    numbered = pd.RangeIndex(len(index))
    if same_labels and not values.index.equals(numbered):
        return values.reindex(index)
    if not same_labels and (values.index.equals(numbered) or index.equals(numbered)):
        return values
    raise FstepsError(
        f"the index of {argument} is not that of the data, so it is unclear which row each value is "
        "for. Pass .to_numpy() to match them by position, or .loc[data.index] by label."
    )


def _group_codes(column: Column, what: str) -> Ints:
    if typed(column)[1] == "other" and column.dtype == object:
        column = pd.Series(column).map(str, na_action="ignore").to_numpy()
    codes = Nominal.of(column).observed().codes
    if lacking := int((codes < 0).sum()):
        raise FstepsError(
            f"{what} is missing in {counted(lacking, 'row')}. Give each a group, its own if it "
            "belongs with no other."
        )
    return codes


def _weights(column: Column, what: str) -> Floats:
    column, kind = typed(column)
    if kind != "numeric" and column.dtype.kind != "b" and not pd.isna(column).all():
        raise FstepsError(f"{what} must be numbers. Convert them, with pd.to_numeric.")
    weights = np.array(as_numbers(column), dtype=float)
    flaws = {"missing": np.isnan(weights), "negative": weights < 0, "infinite": np.isinf(weights)}
    for flaw, rows in flaws.items():
        if rows.any():
            raise FstepsError(
                f"{what} must be finite and not negative, but {counted(rows.sum(), 'row')} "
                f"{'has' if rows.sum() == 1 else 'have'} a {flaw} weight. "
                "A weight of 0 leaves a row out of learning."
            )
    if not weights.any():
        raise FstepsError(
            f"{what} must not be all 0: with every weight zero, there is no row to learn from."
        )
    return weights
