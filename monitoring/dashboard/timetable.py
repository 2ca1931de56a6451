"""Which schedules start in each minute of the coming day."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Count, Sum

from monitoring.dashboard.cache_key import definitions
from triggerhub.models import Trigger
from triggerhub.models.trigger import Triggers
from triggerhub.triggers.schedule import Schedule
from triggerhub.values.roles import Access

MINUTE, SECOND = timedelta(minutes=1), timedelta(seconds=1)
MINUTES = 25 * 60  # From the start of this hour, so that it covers 24 hours from any moment in it.


class Timetable(NamedTuple):
    start: datetime
    counts: list[int]
    """For each minute, how many triggers start in it."""
    groups: list[tuple[frozenset[int], list[int]]]
    """Pairs of a set of minutes and the triggers that start in exactly those minutes."""

    def starting(self, minutes: range) -> list[int]:
        return sorted(id for own, ids in self.groups if not own.isdisjoint(minutes) for id in ids)


def timetable(access: Access, now: datetime) -> Timetable:
    # Pausing changes no definition, so the key also holds a checksum of the schedules that are on.
    checksum = _scheduled(access).aggregate(Count("pk"), Sum("pk"))
    hour = now.replace(minute=0, second=0, microsecond=0)
    return _timetable(tuple(sorted(access.roles.items())), hour, (definitions(), *checksum.values()))


def _scheduled(access: Access) -> Triggers:
    return Trigger.objects.visible_to(access).exclude(next_slot=None)


@lru_cache(maxsize=8)
def _timetable(roles: tuple[tuple[str, str], ...], start: datetime, _: object) -> Timetable:
    slots: dict[object, tuple[datetime, ...]] = {}
    plain: dict[object, frozenset[int]] = {}
    groups = defaultdict(list)
    for trigger in _scheduled(Access("", dict(roles))).only("spec", "next_slot"):
        schedule = trigger.settings
        if schedule.unreadable:
            continue
        assert isinstance(schedule, Schedule) and trigger.next_slot
        timing = schedule.timing, trigger.next_slot
        if timing not in slots:
            slots[timing] = tuple(_slots(schedule, start, trigger.next_slot))
            plain[timing] = frozenset((slot - start) // MINUTE for slot in slots[timing])
        if schedule.jitter:
            minutes = frozenset((schedule.start_of(slot, trigger.pk) - start) // MINUTE for slot in slots[timing])
        else:
            minutes = plain[timing]
        groups[minutes].append(trigger.pk)
    counts: Counter[int] = Counter()
    for minutes, ids in groups.items():
        counts.update(dict.fromkeys(minutes, len(ids)))
    return Timetable(start, [counts[minute] for minute in range(MINUTES)], list(groups.items()))


def _slots(schedule: Schedule, start: datetime, anchor: datetime) -> Iterator[datetime]:
    """The schedule's slots, but only the first in each minute."""
    slot = anchor if anchor >= start else schedule.slot_after(start - SECOND, anchor)
    while slot < start + MINUTES * MINUTE:
        yield slot
        slot = schedule.slot_after(max(slot, slot.replace(second=59, microsecond=0)), anchor)
