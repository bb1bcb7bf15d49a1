"""Columns computed by expressions, or by a user's own functions."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fsteps.core.arguments import ColumnChoice, Function
from fsteps.core.blocks import as_numbers
from fsteps.core.columns import Column, Name, Nominal
from fsteps.core.dtypes import conformed, typed
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.pandas_io import to_frame
from fsteps.core.schema import Schema
from fsteps.core.selectors import resolve
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.runtime.errors import FstepsError, blame
from fsteps.steps.bases.parts import FittedParts, Part, PartsStep
from fsteps.steps.expressions import operations, running
from fsteps.steps.expressions.parsing import parse


def call_on_inputs(function: Any, table: Table, inputs: list[Name]) -> Column:
    """Give a user's function a frame of just `inputs`, and take back a value for each row."""
    # Unseen levels are values like any other here. Rows are numbered, as labels may repeat.
    columns = {name: table.columns[name] for name in inputs}
    widened = {n: c.with_unseen_as_levels() for n, c in columns.items() if isinstance(c, Nominal)}
    frame = to_frame(table.with_columns(widened), inputs).reset_index(drop=True)
    # The name tells these numbers from the labels of something that the function looked up.
    frame.index.name = label = "level_0" if "index" in inputs else "index"
    try:
        with np.errstate(over="warn"):  # As the function would behave outside a recipe.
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
    numbers = values.index.get_level_values(-1)
    # groupby and the like reorder the rows.
    is_moved = numbers.name == label and not numbers.is_monotonic_increasing
    if is_moved and numbers.is_unique and numbers.isin(range(len(table))).all():
        values = values.iloc[np.argsort(numbers)]
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array


def check_formula(formula: Any, inputs: object) -> None:
    """Refuse an expression outside the language, or a function without its inputs."""
    if isinstance(formula, str):
        parse(formula)
    elif inputs is None:
        raise FstepsError(
            'a function needs inputs=, the columns that it reads. Text, such as "a > 2 * b", does not.'
        )


class Mutate(PartsStep, name="mutate", title="Variable mutation", case_weights="needless"):
    """Compute columns from expressions, such as `"kg / m**2"`, or with your own functions.

    An expression works row by row, and sees the columns that earlier ones made. It may use
    arithmetic, comparisons, `and`, `or`, `not`, `in`, and functions such as `log`, `where` and
    `is_missing`; backticks go around odd names. True and false are nominal, and `number` gives 1 and 0.

    A function is given a frame of just `inputs`, indexed from 0, and may replace only one of those.
    A recipe with a function here cannot be saved.

    Args:
        functions: A keyword for each column, with an expression, or a function that returns a value per row.
        inputs: The columns that the functions read.

    Examples:
        >>> data = pd.DataFrame({"kg": [80, 63], "m": [2.0, 1.5]})
        >>> recipe(data=data).step_mutate(bmi="kg / m**2", high="bmi > 25").prep().bake()
           kg    m   bmi   high
        0  80  2.0  20.0  False
        1  63  1.5  28.0   True
    """

    takes_columns = "none"
    collects = "functions"
    replaces = True
    functions: Mapping[str, str | Function]
    inputs: ColumnChoice | None = None

    def check(self) -> None:
        if not self.functions:
            raise FstepsError('name a column and its expression, as in bmi="kg / m**2".')
        for name, formula in self.functions.items():
            with blame(f"column {name!r}"):
                check_formula(formula, self.inputs)

    def terms(self) -> list[str]:
        return list(self.functions)

    def line(self, names: Sequence[Name]) -> str:
        return super().line(self.terms())

    def choose(self, schema: Schema) -> list[Name]:
        return resolve(self.inputs or (), schema)

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        parts: dict[Name, Part] = {}
        grown = table
        for name, formula in self.functions.items():
            with blame(f"column {name!r}"):
                if isinstance(formula, str):
                    reads = running.inputs_of(formula, context.schema, parts)
                    codings = running.codings_of(grown, reads)
                    learned = {"codings": codings, "replaces": name in table.kinds}
                    result = running.evaluate(
                        formula, grown, dict(zip(reads, codings, strict=True)), name
                    )
                else:
                    reads, learned = columns, {"replaces": name in columns}
                    result = call_on_inputs(formula, table, columns)
                parts[name] = Part(reads, [name], learned | _type_of(result))
                grown = grown.with_columns({name: _as_trained(result, parts[name])})
        return FittedMutate(step=self, columns=columns, parts=list(parts.values()), dropped=[])

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        name = str(part.writes[0])
        if isinstance(formula := self.functions[name], str):
            codings = dict(zip(part.reads, part.learned["codings"], strict=True))
            result = running.evaluate(formula, table, codings, name)
        else:
            result = call_on_inputs(formula, table, part.reads)
        return [_as_trained(result, part)]

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.writes, "inputs": [tuple(part.reads)]}


def _type_of(result: Column) -> dict[str, Any]:
    if isinstance(result, Nominal):
        return {"kind": "nominal", "levels": result.levels, "dtype": None}
    column, kind = typed(result)
    if kind == "other":
        raise FstepsError(
            f"the function gave {column.dtype} values. Return numbers, text or dates."
        )
    levels = Nominal.of(column).levels if kind == "nominal" else None
    if column.dtype.kind == "b":  # Training may have had only one of the two.
        levels = operations.TRUTH
    return {"kind": kind, "levels": levels, "dtype": column.dtype}


def _as_trained(result: Column, part: Part) -> Column:
    kind = part.learned["kind"]
    if kind == "nominal":
        return Nominal.of(result, part.learned["levels"])
    if isinstance(result, Nominal):
        return operations.numbers(result)
    column = conformed(part.writes[0], result, kind, part.learned["dtype"])
    return np.array(as_numbers(column), dtype=float) if kind == "numeric" else column


def _is_expression(part: Part) -> bool:
    return "codings" in part.learned


class FittedMutate(FittedParts):
    """Its parts run in turn. An expression sees what earlier ones wrote, and a function does not."""

    @cached_property
    def reads(self) -> Sequence[Name]:
        reads, written = [], set[Name]()
        for part in self.parts:
            reads += [n for n in part.reads if n not in written or not _is_expression(part)]
            written.update(part.writes)
        return list(dict.fromkeys(reads))

    @property
    def creates(self) -> Sequence[Name]:
        return [part.writes[0] for part in self.parts if not part.learned["replaces"]]

    def descendants(self, sources: Set[Name]) -> Iterable[Name]:
        found = set(sources)
        for part in self.parts:
            descends = not (found if _is_expression(part) else sources).isdisjoint(part.reads)
            found = found.union(part.writes) if descends else found.difference(part.writes)
        return found.intersection(self.writes)

    def narrowed(self, wanted: Set[Name]) -> Self:
        needed, parts = set(wanted), []
        for part in reversed(self.parts):
            if not needed.isdisjoint(part.writes):
                needed.update(part.reads if _is_expression(part) else ())
                parts.append(part)
        return replace(self, parts=parts[::-1])

    def bake(self, table: Table) -> Table:
        grown = table
        for part in self.parts:
            with blame(f"column {part.writes[0]!r}"):
                (column,) = self.step.compute(grown if _is_expression(part) else table, part)
            grown = grown.with_columns({part.writes[0]: column})
        return grown
