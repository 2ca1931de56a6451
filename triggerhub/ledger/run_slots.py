"""Which of a schedule's slots have run, also after they were archived or the schedule's times have moved."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from triggerhub.models import ArchivedSlots, Decision, Trigger
from triggerhub.triggers.schedule import Schedule

WIDEST_ZONE_GAP = timedelta(hours=26)


def already_run(trigger: Trigger, schedule: Schedule, slots: Sequence[datetime]) -> set[datetime]:
    """Which of these consecutive slots have run. A run at another time counts for the nearest slot on its day."""
    if not slots:
        return set()
    grid = [schedule.slot_before(slots[0], slots[0]), *slots, schedule.slot_after(slots[-1], slots[-1])]
    zone, found = ZoneInfo(schedule.timezone), set()
    earlier = [(datetime.fromisoformat(until), ZoneInfo(name)) for until, name in trigger.earlier_zones or ()]
    margin, exact = WIDEST_ZONE_GAP if earlier else timedelta(0), set(grid)
    for ran in _ran_between(trigger, grid[0] - margin, grid[-1] + margin, slots):
        # The schedule may have had another zone, so move the run to the same local time in today's zone.
        if ran not in exact:
            its_zone = next((old for until, old in earlier if ran <= until), zone)
            ran = ran.astimezone(its_zone).replace(tzinfo=zone).astimezone(UTC)
        index, day = bisect_left(grid, ran), ran.astimezone(zone).date()
        if near := [slot for slot in grid[max(0, index - 1) : index + 1] if slot.astimezone(zone).date() == day]:
            found.add(min((abs(slot - ran), slot) for slot in near)[1])
    return found.intersection(slots)


def _ran_between(trigger: Trigger, start: datetime, end: datetime, slots: Sequence[datetime]) -> Iterator[datetime]:
    recent = Decision.objects.run_slots().filter(trigger=trigger, slot__range=(start, end))
    yield from filter(None, recent.values_list("slot", flat=True))
    for row in ArchivedSlots.objects.filter(trigger=trigger, first__lte=end, last__gte=start):
        if row.step is None:
            yield row.first
        elif not row.step:
            yield from (slot for slot in slots if row.first <= slot <= row.last)
        else:
            indexes = range(max(0, (start - row.first) // row.step), (min(end, row.last) - row.first) // row.step + 1)
            yield from (row.first + index * row.step for index in indexes)


def note_archived(trigger_id: int, slots: set[datetime]) -> None:
    """Record archived slots; the trigger must be locked. Evenly spaced slots share one row."""
    row = ArchivedSlots.objects.filter(trigger=trigger_id).order_by("last").last()
    changed = {}
    for slot in sorted(slots):
        if row and slot > row.last and row.step in (None, slot - row.last):
            row.step, row.last = slot - row.last, slot
        else:
            row = ArchivedSlots(trigger_id=trigger_id, first=slot, last=slot)
        changed[id(row)] = row
    for row in changed.values():
        row.save()
