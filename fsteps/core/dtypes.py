"""What kind of column a pandas dtype holds, and new columns made to match the trained ones."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.columns import Column, Kind, Levels, Name, Nominal, plain
from fsteps.runtime.arrays import Array, Floats
from fsteps.runtime.errors import FstepsError

_BY_CODE: dict[str, Kind] = {
    "i": "numeric", "u": "numeric", "f": "numeric", "b": "nominal", "U": "nominal", "M": "datetime",
}  # fmt: skip
_BY_CONTENTS: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "numeric"),
    **dict.fromkeys(["string", "boolean", "mixed-integer", "empty"], "nominal"),
    **dict.fromkeys(["date", "datetime", "datetime64"], "datetime"),
}


def kind_of_dtype(dtype: Any) -> Kind | None:
    """None where only the values can tell."""
    if isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
        return "nominal"
    return None if dtype.kind == "O" else _BY_CODE.get(dtype.kind, "other")


def typed(column: Column) -> tuple[Column, Kind]:
    """A column's kind. Numbers and dates held as Python objects become proper arrays.

    Numbers that a float would change, such as long codes, stay as they are.
    """
    if kind := kind_of_dtype(column.dtype):
        return column, kind
    objects = np.asarray(column, dtype=object)
    contents = pd.api.types.infer_dtype(objects)
    if contents not in ("string", "boolean"):
        objects = np.where(pd.isna(objects), np.array(None), objects)
        contents = pd.api.types.infer_dtype(objects)
    kind = _BY_CONTENTS.get(contents, "other")
    if contents == "mixed" and all(map(pd.api.types.is_scalar, objects)):
        kind = "nominal"
    if kind == "numeric":
        floats = objects.astype(np.float64)
        return (floats if _is_faithful(floats, objects, contents) else column), kind
    if kind == "datetime":
        zones = {getattr(value, "tzinfo", None) for value in objects} - {None}
        return pd.to_datetime(objects, utc=len(zones) > 1).array, kind
    return column, kind


def _is_faithful(floats: Floats, objects: Array, contents: str) -> bool:
    doubtful = np.isfinite(floats) if contents == "decimal" else np.abs(floats) >= 2**53
    pairs = zip(floats[doubtful].tolist(), objects[doubtful], strict=True)
    return all(
        (Decimal(repr(near)) if isinstance(exact, Decimal) else near) == plain(exact)
        for near, exact in pairs
    )


def conformed(name: Name, column: Column, kind: Kind, trained: Any) -> Column:
    """Check a new column against its trained kind and dtype, and mend what differs harmlessly."""
    declared = kind_of_dtype(column.dtype)
    if isinstance(trained, pd.CategoricalDtype) and (declared or typed(column)[1] != "other"):
        return _with_categories(column, trained)
    if declared == kind or kind == "other" or (kind == "nominal" and column.dtype == trained):
        return column
    missing = pd.isna(column)
    if missing.all():
        return _all_missing(len(column), kind, trained)
    if kind == "nominal" and (column.dtype != object or typed(column)[1] != "other"):
        is_text = (
            isinstance(trained, pd.StringDtype) and pd.api.types.infer_dtype(column) == "string"
        )
        return pd.array(column, dtype=trained) if is_text else column
    if kind == "datetime" and pd.api.types.infer_dtype(column) == "string":
        return _from_iso_text(name, pd.Series(column), trained)
    converted, found = typed(np.asarray(column, dtype=object))
    if found == kind:
        return column if kind == "numeric" and column.dtype == trained else converted
    column = converted
    values = np.asarray(column, dtype=object)[~missing]
    as_numbers = pd.to_numeric(pd.Series(values).map(str), errors="coerce")
    example = values[np.argmax(pd.isna(as_numbers))]
    convert = {"numeric": "pd.to_numeric", "datetime": "pd.to_datetime"}.get(kind, "astype(str)")
    raise FstepsError(
        f"Column {name!r} was {kind} in training, but now holds {example!r} "
        f"({type(example).__name__}). Convert it first, with {convert}."
    )


def _from_iso_text(name: Name, text: pd.Series, trained: Any) -> Column:
    has_offset = text.dropna().str.contains(r"[T ]\d.*(?:Z|[+-]\d[\d:]*)$")
    dates = pd.to_datetime(text, format="ISO8601", utc=bool(has_offset.any()), errors="coerce")
    if (unreadable := text[(dates.isna() & text.notna()) | text.isin(("now", "today"))]).size:
        raise FstepsError(
            f"Column {name!r} was datetime in training, but now holds {unreadable.iloc[0]!r}. "
            "Write dates as in 2024-01-31 or 2024-01-31T09:30:00, or convert them with pd.to_datetime."
        )
    if has_offset.any() and not has_offset.all():
        raise FstepsError(f"Column {name!r} has times both with and without a zone. Give all one.")
    if has_offset.any() and isinstance(trained, pd.DatetimeTZDtype):
        dates = dates.dt.tz_convert(trained.tz)
    return dates.array


def _with_categories(column: Column, trained: pd.CategoricalDtype) -> Column:
    """Give a column the trained categories, unless that would lose values."""
    if isinstance(column.dtype, pd.StringDtype):
        return column
    coded = Nominal.of(column, Levels(tuple(trained.categories.tolist())))
    return column if coded.unseen else pd.Categorical.from_codes(coded.codes, dtype=trained)


def _all_missing(n_rows: int, kind: Kind, trained: Any) -> Column:
    if not isinstance(trained, np.dtype):
        return pd.array([None] * n_rows, dtype=trained)
    if n_rows and trained.kind in "iub":  # These cannot hold a missing value.
        trained = np.dtype(np.float64 if kind == "numeric" else object)
    return np.full(n_rows, np.nan if trained.kind == "O" else None).astype(trained)
