"""Choosing columns. A selector is plain data, and is resolved against a schema at prep."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from fsteps.core.columns import Kind, Name
from fsteps.core.roles import OUTCOME, PREDICTOR
from fsteps.core.schema import Schema
from fsteps.runtime.arrays import Ints
from fsteps.runtime.errors import FstepsError

__all__ = [
    "Selector", "all_datetime", "all_datetime_predictors", "all_nominal", "all_nominal_predictors",
    "all_numeric", "all_numeric_predictors", "all_outcomes", "all_predictors", "any_of", "contains",
    "derived_from", "ends_with", "everything", "has_role", "matches", "starts_with",
]  # fmt: skip


@dataclass(frozen=True, repr=False)
class Selector:
    """A rule for choosing columns. Combine selectors and names with `|`, `&`, `-` and `~`."""

    rule: str
    arguments: tuple[Any, ...] = ()

    def __repr__(self) -> str:
        if self.rule == "names":
            return repr(self.arguments[0] if len(self.arguments) == 1 else list(self.arguments))
        if self.rule not in ("|", "&", "-", "~"):
            return f"{self.rule}({', '.join(map(repr, self.arguments))})"
        sides = [f"({s!r})" if s.rule in ("|", "&", "-") else repr(s) for s in self.arguments]
        return f"~{sides[0]}" if self.rule == "~" else f" {self.rule} ".join(sides)

    def __or__(self, other: "Columns") -> "Selector":
        return Selector("|", (self, as_selector(other)))

    def __and__(self, other: "Columns") -> "Selector":
        return Selector("&", (self, as_selector(other)))

    def __sub__(self, other: "Columns") -> "Selector":
        return Selector("-", (self, as_selector(other)))

    def __ror__(self, other: "Columns") -> "Selector":
        return as_selector(other) | self

    def __rand__(self, other: "Columns") -> "Selector":
        return as_selector(other) & self

    def __rsub__(self, other: "Columns") -> "Selector":
        return as_selector(other) - self

    def __invert__(self) -> "Selector":
        return Selector("~", (self,))

    def positions(self, schema: Schema) -> Ints:
        """The chosen columns: in the order written if named one by one, else in the table's."""
        return _RULES[self.rule](schema, *self.arguments)

    def resolve(self, schema: Schema) -> list[Name]:
        return schema.names.at(self.positions(schema))


Columns = str | int | Selector | Iterable[Any]
"""A column's name, a selector, or a list of these."""


def flatten(columns: Any) -> tuple[Any, ...]:
    """Names and selectors as one flat tuple."""
    if isinstance(columns, np.generic):
        return (columns.item(),)
    if hasattr(columns, "columns"):
        raise FstepsError("columns are chosen by name or with a selector, not with a data frame.")
    if isinstance(columns, Iterable) and not isinstance(columns, str):
        return tuple(
            term for item in columns for term in ((item,) if type(item) is str else flatten(item))
        )
    if callable(columns):
        name = getattr(columns, "__name__", "a function")
        advice = f"call it, as in {name}()" if name in _RULES else "give names or selectors"
        raise FstepsError(f"{name} does not choose columns as it is: {advice}.")
    if columns is None or isinstance(columns, bool):
        raise FstepsError(f"{columns} is not a column's name or a selector.")
    return (columns,)


def as_selector(columns: Any) -> Selector:
    terms = flatten(columns)
    if len(terms) == 1 and isinstance(terms[0], Selector):
        return terms[0]
    return Selector("names", terms)


def resolve(columns: Any, schema: Schema) -> list[Name]:
    return as_selector(columns).resolve(schema)


def _names(schema: Schema, *terms: Any) -> Ints:
    chosen: list[int] = []
    for term in terms:
        if isinstance(term, Selector):
            chosen += term.positions(schema).tolist()
        else:
            schema.require(term)
            chosen.append(schema.names.place(term))
    return np.array(list(dict.fromkeys(chosen)), dtype=int)


def _keep(schema: Schema, positions: Ints, other: Selector, wanted: bool = True) -> Ints:
    is_kept = np.full(len(schema.names), not wanted)
    is_kept[other.positions(schema)] = wanted
    return positions[is_kept[positions]]


def _everything(schema: Schema) -> Ints:
    return np.arange(len(schema.names))


def _of_kind(kind: Kind, role: str | None = None) -> Callable[[Schema], Ints]:
    return lambda schema: schema.of_kind(kind, role)


def _by_text(test: Callable[[str, str], object]) -> Callable[..., Ints]:
    def choose(schema: Schema, *texts: str) -> Ints:
        names = list(map(str, schema.kinds))
        found = [list(map(bool, map(test, names, repeat(text)))) for text in texts]
        return np.flatnonzero(np.any(found, axis=0))

    return choose


def _any_of(schema: Schema, *names: Name) -> Ints:
    positions = schema.names.locate(list(dict.fromkeys(names)))
    return positions[positions >= 0]


def _derived_from(schema: Schema, *sources: Name) -> Ints:
    for name in sources:
        if not schema.removed_by(name):
            schema.require(name)
    return np.sort(_any_of(schema, *schema.derived_from(sources)))


_RULES: dict[str, Callable[..., Ints]] = {
    "names": _names,
    "|": _names,
    "&": lambda schema, left, right: _keep(schema, left.positions(schema), right),
    "-": lambda schema, left, right: _keep(schema, left.positions(schema), right, False),
    "~": lambda schema, inner: _keep(schema, _everything(schema), inner, False),
    "everything": _everything,
    "has_role": lambda schema, role: schema.roles.where(role),
    "all_predictors": lambda schema: schema.roles.where(PREDICTOR),
    "all_outcomes": lambda schema: schema.roles.where(OUTCOME),
    "all_numeric": _of_kind("numeric"),
    "all_nominal": _of_kind("nominal"),
    "all_datetime": _of_kind("datetime"),
    "all_numeric_predictors": _of_kind("numeric", PREDICTOR),
    "all_nominal_predictors": _of_kind("nominal", PREDICTOR),
    "all_datetime_predictors": _of_kind("datetime", PREDICTOR),
    "starts_with": _by_text(str.startswith),
    "ends_with": _by_text(str.endswith),
    "contains": _by_text(str.__contains__),
    "matches": _by_text(lambda name, pattern: re.search(pattern, name)),
    "any_of": _any_of,
    "derived_from": _derived_from,
}


def _text_selector(rule: str, texts: Sequence[Any]) -> Selector:
    texts = flatten(texts)
    if not texts or not all(isinstance(text, str) for text in texts):
        raise FstepsError(f"{rule} takes text, not {list(texts)!r}.")
    return Selector(rule, texts)


def everything() -> Selector:
    """Every column."""
    return Selector("everything")


def has_role(role: str) -> Selector:
    """The columns with this role."""
    return _text_selector("has_role", [role])


def all_predictors() -> Selector:
    """The predictors."""
    return Selector("all_predictors")


def all_outcomes() -> Selector:
    """The outcomes."""
    return Selector("all_outcomes")


def all_numeric() -> Selector:
    """Numeric columns, a numeric outcome included, but not the groups or the case weights."""
    return Selector("all_numeric")


def all_nominal() -> Selector:
    """Text, categorical and boolean columns, but not the groups."""
    return Selector("all_nominal")


def all_datetime() -> Selector:
    """Date and time columns, but not the groups."""
    return Selector("all_datetime")


def all_numeric_predictors() -> Selector:
    """Numeric predictors."""
    return Selector("all_numeric_predictors")


def all_nominal_predictors() -> Selector:
    """Text, categorical and boolean predictors."""
    return Selector("all_nominal_predictors")


def all_datetime_predictors() -> Selector:
    """Date and time predictors."""
    return Selector("all_datetime_predictors")


def starts_with(*prefixes: str) -> Selector:
    """Columns whose name starts with one of these. Case matters."""
    return _text_selector("starts_with", prefixes)


def ends_with(*suffixes: str) -> Selector:
    """Columns whose name ends with one of these. Case matters."""
    return _text_selector("ends_with", suffixes)


def contains(*texts: str) -> Selector:
    """Columns whose name contains one of these. Case matters."""
    return _text_selector("contains", texts)


def matches(pattern: str) -> Selector:
    """Columns whose name has a match for this regular expression."""
    selector = _text_selector("matches", [pattern])
    try:
        re.compile(pattern)
    except re.error as error:
        raise FstepsError(f"{pattern!r} is not a regular expression: {error}.") from error
    return selector


def any_of(*names: Columns) -> Selector:
    """Those of these columns that exist: the only selector that forgives an unknown name."""
    return Selector("any_of", flatten(names))


def derived_from(*names: Columns) -> Selector:
    """These columns, and every column that earlier steps computed from them."""
    return Selector("derived_from", flatten(names))
