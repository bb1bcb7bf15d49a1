"""Steps that drop or repeat rows. By default they apply to training data only."""

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from fsteps.core.arguments import ColumnChoice, Function, Positive, Seed
from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.outcome import is_like_an_id
from fsteps.core.roles import OUTCOME
from fsteps.core.schema import Schema
from fsteps.core.selectors import everything, flatten, resolve
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.numerics.sparse import dense_width
from fsteps.runtime.arrays import Ints, check_size
from fsteps.runtime.errors import FstepsError
from fsteps.steps.expressions import operations, running
from fsteps.steps.mutate import call_on_inputs, check_formula


class RowStep(Step, case_weights="needless"):
    """Override `positions`, and `target` if the step learns a number of rows."""

    changes_rows = True
    skip: bool = True

    def target(self, table: Table, columns: list[Name]) -> int | None:
        return None

    def positions(self, table: Table, fitted: "FittedRows") -> Ints:
        """The rows to keep, in order."""
        raise NotImplementedError

    def usable(self, columns: list[Name], absent: Set[Name]) -> list[Name]:
        """The columns to go by when new data lacks the outcomes `absent`; none passes the step over."""
        return columns if absent.isdisjoint(columns) else []

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        return FittedRows(
            step=self, columns=columns, target=self.target(table, columns) if columns else None
        )


class FittedRows(Fitted):
    step: RowStep
    target: int | None

    @property
    def reads(self) -> Sequence[Name]:
        return self.columns

    def lacking(self, absent: Set[Name]) -> Self:
        return replace(self, columns=self.step.usable(self.columns, absent))

    def bake(self, table: Table) -> Table:
        return (
            table.rows(self.step.positions(table, self)) if self.columns and len(table) else table
        )

    def tidy(self) -> TidyColumns:
        return {"terms": self.columns} | ({} if self.target is None else {"target": self.target})


class OmitMissing(
    RowStep, name="naomit", title="Removing rows with missing values", sees="each_column"
):
    """Drop rows that have a missing value in these columns; by default, in any.

    Examples:
        >>> recipe(data=pd.DataFrame({"x": [1, None, 3]})).step_naomit("x").prep().bake().index.tolist()
        [0, 2]
    """

    takes_columns = "optional"

    def choose(self, schema: Schema) -> list[Name]:
        return resolve(self.columns or everything(), schema)

    def terms(self) -> list[str]:
        return super().terms() or [repr(everything())]

    def usable(self, columns: list[Name], absent: Set[Name]) -> list[Name]:
        return [name for name in columns if name not in absent]

    def positions(self, table: Table, fitted: FittedRows) -> Ints:
        return np.flatnonzero(~table.incomplete(fitted.columns))


class Filter(RowStep, name="filter", title="Row filtering", sees="its_columns"):
    """Keep the rows for which an expression, as in `step_mutate`, or your function is true.

    A row for which it is missing is dropped.

    Args:
        function: An expression; or a function that takes a frame of just `inputs`, and returns True
            or False for each row.
        inputs: The columns that a function reads.

    Examples:
        >>> rec = recipe(data=pd.DataFrame({"age": [12, 30]}))
        >>> rec.step_filter("age >= 18").prep().bake().age.tolist()
        [30]
    """

    takes_columns = "none"
    leading = "function"
    function: str | Function = None
    inputs: ColumnChoice | None = None

    def check(self) -> None:
        check_formula(self.function, self.inputs)

    def choose(self, schema: Schema) -> list[Name]:
        if not isinstance(self.function, str):
            return resolve(self.inputs, schema)
        if not (columns := running.inputs_of(self.function, schema)):
            raise FstepsError(
                f"{self.function!r} names no column. Odd names need backticks, not quotes."
            )
        return columns

    def terms(self) -> list[str]:
        if isinstance(self.function, str):
            return [self.function]
        return [str(term) for term in flatten(self.inputs)]

    def line(self, names: Sequence[Name]) -> str:
        return super().line(self.terms() if isinstance(self.function, str) else names)

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        if not isinstance(self.function, str):
            return super().prep(table, columns, context)
        codings = running.codings_of(table, columns)
        return FittedFilter(step=self, columns=columns, target=None, codings=codings)

    def positions(self, table: Table, fitted: FittedRows) -> Ints:
        if isinstance(self.function, str):
            codings = dict(zip(fitted.columns, cast(FittedFilter, fitted).codings, strict=True))
            holds = running.evaluate(self.function, table, codings, self.function)
            return np.flatnonzero(operations.truth(holds) == 1)
        verdicts = pd.Series(call_on_inputs(self.function, table, fitted.columns))
        if pd.api.types.infer_dtype(verdicts) not in ("boolean", "empty"):
            raise FstepsError(
                f"the function must return True or False, not {verdicts.dtype} values."
            )
        return np.flatnonzero(verdicts.to_numpy(dtype=bool, na_value=False))


class FittedFilter(FittedRows):
    codings: list[Any]


class _Resample(RowStep):
    accepts = ("nominal", "numeric")
    takes_columns = "optional"
    ratio: Positive = 1
    random_state: Seed = 0

    def choose(self, schema: Schema) -> list[Name]:
        return resolve(self.columns, schema) if self.columns else schema.with_role(OUTCOME)

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        if context.survival and set(columns) == set(context.survival):
            columns = [context.survival[1]]
        if len(columns) > 1 or not (columns or self.columns):
            raise FstepsError("name the one column that holds the classes.")
        return super().prep(table, columns, context)

    def terms(self) -> list[str]:
        return super().terms() or ["all_outcomes()"]

    def class_sizes(self, table: Table, name: Name) -> Ints:
        classes = table.nominal(name)
        levels = classes.levels.values
        if (len(levels) > 2 and any(isinstance(level, float) for level in levels)) or (
            table.kinds[name] == "numeric" and is_like_an_id(len(levels), len(table))
        ):
            raise FstepsError(
                f"{name!r} holds measurements, not classes. Bin it first, with step_cut."
            )
        counts = classes.counts()
        if not counts.any():
            raise FstepsError(f"{name!r} is wholly missing.")
        return counts[counts > 0]

    def resampled(self, rows: Ints, target: int, random: np.random.Generator) -> Ints:
        raise NotImplementedError

    def positions(self, table: Table, fitted: FittedRows) -> Ints:
        random = np.random.default_rng(self.random_state)
        codes = table.nominal(fitted.columns[0]).codes
        if table.weights is not None:  # Like a row without a class, one of weight 0 is left alone.
            codes = np.where(table.weights > 0, codes, -1)
        # In order of appearance, so that the draws do not depend on how levels are ordered.
        classes = pd.Series(codes).groupby(codes, sort=False).indices
        kept = [
            rows if code < 0 else self.resampled(rows, fitted.target or 1, random)
            for code, rows in sorted(classes.items(), key=lambda item: item[1][0])
        ]
        return np.sort(np.concatenate(kept))


class Downsample(_Resample, name="downsample", title="Down-sampling", sees="its_columns"):
    """Drop rows of the larger classes at random. The classes are the outcome's, unless you name a column.

    For survival, they are the event's. Rows without a class, or of weight 0, are left alone.

    Args:
        ratio: How many times the size of the smallest class each may be.
        random_state: Seeds the draws.

    Examples:
        >>> data = pd.DataFrame({"y": ["a", "a", "a", "b"]})
        >>> recipe("y ~ .", data).step_downsample("y").prep().bake().y.tolist()
        ['a', 'b']
    """

    def target(self, table: Table, columns: list[Name]) -> int:
        return max(int(self.class_sizes(table, columns[0]).min() * self.ratio + 1e-9), 1)

    def resampled(self, rows: Ints, target: int, random: np.random.Generator) -> Ints:
        return random.permutation(rows)[:target]


class Upsample(_Resample, name="upsample", title="Up-sampling", sees="its_columns"):
    """Repeat rows of the smaller classes at random. The classes are the outcome's, unless you name a column.

    For survival, they are the event's. Rows without a class, or of weight 0, are left alone.

    Args:
        ratio: The share of the largest class's size that each must reach.
        random_state: Seeds the draws.

    Examples:
        >>> data = pd.DataFrame({"y": ["a", "a", "b"]})
        >>> recipe("y ~ .", data).step_upsample("y").prep().bake().index.tolist()
        [0, 1, 2, 2]
    """

    def target(self, table: Table, columns: list[Name]) -> int:
        sizes = self.class_sizes(table, columns[0])
        target = int(sizes.max() * self.ratio + 1e-9)
        check_size(target * len(sizes), dense_width(table.store), "Lower ratio.")
        return target

    def resampled(self, rows: Ints, target: int, random: np.random.Generator) -> Ints:
        return np.concatenate([rows, random.choice(rows, max(target - len(rows), 0))])
