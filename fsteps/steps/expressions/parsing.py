"""From text to a list of instructions, each of which is one of the language's own operations."""

import ast
import inspect
import operator
import re
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from fsteps.runtime.errors import FstepsError, suggestion
from fsteps.steps.expressions import operations as ops

MAX_LENGTH, MAX_DEPTH = 5000, 50

_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TO_MASK = re.compile(rf"{_TEXT}|`[^`]+`|[^!-~]", re.DOTALL)
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: partial(ops.shifted, 1),
    ast.Sub: partial(ops.shifted, -1),
    ast.Mult: partial(ops.numeric, np.multiply),
    ast.Div: partial(ops.numeric, np.divide),
    ast.FloorDiv: partial(ops.numeric, np.floor_divide),
    ast.Mod: partial(ops.numeric, np.mod),
    ast.Pow: partial(ops.numeric, np.power),
}
_UNARY: dict[type, Callable[..., Any]] = {
    ast.USub: partial(ops.numeric, np.negative),
    ast.UAdd: ops.numbers,
    ast.Not: ops.negated,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: ops.equal,
    ast.NotEq: lambda a, b: ops.negated(ops.equal(a, b)),
    ast.Lt: partial(ops.ordering, operator.lt),
    ast.LtE: partial(ops.ordering, operator.le),
    ast.Gt: partial(ops.ordering, operator.gt),
    ast.GtE: partial(ops.ordering, operator.ge),
}
# What other languages write, and what this one does.
_SIGNS = {
    "%in%": "in",
    "is.na": "is_missing",
    "as.numeric": "number",
    "%%": "%",
    "^": "**",
    "&": "and",
    "|": "or",
    "~": "not",
    "!": "not",
    "=": "==",
}
_FOREIGN_SIGN = re.compile(r"\b(?:is\.na|as\.numeric)\b|%in%|%%|[&|^~#]|!(?!=)|(?<![=!<>])=(?!=)")
_FOREIGN_FUNCTIONS = {
    **dict.fromkeys(["ifelse", "if_else", "case_when"], "where"),
    **dict.fromkeys(["isna", "isnull"], "is_missing"),
    **dict.fromkeys(["float", "int"], "number"),
    "pmin": "min",
    "pmax": "max",
    "ceiling": "ceil",
    "nchar": "length",
    "len": "length",
}
_ADVICE: dict[type, str] = {
    ast.Attribute: "A name with a dot in it needs backticks around it.",
    ast.IfExp: "Write where(condition, if_true, if_false).",
    ast.Compare: "Write is_missing(x) to test for None, and give `in` a comparison of its own.",
}
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep. Split it into several columns."


class Instruction(NamedTuple):
    """Takes the last `arity` values, and leaves one. Without an `operation`, it reads a column."""

    operation: Callable[..., Any] | None
    arity: int
    start: int
    end: int
    compares: bool


class Expression(NamedTuple):
    text: str
    instructions: list[Instruction]
    numbers: set[float]
    """Those that are written in it, without their signs."""

    def name(self, instruction: Instruction) -> str:
        return self.text[instruction.start : instruction.end].strip("`")

    def error(self, start: int, end: int, message: str) -> FstepsError:
        """The message, over the text near the place, with carets under that."""
        first = max(start - 40, 0)
        shown = re.sub(r"\s", " ", self.text[first : first + 100])
        carets = " " * (start - first) + "^" * max(min(end - start, 60), 1)
        return FstepsError(f"{message}\n    {shown}\n    {carets}")


@lru_cache(maxsize=1024)
def parse(text: str) -> Expression:
    if len(text) > MAX_LENGTH:
        raise FstepsError(
            f"the expression has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
            "Split it into several columns."
        )
    expression = Expression(text.strip(), [], set())
    masked = _TO_MASK.sub(_mask, expression.text)
    if found := _FOREIGN_SIGN.search(masked):
        advice = f" Write {_SIGNS[found[0]]!r}." if found[0] in _SIGNS else ""
        advice += " Arguments have no names." if found[0] == "=" else ""
        raise expression.error(*found.span(), f"an expression cannot have {found[0]!r}.{advice}")
    for place, depth in enumerate(accumulate((c in "([{") - (c in ")]}") for c in masked)):
        if depth > MAX_DEPTH:
            raise expression.error(place, place, _TOO_DEEP)
    try:
        tree = ast.parse(masked, mode="eval").body
    except SyntaxError as error:
        place = (error.offset or len(masked) + 1) - 1
        message = f"the expression cannot be read: {error.msg}. Odd names need backticks."
        raise expression.error(place, place, message) from None
    except (RecursionError, MemoryError):  # How Python's parser reports nesting without brackets.
        raise expression.error(0, len(masked), _TOO_DEEP) from None
    _Compiler(expression).add(tree, 0)
    return expression


def _mask(found: re.Match[str]) -> str:
    """A stand-in of the same length, so that Python sees one line of ASCII, and places stay true."""
    piece = found[0]
    if piece[0] in "'\"":
        return f"'{'_' * (len(piece) - 2)}'"
    if len(piece) > 1 or f"_{piece}".isidentifier():
        return "_" * len(piece)
    return " " if piece.isspace() else "?"


class _Compiler:
    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    def source(self, node: ast.expr) -> str:
        return self.expression.text[node.col_offset : node.end_col_offset]

    def error(self, node: ast.expr, message: str) -> FstepsError:
        return self.expression.error(node.col_offset, node.end_col_offset or 0, message)

    def emit(self, node: ast.expr, operation: Callable[..., Any] | None, arity: int) -> None:
        step = Instruction(
            operation,
            arity,
            node.col_offset,
            node.end_col_offset or 0,
            isinstance(node, ast.Compare),
        )
        self.expression.instructions.append(step)

    def add(self, node: ast.expr, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(node, _TOO_DEEP)
        chain = []  # A long sum leans left, but is not nested.
        while isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
            chain.append(node)
            node = node.left
        operation, operands = self.meaning(node)
        for operand in operands:
            self.add(operand, depth + 1)
        self.emit(node, operation, len(operands))
        for link in reversed(chain):
            self.add(link.right, depth + 1)
            self.emit(link, _ARITHMETIC[type(link.op)], 2)

    def meaning(self, node: ast.expr) -> tuple[Callable[..., Any] | None, list[ast.expr]]:
        match node:
            case ast.Name():
                return None, []
            case ast.Constant():
                return partial(ops.constant, self.literal(node)), []
            case ast.UnaryOp() if type(node.op) in _UNARY:
                return _UNARY[type(node.op)], [node.operand]
            case ast.BoolOp():
                return partial(ops.connected, isinstance(node.op, ast.Or)), node.values
            case ast.Compare(ops=[ast.In() | ast.NotIn() as sign], comparators=[options]):
                return self.membership(options, isinstance(sign, ast.In)), [node.left]
            case ast.Compare() if all(type(sign) in _COMPARISONS for sign in node.ops):
                sides = [node.left, *node.comparators]
                if not any(self.source(side) == "None" for side in sides):
                    return partial(_chained, [_COMPARISONS[type(s)] for s in node.ops]), sides
            case ast.Call(keywords=[]):
                return self.function(node), node.args
        advice = _ADVICE.get(type(node), "For more than it offers, give a function instead.")
        raise self.error(node, f"this is not part of the expression language. {advice}")

    def literal(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=str()) if re.fullmatch(_TEXT, self.source(node), re.DOTALL):
                return re.sub(r"""\\(['"\\])""", r"\1", self.source(node)[1:-1])
            case ast.Constant(value=None | bool() as value):
                return value
            case ast.Constant(value=int() | float() as number):
                if abs(number) > np.finfo(float).max.item():
                    raise self.error(node, "this number is too large.")
                self.expression.numbers.add(number)
                return number
            case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float()) as operand):
                return -self.literal(operand)
        raise self.error(node, "this must be a number, text in quotes, True, False or None.")

    def membership(self, options: ast.expr, wanted: bool) -> Callable[..., Any]:
        if not isinstance(options, ast.List | ast.Tuple | ast.Set):
            raise self.error(
                options, "`in` needs a list, as in x in ['a', 'b']. For text, use contains(x, 'a')."
            )
        among = partial(ops.among, options=list(map(self.literal, options.elts)))
        return among if wanted else lambda value: ops.negated(among(value))

    def function(self, call: ast.Call) -> Callable[..., Any]:
        name = self.source(call.func)
        if name not in ops.FUNCTIONS:
            near = suggestion(_FOREIGN_FUNCTIONS.get(name, name[:50]), ops.FUNCTIONS)
            listed = f"Those there are work row by row: {', '.join(ops.FUNCTIONS)}."
            raise self.error(call.func, f"there is no such function.{near} {listed}")
        signature = inspect.signature(ops.FUNCTIONS[name])
        try:
            signature.bind(*call.args)
        except TypeError:
            usage = f"{name}({', '.join(signature.parameters).replace('more', '...')})"
            raise self.error(call, f"the number of arguments does not fit {usage}.") from None
        return ops.FUNCTIONS[name]


def _chained(comparisons: list[Callable[..., Any]], *values: ops.Value) -> ops.Value:
    links = zip(comparisons, values, values[1:], strict=False)
    return ops.connected(False, *(compare(a, b) for compare, a, b in links))
