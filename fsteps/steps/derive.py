"""New columns computed from several others, and renaming."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import field, replace
from itertools import combinations, product
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from fsteps.core.arguments import ColumnChoice, Function, Label
from fsteps.core.columns import Column, Name, Nominal
from fsteps.core.dtypes import conformed, typed
from fsteps.core.frames import to_frame
from fsteps.core.schema import Schema
from fsteps.core.selectors import flatten, resolve
from fsteps.core.step import Context, Fitted, Step, TidyColumns
from fsteps.core.table import Table, stacked
from fsteps.core.training import check_kinds
from fsteps.runtime.arrays import check_size
from fsteps.runtime.errors import FstepsError, blame
from fsteps.steps.bases.parts import Part, PartsStep


class _PairStep(PartsStep):
    accepts = ("numeric",)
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

    partner_heading: ClassVar[str]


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
        a, b = table.numeric(part.reads).T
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
        a, b = table.numeric(part.reads).T
        if (b == 0).any():
            table.report_undefined(
                part.writes, f"{part.reads[1]!r} is 0 there. Shift it first, with step_mutate."
            )
        return [a / np.where(b == 0, np.nan, b)]


def call_on_inputs(function: Any, table: Table, inputs: list[Name]) -> Column:
    """Give a user's function a frame of just `inputs`, and take back a value for each row."""
    # Unseen levels are values like any other here, and rows are matched by position.
    columns = {name: table.columns[name] for name in inputs}
    widened = {n: c.with_unseen_as_levels() for n, c in columns.items() if isinstance(c, Nominal)}
    frame = to_frame(table.with_columns(widened), inputs)
    try:
        result = function(frame)
    except (AttributeError, KeyError) as error:
        raise FstepsError(
            f"the function failed with {type(error).__name__}: {error}. It sees only the columns "
            f"in inputs, which are {inputs}."
        ) from error
    if np.ndim(result) == 0:
        result = [result] * len(table)
    if np.shape(result) != (len(table),):
        raise FstepsError(
            f"the function must return a value for each of {len(table)} rows, "
            f"but its result has the shape {np.shape(result)}."
        )
    values = pd.Series(result, copy=True)
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array


class Mutate(PartsStep, name="mutate", title="Variable mutation"):
    """Compute columns with your own functions, each given a frame of just `inputs`.

    A column may be replaced only if it is among `inputs`. A recipe with this step cannot be saved.

    Args:
        functions: A keyword for each column, with a function that returns a value per row.
        inputs: The columns that the functions read.

    Examples:
        >>> data = pd.DataFrame({"kg": [80, 45], "m": [2.0, 1.5]})
        >>> rec = recipe(data=data).step_mutate(bmi=lambda d: d.kg / d.m**2, inputs=["kg", "m"])
        >>> rec.prep().bake().bmi.tolist()
        [20.0, 20.0]
    """

    takes_columns = "none"
    collects = "functions"
    replaces = True
    functions: Mapping[str, Function]
    inputs: ColumnChoice

    def check(self) -> None:
        if not self.functions:
            raise FstepsError("name a column and its function, as in bmi=lambda d: d.kg / d.m**2.")

    def terms(self) -> list[str]:
        return list(self.functions)

    def line(self, names: Sequence[Name], most: int = 4) -> str:
        return super().line(self.terms(), most)

    def choose(self, schema: Schema) -> list[Name]:
        return resolve(self.inputs, schema)

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        for name, function in self.functions.items():
            with blame(f"column {name!r}"):
                column, kind = typed(call_on_inputs(function, table, columns))
                if kind == "other":
                    raise FstepsError(
                        f"the function gave {column.dtype} values. Return numbers, text or dates."
                    )
            levels = Nominal.of(column).levels if kind == "nominal" else None
            yield Part(columns, [name], {"kind": kind, "levels": levels, "dtype": column.dtype})

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        name, kind = str(part.writes[0]), part.learned["kind"]
        column = call_on_inputs(self.functions[name], table, part.reads)
        if kind == "nominal":
            return [Nominal.of(column, part.learned["levels"])]
        column = conformed(name, column, kind, part.learned["dtype"])
        return stacked([column], len(table)) if kind == "numeric" else [column]

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.writes, "inputs": [tuple(part.reads)]}


class Rename(Step, name="rename", title="Variable renaming"):
    """Rename columns. They keep their place and their role.

    Args:
        mapping: From old names to new, as in pandas.
        names: Or keywords, `new="old"`, as in R.

    Examples:
        >>> data = pd.DataFrame({"a": [1], "b": [2]})
        >>> recipe(data=data).step_rename({"a": "x"}, y="b").prep().bake().columns.tolist()
        ['x', 'y']
    """

    takes_columns = "none"
    leading = "mapping"
    collects = "names"
    mapping: Mapping[Label, Label] | None = None
    names: Mapping[str, Label] = field(default_factory=dict)

    def _new_names(self) -> dict[Any, Any]:
        return {**(self.mapping or {}), **{old: new for new, old in self.names.items()}}

    def check(self) -> None:
        if not self._new_names():
            raise FstepsError('say what to rename, as in step_rename({"old": "new"}).')

    def terms(self) -> list[str]:
        return [str(name) for name in flatten(self._new_names())]

    def choose(self, schema: Schema) -> list[Name]:
        with blame("the mapping goes from old names to new"):
            return resolve(self._new_names(), schema)

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        return FittedRename(step=self, columns=columns, new_names=self._new_names())


class FittedRename(Fitted):
    new_names: dict[Name, Name]

    @property
    def renames(self) -> Mapping[Name, Name]:
        return self.new_names

    @property
    def reads(self) -> Sequence[Name]:
        return list(self.new_names)

    @property
    def writes(self) -> Sequence[Name]:
        return list(self.new_names.values())

    removes, creates = reads, writes

    def descendants(self, sources: Set[Name]) -> Iterable[Name]:
        return (new for old, new in self.new_names.items() if old in sources)

    def narrowed(self, wanted: Set[Name]) -> Self:
        return replace(
            self, new_names={old: new for old, new in self.new_names.items() if new in wanted}
        )

    def bake(self, table: Table) -> Table:
        # At bake, a column that an earlier step would have removed may still hold a new name.
        table = table.without(set(self.writes).difference(self.reads))
        names = [self.new_names.get(name, name) for name in table.columns]
        columns = dict(zip(names, table.columns.values(), strict=True))
        kinds = {new: table.kinds[old] for old, new in zip(table.columns, names, strict=True)}
        return replace(table, columns=columns, kinds=kinds)

    def tidy(self) -> TidyColumns:
        return {"terms": self.reads, "value": self.writes}
