"""Days that schedules leave out: public holidays, and listed dates."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from functools import cached_property, lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field
lazy import holidays

from triggerhub.values.data import or_just_one
from triggerhub.values.errors import suggest
from triggerhub.values.names import Name
from triggerhub.values.settings import Settings, policy


@lru_cache(maxsize=1024)
def _holidays_of(region: str, year: int) -> dict[date, str]:
    country, _, subdivision = region.partition("-")
    return dict(holidays.country_holidays(country, subdiv=subdivision or None, years=year, language="en_US"))


def _check_region(region: str) -> str:
    country = region.partition("-")[0]
    if country not in holidays.registry.EntityLoader.get_country_codes(False) and country not in _markets():
        raise ValueError(f"unknown country or market '{country}'; write it like US, GB-ENG or NYSE")
    try:
        _holidays_of(region, 2025)
    except NotImplementedError:
        known = [f"{country}-{part}" for part in holidays.country_holidays(country).subdivisions]
        raise ValueError(f"unknown region '{region}'{suggest(region, known)}") from None
    return region


def _markets() -> set[str]:
    return set(holidays.registry.EntityLoader.get_financial_codes())


def _read_day(value: Any) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"'{value}' is not a date; write it like 2027-12-24") from None


Day = Annotated[date, BeforeValidator(_read_day)]


class CalendarSettings(Settings):
    description: str = ""
    """What it is for."""
    holidays: Annotated[str, AfterValidator(policy(_check_region))] | None = None
    """The public holidays of a country (US), a region (GB-ENG) or a market (NYSE)."""
    dates: Annotated[list[Day], or_just_one(date), Field(max_length=2000)] = []
    """Further days, such as 2027-12-24."""

    @cached_property
    def _days(self) -> frozenset[date]:
        return frozenset(self.dates)

    def occasion(self, day: date) -> str:
        """Why the calendar has this day, such as the holiday's name. Empty if it does not have it."""
        holiday = _holidays_of(self.holidays, day.year).get(day, "") if self.holidays else ""
        return holiday or ("a listed date" if day in self._days else "")

    def summary(self) -> str:
        dates = f"{len(self.dates)} date{'' if len(self.dates) == 1 else 's'}"
        return f"Holidays of {self.holidays}, and {dates}" if self.holidays else dates


_known = ContextVar[Mapping[str, CalendarSettings]]("calendars", default=frozendict())


class CalendarName(str):
    """A name in `except`. It carries its calendar if parsed within `using_calendars`, as stored definitions are."""

    calendar: CalendarSettings | None = None


@contextmanager
def using_calendars(calendars: Mapping[str, CalendarSettings]) -> Iterator[None]:
    with _known.set(calendars):
        yield


def _with_calendar(text: str) -> CalendarName:
    name = CalendarName(text)
    name.calendar = _known.get().get(text)
    return name


Except = Annotated[list[Annotated[Name, AfterValidator(_with_calendar)]], or_just_one(), Field(max_length=20)]


def calendars_of(names: Iterable[str]) -> dict[str, CalendarSettings]:
    return {str(name): name.calendar for name in names if isinstance(name, CalendarName) and name.calendar}


def day_off(names: Iterable[str], day: date) -> str:
    """Such as "Boxing Day, in calendar bank"; empty for a day that none of them has."""
    for name, calendar in calendars_of(names).items():
        if occasion := calendar.occasion(day):
            return f"{occasion}, in calendar {name}"
    return ""
