"""Features of dates and times."""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd

from fsteps.core.arguments import Must, Positive
from fsteps.core.columns import Column, Levels, Name, Nominal
from fsteps.runtime.errors import FstepsError, blame
from fsteps.steps.bases.parts import ExpandingStep, Learned

DateFeature = Literal[
    "dow", "month", "year", "doy", "mday", "week", "quarter", "semester", "decimal"
]
TimeFeature = Literal["hour", "minute", "second", "hour12", "am", "decimal_day"]
Frequencies = Annotated[Sequence[Positive], Must("one or more numbers above 0", len)]
Duration = Annotated[
    Any,
    Must(
        "a duration above 0, such as pd.Timedelta(days=7)",
        lambda value: isinstance(value, timedelta) and value > timedelta(0),
    ),
]
_SECONDS_IN_A_DAY = 86_400

# Spelt out, because strftime would follow the machine's locale.
_LEVELS = {
    "dow": Levels(("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")),
    "month": Levels(
        ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
    ),
}


def _seconds(when: pd.DatetimeIndex) -> Any:
    return when.second + when.microsecond / 1e6


def _hours(when: pd.DatetimeIndex) -> Any:
    return when.hour + when.minute / 60 + _seconds(when) / 3600


_FEATURES: dict[str, Callable[[pd.DatetimeIndex], Any]] = {
    "dow": lambda when: (when.day_of_week + 1) % 7,
    "month": lambda when: when.month - 1,
    "year": lambda when: when.year,
    "doy": lambda when: when.day_of_year,
    "mday": lambda when: when.day,
    "week": lambda when: (when.day_of_year - 1) // 7 + 1,
    "quarter": lambda when: when.quarter,
    "semester": lambda when: (when.quarter + 1) // 2,
    "decimal": lambda when: (
        when.year + (when.day_of_year - 1 + _hours(when) / 24) / (365 + when.is_leap_year)
    ),
    "hour": lambda when: when.hour,
    "minute": lambda when: when.minute,
    "second": _seconds,
    "hour12": lambda when: (when.hour - 1) % 12 + 1,
    "am": lambda when: 1 - when.hour // 12,
    "decimal_day": _hours,
}


def zone_of(column: Column) -> Any:
    return pd.DatetimeIndex(column).tz


def wall_clock(name: Name, column: Column, zone: Any) -> pd.DatetimeIndex:
    """The times as clocks in the training zone show them. Times without a zone are taken as is."""
    when = pd.DatetimeIndex(column)
    if when.tz is None:
        return when
    if zone is None:
        raise FstepsError(
            f"column {name!r} had no time zone in training, but now has {when.tz}. "
            "Remove it first, with .dt.tz_localize(None)."
        )
    return when.tz_convert(zone).tz_localize(None)


class _CalendarStep(ExpandingStep, case_weights="needless"):
    accepts = ("datetime",)
    keep_original_cols: bool = True
    features: Sequence[str]

    def learn(self, column: Column) -> Learned:
        return {"zone": zone_of(column)}

    def suffixes(self, learned: Learned) -> Iterable[object]:
        return self.features

    def expand(self, name: Name, column: Column, learned: Learned) -> Iterable[Column]:
        when = wall_clock(name, column, learned["zone"])
        for feature in self.features:
            values = np.array(_FEATURES[feature](when), dtype=float)
            if feature in _LEVELS:
                yield Nominal(np.nan_to_num(values, nan=-1).astype(np.int32), _LEVELS[feature])
            else:
                yield values


class Date(_CalendarStep, name="date", title="Date features"):
    """Add calendar features, in the training time zone. "dow" and "month" are nominal, in English.

    Args:
        keep_original_cols: Whether to keep the dates.
        features: Which to add.

    Examples:
        >>> data = pd.DataFrame({"d": pd.to_datetime(["2024-02-29"])})
        >>> recipe(data=data).step_date("d").prep().bake()
                   d d_dow d_month  d_year
        0 2024-02-29   Thu     Feb  2024.0
    """

    features: Sequence[DateFeature] = ("dow", "month", "year")


class Time(_CalendarStep, name="time", title="Time features"):
    """Add clock features, in the training time zone.

    Args:
        keep_original_cols: Whether to keep the times.
        features: Which to add.

    Examples:
        >>> data = pd.DataFrame({"t": pd.to_datetime(["2024-02-29 13:45:10"])})
        >>> recipe(data=data).step_time("t").prep().bake()
                            t  t_hour  t_minute  t_second
        0 2024-02-29 13:45:10    13.0      45.0      10.0
    """

    features: Sequence[TimeFeature] = ("hour", "minute", "second")


class Harmonic(ExpandingStep, name="harmonic", title="Harmonic features", case_weights="needless"):
    """Replace a cyclic column by a sine and a cosine for each frequency, lowest first.

    Dates count from 1970. Give their `cycle_size` as a duration. A plain number is days if all training
    values are at midnight, or if it is under 86,400 and over two thirds of them share one time of day;
    otherwise it is seconds.

    Args:
        keep_original_cols: Whether to keep the columns themselves.
        frequency: Waves per cycle; one number or several.
        cycle_size: The length of a cycle, in the column's units; for dates, such as `pd.Timedelta(days=7)`.

    Examples:
        >>> rec = recipe(data=pd.DataFrame({"hour": [0, 6]}))
        >>> rec.step_harmonic("hour", frequency=1, cycle_size=24).prep().bake().round(2)
           hour_sin_1  hour_cos_1
        0         0.0         1.0
        1         1.0         0.0
    """

    accepts = ("numeric", "datetime")
    frequency: Frequencies | Positive
    cycle_size: Positive | Duration

    def __post_init__(self) -> None:
        # First, because the checks would take NumPy's count of nanoseconds for a plain number.
        if isinstance(self.cycle_size, timedelta | np.timedelta64):
            with blame("step_harmonic: cycle_size"):
                object.__setattr__(self, "cycle_size", pd.Timedelta(self.cycle_size))
        super().__post_init__()

    def _unit(self, when: pd.DatetimeIndex) -> str:
        if isinstance(self.cycle_size, timedelta):
            return "s"
        is_daily = (when - when.normalize()).value_counts(normalize=True).max() > 2 / 3
        in_days = when.is_normalized or (is_daily and self.cycle_size < _SECONDS_IN_A_DAY)
        return "D" if in_days else "s"

    def learn(self, column: Column) -> Learned:
        learned: Learned = {"frequencies": np.unique(np.array(self.frequency, dtype=float))}
        if column.dtype.kind == "M":
            when = wall_clock("", column, zone_of(column)).dropna()
            learned |= {"zone": zone_of(column), "unit": self._unit(when)}
        elif isinstance(self.cycle_size, timedelta):
            raise FstepsError("it holds numbers, so cycle_size must be a number, in their units.")
        return learned

    def suffixes(self, learned: Learned) -> Iterable[object]:
        count = len(learned["frequencies"])
        return [f"{wave}_{number + 1}" for wave in ("sin", "cos") for number in range(count)]

    def expand(self, name: Name, column: Column, learned: Learned) -> Iterable[Column]:
        if "unit" in learned:
            elapsed = wall_clock(name, column, learned["zone"]).to_numpy() - np.datetime64(
                "1970-01-01"
            )
            column = elapsed / np.timedelta64(1, learned["unit"])
        cycle = self.cycle_size
        cycles = column / (
            cycle / pd.Timedelta(seconds=1) if isinstance(cycle, timedelta) else cycle
        )
        angles = 2 * np.pi * np.outer(learned["frequencies"], cycles)
        return [*np.sin(angles), *np.cos(angles)]
