"""What the language can compute. Everything works row by row, and missing values spread as in R.

A value is floats, a `Nominal` or a `DatetimeIndex`, and a constant has one row. True and false are
the levels of a `Nominal`.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.columns import Levels, Nominal, in_name_order, is_missing, plain
from fsteps.runtime.arrays import Array, Bools, Floats
from fsteps.runtime.errors import FstepsError, listing

Value = Any
TRUTH = Levels((False, True))
EXACT_UP_TO = 2**53
"""From here on, floats would make neighbouring whole numbers equal."""
_DAY = pd.Timedelta(days=1)


def constant(value: str | float | None) -> Value:
    if isinstance(value, bool):
        return _logical(np.array([value]))
    if isinstance(value, str) or (isinstance(value, int) and abs(value) >= EXACT_UP_TO):
        return Nominal(np.zeros(1, dtype=np.int32), Levels((value,)))
    return np.array([value], dtype=float)


def _logical(holds: Bools, missing: Bools | bool = False) -> Nominal:
    return Nominal(np.where(missing, -1, holds).astype(np.int32), TRUTH)


def _labels(value: Nominal) -> tuple[Any, ...]:
    return value.levels.values + value.unseen


def _by_label(value: Nominal, results: Sequence[Any]) -> Floats:
    return np.array([*results, np.nan], dtype=float)[value.codes]


def _is_date(value: Value) -> bool:
    return isinstance(value, pd.DatetimeIndex)


def _is_text(value: Value) -> bool:
    return isinstance(value, Nominal) and not all(isinstance(v, Real) for v in _labels(value))


def _is_blank(value: Value) -> bool:
    """Whether it is like None, which goes with values of any type."""
    return isinstance(value, np.ndarray) and bool(np.isnan(value).all())


def _refusal(wanted: str, value: Value) -> FstepsError:
    if isinstance(value, Nominal):
        return FstepsError(f"this needs {wanted}, not values such as {listing(_labels(value), 2)}.")
    return FstepsError(f"this needs {wanted}, not {'dates' if _is_date(value) else 'numbers'}.")


def numbers(value: Value) -> Floats:
    """True counts as 1, and levels that are numbers as themselves."""
    if _is_date(value) or _is_text(value):
        raise _refusal("numbers", value)
    return _by_label(value, _labels(value)) if isinstance(value, Nominal) else np.asarray(value)


def truth(value: Value) -> Floats:
    """1 for true and 0 for false, which a column may also hold as those numbers."""
    if not _is_date(value) and not _is_text(value):
        x = numbers(value)
        if ((x == 0) | (x == 1) | np.isnan(x)).all():
            return x
    raise _refusal("True or False, as from a comparison", value)


def _nominal(value: Value) -> Nominal:
    if not (isinstance(value, Nominal) or _is_blank(value)):
        raise _refusal("text", value)
    return Nominal.of(value)


def _dates(value: Value, zone: Any = None) -> pd.DatetimeIndex:
    """Text is read as ISO 8601, in `zone` unless it gives its own."""
    if _is_date(value):
        return value
    if not (_is_text(value) or _is_blank(value)):
        raise _refusal("dates", value)
    column, stamps = Nominal.of(value), []
    for label in _labels(column):
        stamp = pd.to_datetime(label, format="ISO8601", errors="coerce")
        if pd.isna(stamp) or not str(label)[0].isdigit():
            raise FstepsError(f"{label!r} is not a date, such as '2024-12-31'.")
        stamps.append(stamp.tz_convert(zone) if stamp.tz else stamp.tz_localize(zone))
    return pd.DatetimeIndex([*stamps, pd.NaT], tz=zone)[column.codes]


def stretched(value: Value, n_rows: int) -> Value:
    return value if len(value) == n_rows else value[np.zeros(n_rows, dtype=int)]


def _alike(*values: Value) -> list[Value]:
    """The values with one type and length, and nominal ones with the same levels."""
    if dates := list(filter(_is_date, values)):
        values = tuple(_dates(value, dates[0].tz) for value in values)
    elif any(map(_is_text, values)):
        values = _with_common_levels(list(map(_nominal, values)))
    elif all(isinstance(value, Nominal) or _is_blank(value) for value in values) and any(
        isinstance(value, Nominal) for value in values
    ):
        values = _with_common_levels(list(map(Nominal.of, values)))
    else:
        values = tuple(map(numbers, values))
    (n_rows,) = np.broadcast_shapes(*map(len, values))
    return [stretched(value, n_rows) for value in values]


def _with_common_levels(columns: list[Nominal]) -> tuple[Nominal, ...]:
    """Those of the first ordered column, or else of the first that has all, or else all, sorted."""
    labels = {label for column in columns for label in column.levels.values}
    fitting = [c.levels for c in columns if c.levels.ordered]
    fitting += [c.levels for c in columns if len(c.levels) == len(labels)]
    levels = fitting[0] if fitting else Levels(tuple(in_name_order(labels)))
    levels = Levels(
        (*levels.values, *in_name_order(v for v in labels if levels.find(v) is None)),
        levels.ordered,
    )
    unseen = dict.fromkeys(v for c in columns for v in c.unseen if levels.find(v) is None)
    every = Levels((*levels.values, *unseen))
    return tuple(Nominal(c.recoded(every, -1).codes, levels, tuple(unseen)) for c in columns)


def _equal(a: Value, b: Value) -> Bools:
    if isinstance(a, Nominal) and isinstance(b, Nominal):
        every = Levels(_labels(a))
        return np.asarray(a.codes == b.recoded(every, -2).codes)
    if isinstance(b, Nominal) and not _is_text(b):
        a, b = b, a
    if isinstance(a, Nominal) and isinstance(b, np.ndarray):  # Codes may be long, or spelt as text.
        return _equal(a, Nominal.of(b))
    if isinstance(a, np.ndarray) and _is_text(b) and len(_labels(b)) > 1:
        return _equal(b, a)
    return np.asarray(operator.eq(*_alike(a, b)) if _is_date(a) or _is_date(b) else a == numbers(b))


def _positions(a: Value, b: Value) -> list[Any]:
    """Two values as things that compare in order: by their levels if ordered, or else as they sort."""
    for value in (a, b):
        if isinstance(value, Nominal) and value.levels.ordered and _is_text(value):
            return [_ranks(_nominal(side), value.levels) for side in (a, b)]
    a, b = _alike(a, b)
    if isinstance(a, Nominal):
        rank = {label: place for place, label in enumerate(in_name_order(_labels(a)))}
        return [_by_label(side, [rank[label] for label in _labels(a)]) for side in (a, b)]
    return [a, b]


def _ranks(value: Nominal, order: Levels) -> Floats:
    if foreign := [level for level in value.levels.values if order.find(level) is None]:
        raise FstepsError(f"{foreign[0]!r} is not among {listing(order.values)}.")
    return _by_label(value, list(map(order.find, _labels(value))))


def equal(a: Value, b: Value) -> Nominal:
    return _logical(_equal(a, b), is_missing(a) | is_missing(b))


def ordering(compare: Callable[[Any, Any], Any], a: Value, b: Value) -> Nominal:
    a, b = _positions(a, b)
    return _logical(compare(a, b), is_missing(a) | is_missing(b))


def among(value: Value, options: Sequence[str | float | None]) -> Nominal:
    """Never missing, as R's %in%: a missing value is in a list only if None is."""
    known, missing = [plain(option) for option in options if option is not None], is_missing(value)
    if isinstance(value, Nominal):
        codes = map(Levels(_labels(value)).find, known)
        found = np.isin(value.codes, [code for code in codes if code is not None])
    else:
        found = reduce(np.logical_or, (_equal(value, constant(v)) for v in known), missing & False)
    return _logical(np.where(missing, None in options, found))


def negated(value: Value) -> Nominal:
    x = truth(value)
    return _logical(x == 0, np.isnan(x))


def connected(decisive: bool, *values: Value) -> Nominal:
    """`or` if true decides, and `and` if false does. Only an undecided row can be missing."""
    decided = unknown = np.zeros(1, dtype=bool)
    for x in map(truth, values):
        decided, unknown = decided | (x == decisive), unknown | np.isnan(x)
    return _logical(decided == decisive, unknown & ~decided)


def numeric(function: Callable[..., Any], *values: Value) -> Floats:
    return np.asarray(function(*map(numbers, values)))


def shifted(sign: int, a: Value, b: Value) -> Value:
    """Addition or subtraction. Dates move by days, and differ by them."""
    if sign > 0 and _is_date(b):
        a, b = b, a
    if sign < 0 and (_is_date(b) or (_is_date(a) and _is_text(b))):
        a, b = _alike(a, b)
        return np.asarray((a - b) / _DAY)
    if _is_date(a):
        days = sign * numbers(b)
        (n_rows,) = np.broadcast_shapes(len(a), len(days))
        return stretched(a, n_rows) + pd.to_timedelta(stretched(days, n_rows), unit="D")
    return numbers(a) + sign * numbers(b)


def where(condition: Value, if_true: Value, if_false: Value) -> Value:
    holds, (a, b) = truth(condition), _alike(if_true, if_false)
    if isinstance(a, Nominal):
        codes = np.select([holds == 1, holds == 0], [a.codes, b.codes], -1)
        return Nominal(codes, a.levels, a.unseen)
    if not _is_date(a):
        return np.select([holds == 1, holds == 0], [a, b], np.nan)
    (n_rows,) = np.broadcast_shapes(len(a), len(holds))
    holds, a, b = (stretched(value, n_rows) for value in (holds, a, b))
    return a.where(holds == 1, b.tz_convert(a.tz) if a.tz and b.tz else b).where(~np.isnan(holds))


def _coalesce(first: Value, second: Value, *more: Value) -> Value:
    return reduce(lambda a, b: where(_logical(is_missing(a)), b, a), (second, *more), first)


def _number(value: Value) -> Floats:
    """Text that spells no number has no result."""
    if not _is_text(value):
        return numbers(value)
    return _by_label(value, pd.to_numeric(np.array(_labels(value), object), errors="coerce"))


def _round(x: Floats, digits: Floats | float = 0) -> Floats:
    scale = 10.0 ** np.abs(np.rint(digits))
    rounded = np.where(digits < 0, np.rint(x / scale) * scale, np.rint(x * scale) / scale)
    return np.where(np.isinf(x * scale), x, rounded)


def _clip(x: Floats, low: Floats, high: Floats) -> Floats:
    """A missing bound is no bound."""
    return np.clip(x, np.fmax(low, -np.inf), np.fmin(high, np.inf))


def _log(x: Value, base: Value = None) -> Floats:
    return np.asarray(np.log(numbers(x)) / (1 if base is None else np.log(numbers(base))))


def _extreme(sign: Callable[[Any, Any], Any], first: Value, second: Value, *more: Value) -> Value:
    return reduce(lambda a, b: where(ordering(sign, a, b), a, b), (second, *more), first)


def _texts(value: Value) -> tuple[Nominal, list[str]]:
    column = _nominal(value)
    return column, list(map(str, _labels(column)))


def _rewritten(method: Callable[[str], str], text: Value) -> Nominal:
    column, texts = _texts(text)
    texts, n_levels = list(map(method, texts)), len(column.levels)
    written = Nominal(column.codes, Levels(tuple(texts)))
    return Nominal.of(written, Levels(tuple(sorted(set(texts[:n_levels])))))


def _length(text: Value) -> Floats:
    column, texts = _texts(text)
    return _by_label(column, list(map(len, texts)))


def _matching(method: Callable[[str, str], bool], text: Value, part: Value) -> Nominal:
    (column, texts), (sought, parts) = _texts(text), _texts(part)
    pairs = (column.codes.astype(int) + 1) * (len(parts) + 1) + sought.codes + 1
    codes, distinct = pd.factorize(pairs)
    texts, parts = ["", *texts], ["", *parts]
    found = [method(texts[i], parts[j]) for i, j in zip(*divmod(distinct, len(parts)), strict=True)]
    return _logical(np.array(found, dtype=bool)[codes], is_missing(column) | is_missing(sought))


def _calendar(field: str, date: Value) -> Array:
    if not (_is_date(date) or _is_blank(date)):
        raise _refusal("dates", date)
    return np.array(getattr(_dates(date), field), dtype=float)


def _of_one(function: Callable[[Floats], Floats]) -> Callable[[Value], Floats]:
    return lambda x: function(numbers(x))


_PLAIN = [
    "abs",
    "sign",
    "floor",
    "ceil",
    "sqrt",
    "exp",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
]
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: _of_one(getattr(np, name)) for name in _PLAIN},
    "log": _log,
    "round": lambda x, digits=0.0: numeric(_round, x, digits),
    "min": partial(_extreme, operator.le),
    "max": partial(_extreme, operator.ge),
    "clip": lambda x, low, high: numeric(_clip, x, low, high),
    "where": where,
    "is_missing": lambda x: _logical(is_missing(x)),
    "coalesce": _coalesce,
    "number": _number,
    "lower": partial(_rewritten, str.lower),
    "upper": partial(_rewritten, str.upper),
    "strip": partial(_rewritten, str.strip),
    "length": _length,
    "contains": partial(_matching, operator.contains),
    "starts_with": partial(_matching, str.startswith),
    "ends_with": partial(_matching, str.endswith),
    **{field: partial(_calendar, field) for field in ("year", "month", "day")},
}
