"""The hours and days on which a trigger may fire."""

from datetime import datetime, time, timedelta
from typing import Annotated, Any, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, PlainSerializer

from triggerhub.values.clock import Zone, first_instant, wall_time
from triggerhub.values.settings import Settings

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEK: tuple[Weekday, ...] = get_args(Weekday)


def _parse_time(value: Any) -> time:
    try:
        return time.fromisoformat(str(value).replace("24:00", "00:00").zfill(5)).replace(tzinfo=None)
    except ValueError:
        raise ValueError(f"'{value}' is not a time of day; write it like 22:00") from None


TimeOfDay = Annotated[
    time,
    BeforeValidator(_parse_time, json_schema_input_type=str),
    PlainSerializer(lambda value: value.isoformat("seconds" if value.second else "minutes"), return_type=str),
]


class Window(Settings):
    opens: TimeOfDay = Field(time(0), alias="from")
    """When the window opens."""
    closes: TimeOfDay = Field(time(0), alias="to")
    """When it closes; on the next day if that is not later."""
    days: list[Annotated[Weekday, BeforeValidator(lambda day: str(day).lower()[:3])]] = Field(list(WEEK), min_length=1)
    """The days on which it opens."""
    timezone: Zone = "UTC"
    """The zone of these times."""

    def next_open(self, now: datetime) -> datetime:
        """`now` if the window is open, or else when it opens."""
        zone = ZoneInfo(self.timezone)
        day = wall_time(now, zone).date() - timedelta(days=1)
        while True:
            opens = first_instant(datetime.combine(day, self.opens), zone)
            closes = first_instant(datetime.combine(day + timedelta(self.closes <= self.opens), self.closes), zone)
            if WEEK[day.weekday()] in self.days and max(opens, now) < closes:
                return max(opens, now)
            day += timedelta(days=1)
