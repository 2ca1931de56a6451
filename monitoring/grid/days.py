"""Columns that are days. Every day of the range has one, and the schedules say on which a run was due."""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from triggerhub.models import Trigger
from triggerhub.triggers.schedule import TICK, Schedule
from triggerhub.values.clock import first_instant

DAY = re.compile(r"\d{4}-\d\d-\d\d")
MOST_SLOTS = 500


def as_day(text: object) -> date | None:
    try:
        day = date.fromisoformat(str(text)) if DAY.fullmatch(str(text)) else None
    except ValueError:
        return None
    return day if day and 1971 <= day.year <= 9000 else None


def schedules_of(jobs: Collection[int], argument: str) -> list[Trigger]:
    """The schedules of these jobs that map a date to the argument."""
    timed = Trigger.objects.filter(job__in=jobs, type__in=("cron", "interval")).order_by("pk")
    mapping = (row for row in timed if isinstance(row.settings, Schedule) and argument in row.settings.mapping())
    return [row for row in mapping if as_day(_day_at(row, argument, row.slot_anchor))]


def last_due(trigger: Trigger, argument: str, now: datetime) -> str:
    assert isinstance(trigger.settings, Schedule)
    return _day_at(trigger, argument, trigger.settings.slot_before(now, trigger.slot_anchor))


def due_days(trigger: Trigger, argument: str, first: date, last: date, now: datetime) -> dict[str, datetime]:
    """The days in the range for which the schedule had a slot, each with its first slot."""
    schedule, found = trigger.settings, dict[str, datetime]()
    assert isinstance(schedule, Schedule)
    zone = ZoneInfo(schedule.timezone)
    slot = schedule.slot_after(datetime.combine(first - timedelta(days=2), time(0), UTC), trigger.slot_anchor)
    for _ in range(MOST_SLOTS):
        if slot > now or (day := _day_at(trigger, argument, slot)) > last.isoformat():
            break
        if day >= first.isoformat():
            found.setdefault(day, slot)
        midnight = first_instant(datetime.combine(slot.astimezone(zone).date() + timedelta(days=1), time(0)), zone)
        slot = schedule.slot_after(midnight - TICK, slot)
    return found


def _day_at(trigger: Trigger, argument: str, slot: datetime) -> str:
    assert isinstance(trigger.settings, Schedule)
    return str(trigger.settings.arguments_at(slot).get(argument, ""))
