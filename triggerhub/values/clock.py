"""Time zones, and wall-clock times around clock changes."""

from bisect import bisect_left
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator

from triggerhub.values.errors import suggest


def _check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ValueError(f"unknown time zone '{name}'{suggest(name, available_timezones())}") from None
    return name


Zone = Annotated[str, AfterValidator(_check_zone)]


def wall_time(instant: datetime, zone: ZoneInfo) -> datetime:
    return instant.astimezone(zone).replace(tzinfo=None, fold=0)


def instants(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """The instants at which the clock shows this time: one, two when clocks go back, none when they go forward."""
    first, second = _readings(wall, zone)
    return [first] if first == second else [first, second] if first < second else []


def first_instant(wall: datetime, zone: ZoneInfo) -> datetime:
    """When the clock first shows this time, or else jumps past it."""
    first, second = _readings(wall, zone)
    if first <= second:
        return first
    seconds = range(int(second.timestamp()), int(first.timestamp()) + 1)
    jump = bisect_left(seconds, wall, key=lambda second: wall_time(datetime.fromtimestamp(second, UTC), zone))
    return datetime.fromtimestamp(seconds[jump], UTC)


@lru_cache(maxsize=64)
def clock_changes(zone: ZoneInfo, start: date) -> list[tuple[datetime, datetime]]:
    """For each change within a year, what the clock is about to show and what it is set to."""

    def offset(second: int) -> timedelta:
        return datetime.fromtimestamp(second, zone).utcoffset() or timedelta(0)

    changes = []
    first = int(datetime.combine(start, time(0), UTC).timestamp())
    for day in range(first, first + 366 * 86400, 86400):
        if (before := offset(day)) != (after := offset(day + 86400)):
            jump = day + bisect_left(range(day, day + 86401), True, key=lambda second: offset(second) == after)
            at = datetime.fromtimestamp(jump, UTC).replace(tzinfo=None)
            changes.append((at + before, at + after))
    return changes


def _readings(wall: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    return wall.replace(tzinfo=zone, fold=0).astimezone(UTC), wall.replace(tzinfo=zone, fold=1).astimezone(UTC)


def rfc3339(instant: datetime) -> str:
    return instant.isoformat().replace("+00:00", "Z")
