"""An expression on a table: which columns it reads, and its value."""

from collections.abc import Container, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsteps.core.columns import Column, Name, Nominal, is_missing
from fsteps.core.schema import Schema
from fsteps.core.table import Table
from fsteps.runtime.arrays import Bools
from fsteps.runtime.errors import FstepsError
from fsteps.steps.dates import wall_clock
from fsteps.steps.expressions import operations as ops
from fsteps.steps.expressions.parsing import Instruction, parse

_UNDEFINED = (
    "a logarithm, root, division or conversion has no finite result there. Guard it, as in "
    "where(x > 0, log(x), None)."
)
_LONG = "long"
"""The coding of whole numbers that floats would merge. They are read as levels, to compare exactly."""
_FOREIGN_WORDS = {"TRUE": "True", "FALSE": "False", "true": "True", "false": "False", "NA": "None"}


class _Result(NamedTuple):
    value: ops.Value
    undefined: Bools
    """Where it is missing because an operation had no result, rather than because an input was."""
    narrow: str | None = None
    """Its type, if it is a column of fewer digits than float64."""


def _label(name: str, known: Container[Name]) -> Name:
    """`7` in backticks may stand for a label that is a number."""
    return int(name) if name not in known and name.isdecimal() and int(name) in known else name


def inputs_of(text: str, schema: Schema, earlier: Container[Name] = ()) -> list[Name]:
    """The columns that it reads, from the table or from those made `earlier` in the same step."""
    expression, names = parse(text), []
    for step in expression.instructions:
        if step.operation is None:
            name: Name = expression.name(step)
            if name not in earlier:
                name = _label(str(name), schema.kinds)
                try:
                    schema.require(name)
                except FstepsError as error:
                    word = _FOREIGN_WORDS.get(str(name))
                    message = f"write {word}, not {name}." if word else str(error)
                    raise expression.error(step.start, step.end, message) from None
            names.append(name)
    return list(dict.fromkeys(names))


def codings_of(table: Table, names: list[Name]) -> list[Any]:
    """The levels or time zone of each training column, so that new rows are read in the same way."""
    return [_coding(table, name) for name in names]


def _coding(table: Table, name: Name) -> Any:
    match table.kinds[name]:
        case "nominal":
            return table.nominal(name).levels
        case "datetime":
            return pd.DatetimeIndex(table.columns[name]).tz
        case "numeric":
            is_whole = table.columns[name].dtype.kind != "f"
            return (
                _LONG if is_whole and (np.abs(table.read(name)) >= ops.EXACT_UP_TO).any() else None
            )
    raise FstepsError(f"column {name!r} is not numbers, text or dates. Convert it first.")


def _read(table: Table, name: Name, coding: Any) -> ops.Value:
    if table.kinds[name] == "nominal":
        column = table.nominal(name, coding)
        # Training may have had only one of true and false.
        is_logical = len(coding) and all(isinstance(level, bool) for level in coding.values)
        return Nominal.of(column, ops.TRUTH) if is_logical else column
    if table.kinds[name] == "datetime":
        when = pd.DatetimeIndex(table.columns[name])
        if coding is None:
            return wall_clock(name, when, None)
        return when.tz_convert(coding) if when.tz else when.tz_localize(coding)
    return table.nominal(name) if coding == _LONG else table.read(name)


def _as_compared(operand: _Result, written: set[float]) -> _Result:
    """A float32 holds only the nearest that it can to 0.2, which must still equal a written 0.2."""
    if operand.narrow is None:
        return operand
    values, limits = np.array(operand.value), np.finfo(operand.narrow)
    for number in written:
        if float(limits.tiny) <= number <= float(limits.max):
            is_it = np.abs(values) == limits.dtype.type(number)
            values[is_it] = np.copysign(number, values[is_it])
    return operand._replace(value=values)


def _narrow_type(column: Column) -> str | None:
    dtype = getattr(column, "dtype", np.dtype(float))
    width = getattr(dtype, "itemsize", 8)
    return f"f{width}" if dtype.kind == "f" and width < 8 else None


def _applied(step: Instruction, operands: list[_Result]) -> _Result:
    assert step.operation is not None
    values, masks = [o.value for o in operands], [o.undefined for o in operands]
    value, nowhere = step.operation(*values), np.zeros(1, dtype=bool)
    if step.operation is ops.where:  # The branch that is not taken need have no result.
        holds = ops.truth(values[0])
        return _Result(value, np.select([holds == 1, holds == 0], masks[1:], masks[0]))
    undefined = reduce(np.logical_or, masks, nowhere)
    if operands and isinstance(value, np.ndarray) and not (finite := np.isfinite(value)).all():
        value = np.where(finite, value, np.nan)
        undefined = undefined | ~reduce(np.logical_or, map(is_missing, values))
    return _Result(value, undefined & is_missing(value) if undefined.any() else nowhere)


def evaluate(text: str, table: Table, codings: Mapping[Name, Any], target: Name) -> Column:
    """The value in each row. `codings` has an entry for each input, and `target` is for messages."""
    expression, stack = parse(text), list[_Result]()
    columns = {name: _read(table, name, coding) for name, coding in codings.items()}
    for step in expression.instructions:
        if step.operation is None:
            name = _label(expression.name(step), columns)
            narrow = (
                _narrow_type(table.columns[name]) if isinstance(columns[name], np.ndarray) else None
            )
            stack.append(_Result(columns[name], np.zeros(1, dtype=bool), narrow))
            continue
        first = len(stack) - step.arity
        if step.compares:
            stack[first:] = [_as_compared(each, expression.numbers) for each in stack[first:]]
        try:
            with np.errstate(all="ignore"):
                stack[first:] = [_applied(step, stack[first:])]
        # pandas raises these for dates out of range, or with and without a time zone.
        except (ValueError, TypeError, OverflowError) as error:
            raise expression.error(step.start, step.end, str(error)) from None
    ((value, undefined, _),) = stack
    if len(table) and undefined.any():
        table.report_undefined([target], _UNDEFINED)
    value = ops.stretched(value, len(table))
    return value.array if isinstance(value, pd.DatetimeIndex) else value
