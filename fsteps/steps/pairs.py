"""Products and ratios of pairs of columns."""

from collections.abc import Iterable
from itertools import combinations, product
from typing import Any, ClassVar

import numpy as np

from fsteps.core.arguments import ColumnChoice
from fsteps.core.columns import Column, Name
from fsteps.core.fitted import TidyColumns
from fsteps.core.promises import check_kinds
from fsteps.core.schema import Schema
from fsteps.core.selectors import resolve
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.runtime.arrays import check_size
from fsteps.steps.bases.parts import Part, PartsStep


class _PairStep(PartsStep, case_weights="needless", sees="names"):
    accepts = ("numeric",)
    partner_heading: ClassVar[str]
    keep_original_cols: bool = True

    def partners(
        self, table: Table, columns: list[Name], choice: Any, schema: Schema
    ) -> Iterable[tuple[Name, Name]]:
        others = resolve(choice, schema)
        check_kinds(self, others, schema)
        _check_pairs(table, len(columns) * len(others))
        return ((a, b) for a, b in product(columns, others) if a != b)

    def report(self, part: Part) -> TidyColumns:
        return {
            "terms": part.reads[:1],
            self.partner_heading: part.reads[1:],
            "columns": part.writes,
        }


def _check_pairs(table: Table, count: int) -> None:
    # Keeping track of a column costs as much as 500 of its rows.
    check_size(max(len(table), 500), count, "Choose fewer columns, or select among them first.")


class Interact(_PairStep, name="interact", title="Interactions"):
    """Multiply each column by each of `by`, or else by each other. Make dummies of nominal ones first.

    Args:
        keep_original_cols: Whether to keep the columns that were multiplied.
        by: The columns to multiply by.
        sep: Joins the two names.

    Examples:
        >>> data = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
        >>> recipe(data=data).step_interact("a", by="b").prep().bake().a_x_b.tolist()
        [3.0, 8.0]
    """

    partner_heading = "by"
    by: ColumnChoice | None = None
    sep: str = "_x_"

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        if self.by is None:
            _check_pairs(table, len(columns) * (len(columns) - 1) // 2)
            pairs: Iterable[tuple[Name, Name]] = combinations(columns, 2)
        else:
            pairs = self.partners(table, columns, self.by, context.schema)
        parts: dict[frozenset[Name], Part] = {}
        for a, b in pairs:
            parts.setdefault(frozenset([a, b]), Part([a, b], [f"{a}{self.sep}{b}"]))
        return parts.values()

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        a, b = map(table.read, part.reads)
        return [a * b]


class Ratio(_PairStep, name="ratio", title="Ratios"):
    """Divide each column by each of `denom`, giving `a_o_b`.

    Args:
        keep_original_cols: Whether to keep the numerators and denominators.
        denom: The columns to divide by.

    Examples:
        >>> data = pd.DataFrame({"a": [1, 2], "b": [2, 8]})
        >>> recipe(data=data).step_ratio("a", denom="b").prep().bake().a_o_b.tolist()
        [0.5, 0.25]
    """

    partner_heading = "denom"
    denom: ColumnChoice

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        pairs = self.partners(table, columns, self.denom, context.schema)
        return [Part([a, b], [f"{a}_o_{b}"]) for a, b in pairs]

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        a, b = map(table.read, part.reads)
        if (b == 0).any():
            table.report_undefined(
                part.writes, f"{part.reads[1]!r} is 0 there. Shift it first, with step_mutate."
            )
        return [a / np.where(b == 0, np.nan, b)]
