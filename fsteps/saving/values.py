"""Levels, labels, dtypes and zones, each as a tag and the plain parts that make it again."""

import datetime
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from fsteps.core.pandas_versions import text_array
from fsteps.runtime.errors import FstepsError

_MISSING = {"NA": pd.NA, "NaT": pd.NaT}


def unsavable(value: Any) -> FstepsError:
    return FstepsError(
        f"a saved file cannot hold {value!r:.80}, a {type(value).__name__}. Use pickle instead."
    )


def taken_apart(value: Any) -> tuple[str, list[Any]]:
    """The tag and the parts from which `MAKERS` gives `value` back."""
    if isinstance(value, datetime.tzinfo):
        return _zone_parts(value)
    if isinstance(value, pd.DatetimeTZDtype):
        return "zoned", [value.unit, value.tz]
    is_dtype = isinstance(value, np.dtype | pd.api.extensions.ExtensionDtype)
    tag, parts = _dtype_parts(value) if is_dtype else _scalar_parts(value)
    try:
        made = MAKERS[tag](*parts)
    except (TypeError, ValueError) as error:
        raise unsavable(value) from error
    if type(made) is not type(value) or (is_dtype and made != value):
        raise unsavable(value)
    return tag, parts


def _scalar_parts(value: Any) -> tuple[str, list[Any]]:
    match value:
        case _ if value is pd.NA or value is pd.NaT:
            return "missing", ["NA" if value is pd.NA else "NaT"]
        case np.generic():
            return "scalar", [np.array(value)]
        case pd.Timestamp():
            return "timestamp", [str(value.asm8), value.tzinfo]
        case pd.Timedelta():
            return "duration", [int(value.asm8.astype(np.int64)), value.unit]
        case pd.Period():
            return "period", [value.ordinal, value.freqstr]
        case pd.Interval():
            return "interval", [value.left, value.right, value.closed]
        case datetime.datetime():
            if value.tzinfo and (key := _foreign_key(value.tzinfo)):
                value = value.astimezone(ZoneInfo(key))
            return "datetime", [value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold]
        case datetime.time():
            return "time", [value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold]
        case datetime.date():
            return "date", [value.isoformat()]
        case datetime.timedelta():
            return "timedelta", [value.days, value.seconds, value.microseconds]
        case Decimal():
            return "decimal", [str(value)]
        case UUID():
            return "uuid", [str(value)]
        case bytes():
            return "bytes", [value.hex()]
    raise unsavable(value)


def _foreign_key(zone: datetime.tzinfo) -> str | None:
    """The name of a zone of pytz or dateutil."""
    in_database = re.fullmatch(r"tzfile\('.*/zoneinfo/(.+)'\)", repr(zone))
    return in_database[1] if in_database else getattr(zone, "zone", None)


def _zone_parts(zone: datetime.tzinfo) -> tuple[str, list[Any]]:
    """A zone of pytz or dateutil comes back as the one that pandas gives its name or offset."""
    if key := _foreign_key(zone):
        zone = _zone(key, False)
    if isinstance(zone, ZoneInfo) and zone.key:
        return "zone", [zone.key, True]
    if (offset := zone.utcoffset(None)) is not None:
        name = zone.tzname(None)
        return "offset", [offset.total_seconds(), name or datetime.timezone(offset).tzname(None)]
    if key:
        return "zone", [key, False]
    raise FstepsError(
        f"the time zone {zone!r} has no name to save. Give the column a named one, as in "
        '.dt.tz_convert("Europe/Oslo").'
    )


def _dtype_parts(dtype: Any) -> tuple[str, list[Any]]:
    match dtype:
        case pd.CategoricalDtype():
            return "categories", [dtype.categories.tolist(), dtype.categories.dtype, dtype.ordered]
        case pd.IntervalDtype():
            return "intervals", [dtype.subtype, dtype.closed]
        case pd.SparseDtype():
            return "sparse", [dtype.subtype, dtype.fill_value]
        case pd.ArrowDtype():  # Its name cannot always be read back.
            import pyarrow

            schema = pyarrow.schema([("", dtype.pyarrow_dtype)])
            return "arrow", [b64encode(schema.serialize()).decode()]
        case pd.StringDtype():
            has_na = dtype.na_value is pd.NA
            return "text", [has_na, None if dtype == _text(has_na, None) else dtype.storage]
    return "dtype", [str(dtype)]


def _text(has_na: bool, storage: str | None) -> Any:
    if has_na:
        return pd.StringDtype(storage)
    return pd.StringDtype(storage, np.nan) if storage else text_array([]).dtype


def _arrow(schema: str) -> pd.ArrowDtype:
    import pyarrow

    return pd.ArrowDtype(pyarrow.ipc.read_schema(pyarrow.py_buffer(b64decode(schema))).types[0])


def _zone(key: str, is_standard: bool) -> Any:
    return ZoneInfo(key) if is_standard else pd.DatetimeTZDtype(tz=key).tz


def _offset(seconds: float, name: str) -> datetime.timezone:
    unnamed = datetime.timezone(offset := datetime.timedelta(seconds=seconds))
    return unnamed if name == unnamed.tzname(None) else datetime.timezone(offset, name)


def _timestamp(instant: str, zone: datetime.tzinfo | None) -> pd.Timestamp:
    naive = pd.Timestamp(np.datetime64(instant))
    return naive.tz_localize("UTC").tz_convert(zone) if zone else naive


def _on_the_clock(cls: Any) -> Callable[..., Any]:
    return lambda text, zone, fold: cls.fromisoformat(text).replace(tzinfo=zone, fold=fold)


MAKERS: dict[str, Callable[..., Any]] = {
    "missing": _MISSING.__getitem__,
    "scalar": lambda array: array[()],
    "timestamp": _timestamp,
    "duration": lambda count, unit: pd.Timedelta(np.timedelta64(count, unit)),
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "interval": pd.Interval,
    "datetime": _on_the_clock(datetime.datetime),
    "time": _on_the_clock(datetime.time),
    "date": datetime.date.fromisoformat,
    "timedelta": datetime.timedelta,
    "decimal": Decimal,
    "uuid": UUID,
    "bytes": bytes.fromhex,
    "zone": _zone,
    "offset": _offset,
    "dtype": pd.api.types.pandas_dtype,
    "text": _text,
    "zoned": pd.DatetimeTZDtype,
    "intervals": pd.IntervalDtype,
    "sparse": pd.SparseDtype,
    "arrow": _arrow,
    "categories": lambda values, dtype, ordered: pd.CategoricalDtype(
        pd.Index(values, dtype=dtype, tupleize_cols=False), ordered
    ),
}
