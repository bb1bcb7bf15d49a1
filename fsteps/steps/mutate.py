"""Columns computed by a user's own functions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.arguments import ColumnChoice, Function
from fsteps.core.blocks import as_numbers
from fsteps.core.columns import Column, Name, Nominal
from fsteps.core.dtypes import conformed, typed
from fsteps.core.fitted import TidyColumns
from fsteps.core.pandas_io import to_frame
from fsteps.core.schema import Schema
from fsteps.core.selectors import resolve
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.runtime.errors import FstepsError, blame
from fsteps.steps.bases.parts import Part, PartsStep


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
    if numbers.name == label and numbers.is_unique and numbers.isin(range(len(table))).all():
        values = values.iloc[np.argsort(numbers)]
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array


class Mutate(PartsStep, name="mutate", title="Variable mutation", case_weights="needless"):
    """Compute columns with your own functions, each given a frame of just `inputs`, indexed from 0.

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

    def line(self, names: Sequence[Name]) -> str:
        return super().line(self.terms())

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
        return [np.array(as_numbers(column), dtype=float) if kind == "numeric" else column]

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.writes, "inputs": [tuple(part.reads)]}
