"""Turning nominal columns into numbers, and back."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fsteps.core.columns import Column, Name, Nominal
from fsteps.core.fitted import TidyColumns
from fsteps.core.outcome import is_like_an_id
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block, Dense, Store
from fsteps.numerics.sparse import Sparse
from fsteps.runtime.arrays import CACHED_CELLS, Array, Floats, Ints, check_size
from fsteps.runtime.errors import FstepsError, blame, warn
from fsteps.steps.bases.parts import (
    ColumnStep,
    ExpandingStep,
    FittedParts,
    Learned,
    Part,
    PartsStep,
)

_MANY_LEVELS = 1000
# Up to here, a byte for each indicator is quicker than a sparse block, and not much larger.
_FEW_LEVELS = 32


class Dummy(ExpandingStep, name="dummy", title="Dummy variables"):
    """Replace each nominal column by a 0/1 column per level, leaving out the first level.

    A missing value gives missing indicators. So does a level that training did not see, with a
    warning; `step_unknown` and `step_novel` give those a level first.

    Args:
        one_hot: Whether the first level gets a column too.
        keep_original_cols: Whether to keep the nominal columns.

    Examples:
        >>> data = pd.DataFrame({"x": ["a", "b", "c"]})
        >>> recipe(data=data).step_dummy("x").prep().bake().to_dict("list")
        {'x_b': [0.0, 1.0, 0.0], 'x_c': [0.0, 0.0, 1.0]}
    """

    accepts = ("nominal",)
    makes = "numeric"
    one_hot: bool = False

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        for part in super().plan(table, columns, context):
            name, levels = part.reads[0], part.learned["levels"].values
            is_text = is_like_an_id(len(levels), len(table)) and (
                np.median([len(str(level).split()) for level in levels[:_MANY_LEVELS]]) > 3
            )
            advice = (
                "For free text, use step_tfidf."
                if is_text
                else "Use step_lencode or step_dummy_hash, or pool rare levels with step_other."
            )
            if is_text or len(levels) >= _MANY_LEVELS:
                warn(
                    f"Step {self.id!r} makes a column for each of the {len(levels):,} different "
                    f"values of {name!r}, and most will have too few rows to learn from. {advice}"
                )
            yield part

    def suffixes(self, learned: Learned) -> Iterable[object]:
        return tuple(learned["levels"].values[not self.one_hot :])

    def compute_all(self, table: Table, fitted: FittedParts) -> Block | Store:
        coder, first = fitted.coder, int(not self.one_hot)
        coded = table.nominals(coder)
        codes, widths = coded.values, np.maximum(coder.n_levels - first, 0)
        if any(coded.unseen):
            known = [coded.column(j).trained_codes(name) for j, name in enumerate(coder.names)]
            codes = np.array(known, codes.dtype)
        if len(table) * len(fitted.writes) <= CACHED_CELLS:
            return _dense_indicators(codes, widths, first)
        pieces = []
        for name, own, width, end in zip(coder.names, codes, widths, widths.cumsum(), strict=True):
            with blame(f"column {name!r}"):
                block = (
                    _dense_indicators(own[None], width[None], first)
                    if width <= _FEW_LEVELS
                    else _sparse_indicators(own, width, first)
                )
            pieces.append((block, slice(end - width, end)))
        return Store.placed(pieces, len(table))

    def report(self, part: Part) -> TidyColumns:
        return {**super().report(part), "columns": self.suffixes(part.learned)}


def _dense_indicators(codes: Ints, widths: Ints, first: int) -> Dense:
    """From a row of codes for each column, `widths` indicators of its levels from `first` on."""
    levels = np.arange(first, first + widths.sum()) - np.repeat(widths.cumsum() - widths, widths)
    own = codes if len(codes) == 1 else np.repeat(codes, widths, axis=0)
    indicators = own == levels.astype(codes.dtype)[:, None]
    return Dense(np.where(own < 0, np.nan, indicators) if codes.min(initial=0) < 0 else indicators)


def _sparse_indicators(codes: Ints, width: int, first: int) -> Sparse:
    order = np.argsort(codes, kind="stable").astype(np.int32)
    gaps, *by_level = np.split(
        order, np.bincount(codes.astype(int) + 1, minlength=width + first).cumsum()
    )
    rows = by_level[first : first + width]
    if not gaps.size:
        return Sparse(rows, [np.ones(len(own), bool) for own in rows], len(codes))
    check_size(len(gaps), width, "Each missing value fills a row, so add step_unknown first.")
    rows = [np.sort(np.append(own, gaps), kind="stable") for own in rows]
    return Sparse(rows, [np.where(codes[own] < 0, np.nan, 1) for own in rows], len(codes))


class Integer(ColumnStep, name="integer", title="Integer encoding"):
    """Replace each level, or each distinct number, by its position: 1, 2, 3 and so on.

    Args:
        zero_based: Count from 0. An unseen value then gets the next number, rather than 0.

    Examples:
        >>> data = pd.DataFrame({"x": ["low", "high", "low"]})
        >>> recipe(data=data).step_integer("x").prep().bake().x.tolist()
        [2.0, 1.0, 2.0]
    """

    accepts = ("nominal", "numeric")
    numbers_as_levels = True
    zero_based: bool = False

    def transform(self, column: Nominal, learned: Learned) -> Floats:
        codes = np.minimum(column.codes, len(column.levels))
        numbers = codes if self.zero_based else (codes + 1) % (len(column.levels) + 1)
        return np.where(codes < 0, np.nan, numbers)

    def undo(self, values: Array, learned: Learned) -> Array:
        first = 0 if self.zero_based else 1
        levels = dict(enumerate(learned["levels"].values, first))
        return np.array([levels.get(value) for value in values.tolist()], dtype=object)

    def report(self, part: Part) -> TidyColumns:
        values = part.learned["levels"].values
        numbers = np.arange(len(values)) + (not self.zero_based)
        return {"terms": part.reads * len(values), "value": values, "integer": numbers}


class AsNominal(ColumnStep, name="as_nominal", title="Conversion to nominal"):
    """Treat columns as nominal, with the training values as levels.

    Examples:
        >>> data = pd.DataFrame({"gear": [4, 3, 4]})
        >>> recipe(data=data).step_as_nominal("gear").step_dummy("gear").prep().bake().to_dict("list")
        {'gear_4': [1.0, 0.0, 1.0]}
    """

    accepts = ("numeric", "nominal")
    numbers_as_levels = True

    def transform(self, column: Nominal, learned: Learned) -> Nominal:
        return column

    def undo(self, values: Array, learned: Learned) -> Array:
        return values

    def report(self, part: Part) -> TidyColumns:
        values = part.learned["levels"].values
        return {"terms": part.reads * len(values), "value": values}


class AsNumeric(
    PartsStep,
    name="as_numeric",
    title="Conversion to numeric",
    case_weights="needless",
    sees="each_column",
):
    """Read text, categories or booleans as the numbers that they spell.

    Examples:
        >>> data = pd.DataFrame({"x": ["1.5", None, "3"]})
        >>> recipe(data=data).step_as_numeric("x").prep().bake().x.tolist()
        [1.5, nan, 3.0]
    """

    accepts = ("nominal", "numeric")
    replaces = True

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        return [Part([name], [name]) for name in columns]

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        column = table.read(part.reads[0])
        if not isinstance(column, Nominal):
            return [column]
        values = np.array([*column.levels.values, *column.unseen, None], dtype=object)
        numbers = pd.to_numeric(values, errors="coerce").astype(float)[column.codes]
        if (unreadable := ~np.isfinite(numbers) & (column.codes >= 0)).any():
            raise FstepsError(
                f"column {part.reads[0]!r} holds {values[column.codes[unreadable][0]]!r}, which is "
                "not a finite number. Mend that value, or use step_integer or step_dummy."
            )
        return [numbers]

    def undo(self, values: Array, learned: Learned) -> Array:
        return values

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.reads}
