"""Public holidays."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fsteps.core.columns import Column, Name
from fsteps.core.fitted import TidyColumns
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.runtime.errors import FstepsError, listing, require_extra, suggestion
from fsteps.steps.bases.parts import Part, PartsStep
from fsteps.steps.dates import wall_clock, zone_of

# A holiday may be asked for by name if it falls in one of these years, or in the training data's.
_NAMING_YEARS = range(2010, 2036)


class Holiday(PartsStep, name="holiday", title="Holiday features", case_weights="needless"):
    """Add a 0/1 column for each public holiday, such as `date_ChristmasDay`. Needs the extra `holidays`.

    It marks the day itself, in the training time zone and in any year, and not a day off in lieu.

    Args:
        country: An ISO code such as "DE", or with a region, "DE-BY".
        holidays: Their English names; by default, all that fall in the years of the training data.
        keep_original_cols: Whether to keep the dates.

    Examples:
        >>> data = pd.DataFrame({"d": pd.to_datetime(["2024-11-28", "2025-11-28"])})
        >>> rec = recipe(data=data).step_holiday("d", holidays=["Thanksgiving Day"])
        >>> rec.prep().bake().d_ThanksgivingDay.tolist()
        [1.0, 0.0]
    """

    accepts = ("datetime",)
    makes = "numeric"
    country: str = "US"
    holidays: Sequence[str] | None = None
    keep_original_cols: bool = True

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        for name in columns:
            zone = zone_of(table.read(name))
            years = wall_clock(name, table.read(name), zone).dropna().year.unique().tolist()
            if self.holidays is not None:
                chosen = self._named(self.holidays, [*years, *_NAMING_YEARS])
            elif years:
                chosen = self._names_in(years)
            else:
                raise FstepsError(f"{name!r} is wholly missing. Remove it first, with step_zv.")
            writes: list[Name] = [f"{name}_{holiday}" for holiday in chosen]
            yield Part([name], writes, {"zone": zone, "holidays": chosen})

    def _names_in(self, years: list[int]) -> list[str]:
        return sorted({holiday for year in years for holiday in _days(self.country, year)})

    def _named(self, names: Sequence[str], years: list[int]) -> list[str]:
        known = {holiday.casefold(): holiday for holiday in self._names_in(years)}
        for name in names:
            if _compact(name).casefold() not in known:
                advice = (
                    suggestion(name, known.values()) or f" It has {listing(known.values(), None)}."
                )
                raise FstepsError(f"{self.country} has no holiday {name!r}.{advice}")
        return list(dict.fromkeys(known[_compact(name).casefold()] for name in names))

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        name, calendar = part.reads[0], _calendar(self.country)
        when = wall_clock(name, table.read(name), part.learned["zone"])
        covered = (when.year >= calendar.start_year) & (when.year <= calendar.end_year)
        table.report_undefined(
            [name] if (when.notna() & ~covered).any() else [],
            f"the holidays of {self.country} are known from {calendar.start_year} to {calendar.end_year}.",
        )
        years = [_days(self.country, year) for year in when[covered].year.unique().tolist()]
        dates = when.to_numpy().astype("datetime64[D]").view(np.int64)
        for holiday in part.learned["holidays"]:
            days = np.array([day for year in years for day in year.get(holiday, ())], "M8[D]")
            yield np.where(covered, np.isin(dates, days.view(np.int64)), np.nan)

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.reads * len(part.writes), "holiday": part.learned["holidays"]}


def _calendar(country: str, year: int | None = None) -> Any:
    require_extra("holidays", "holidays")
    import holidays

    code, _, region = country.upper().partition("-")
    try:
        # Without a language, the names would follow the machine's locale.
        return holidays.country_holidays(
            code, region or None, year, observed=False, language="en_US"
        )
    except NotImplementedError:
        raise FstepsError(
            f'there are no holidays for {country!r}. Give an ISO code such as "US", "GB" or "DE-BY".'
        ) from None


@lru_cache(1024)
def _days(country: str, year: int) -> dict[str, list[datetime.date]]:
    calendar, days = _calendar(country, year), defaultdict(list)
    for day in list(calendar):
        for name in calendar.get_list(day):
            days[_compact(name)].append(day)
    return dict(days)


def _compact(name: str) -> str:
    """Without spaces, or a remark such as "(estimated)", which the same holiday has only in some years."""
    return re.sub(r"\(.*?\)|\W", "", name)
