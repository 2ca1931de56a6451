"""What cron and interval triggers share: slots, and the payload of each."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice, pairwise, takewhile
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from triggerhub.triggers.base import TriggerSettings
from triggerhub.triggers.common_keys import WhenBusy
from triggerhub.triggers.timing import Due, Step, Timer
from triggerhub.values.calendars import Except, calendars_of, day_off
from triggerhub.values.clock import Zone, first_instant, rfc3339
from triggerhub.values.durations import Duration
from triggerhub.values.events import Event, Sender
from triggerhub.values.headings import Heading
from triggerhub.values.paths import MISSING, find
from triggerhub.values.settings import Misplaced, policy
from triggerhub.values.statuses import Reason

TICK = timedelta(microseconds=1)
MOST_COUNTED = 3000  # Counting cron slots means finding each.
MOST_HELD = 1000  # Under `catch_up: all`, further slots stay due until these have run.


class Schedule(TriggerSettings):
    """In these methods, `anchor` is any one slot. An interval counts from it; cron ignores it."""

    recurs = True

    timezone: Zone = "UTC"
    """The zone of the schedule and of the times in its payload."""
    catch_up: Annotated[Literal["latest", "all", "none"], Heading.TIMING] = "latest"
    """Which of the slots that were missed in downtime are run."""
    jitter: Annotated[Duration | None, Heading.TIMING] = None
    """Start each slot up to this much later, to spread load."""
    calendars: Except = Field([], alias="except")
    """Calendars on whose days, in its zone, it has no slots."""

    @model_validator(mode="after")
    @policy
    def _check_debounce(self) -> Self:
        if self.debounce and self.catch_up == "all":
            raise Misplaced("debounce", "cannot be combined with catch_up: all, which runs every slot")
        return self

    @property
    def busy_policy(self) -> WhenBusy:
        return self.when_busy or "latest"

    @property
    def calendar_names(self) -> list[str]:
        return self.calendars

    @property
    def days_off(self) -> object:
        """Equal for two schedules that leave out the same days."""
        return (self.timezone, repr(calendars_of(self.calendars))) if self.calendars else None

    def time_after(self, instant: datetime, anchor: datetime) -> datetime:
        """The next slot, if no calendar left any out."""
        raise NotImplementedError

    def time_before(self, instant: datetime, anchor: datetime) -> datetime:
        raise NotImplementedError

    def slot_after(self, instant: datetime, anchor: datetime) -> datetime:
        slot = self.time_after(instant, anchor)
        while self.calendars and day_off(self.calendars, day := self._day_of(slot)):
            slot = self.time_after(self._start_of_day(day + timedelta(days=1)) - TICK, anchor)
        return slot

    def slot_before(self, instant: datetime, anchor: datetime) -> datetime:
        slot = self.time_before(instant, anchor)
        while self.calendars and day_off(self.calendars, day := self._day_of(slot)):
            slot = self.time_before(self._start_of_day(day), anchor)
        return slot

    def left_out(self, start: datetime, end: datetime, anchor: datetime) -> Iterator[tuple[date, str]]:
        """The days between two instants on which a calendar takes its slots away, each with the occasion."""
        while self.calendars and (slot := self.time_after(start, anchor)) < end:
            if occasion := day_off(self.calendars, day := self._day_of(slot)):
                yield day, occasion
            start = self._start_of_day(day + timedelta(days=1)) - TICK

    def _day_of(self, slot: datetime) -> date:
        return slot.astimezone(ZoneInfo(self.timezone)).date()

    def _start_of_day(self, day: date) -> datetime:
        return first_instant(datetime.combine(day, time(0)), ZoneInfo(self.timezone))

    def _excepting(self) -> str:
        return f", except the days of {' and '.join(self.calendars)}" if self.calendars else ""

    def expected_by(self, since: datetime, every: timedelta, slot: datetime | None) -> datetime:
        """A pause between slots, such as the night, counts only as much as the usual gap between them."""
        slots = list(islice(self.slots_from(self.slot_after(since, slot or since)), 4))
        gap = min(later - earlier for earlier, later in pairwise(slots))
        return max(super().expected_by(since, every, slot), slots[0] + (every - gap if every > gap else every))

    def arguments_at(self, slot: datetime) -> dict[str, Any]:
        """What it maps from a slot's payload."""
        payload = self.payload(slot, None)
        found = {name: find(field.path, payload) for name, field in self.mapping().items()}
        return {name: value for name, value in found.items() if value not in (MISSING, None)}

    def slots_from(self, slot: datetime) -> Iterator[datetime]:
        while True:
            yield slot
            slot = self.slot_after(slot, slot)

    def count_slots(self, first: datetime, before: datetime, most: int) -> int:
        """How many there are from one slot up to an instant; counting may stop at `most`."""
        return next(count for count, slot in enumerate(self.slots_from(first)) if slot >= before or count == most)

    def start_of(self, slot: datetime, seed: int) -> datetime:
        """The slot's start with jitter. It is the same on every scheduler, and always before the next slot."""
        if not self.jitter:
            return slot
        spread = min(self.jitter, self.slot_after(slot, slot) - slot)
        return slot + timedelta(milliseconds=random.Random(f"{seed} {slot}").random() * spread.total_seconds() * 999)

    def payload(self, slot: datetime, last_success: datetime | None) -> dict[str, Any]:
        return _payload(self.timezone, slot, self.slot_before(slot, slot), last_success)

    def slot_event(self, trigger_id: int, slot: datetime, last_success: datetime | None) -> Event:
        return Event(
            self.type,
            trigger_id,
            id=slot_id(slot),
            sender=Sender.CLOCK,
            payload=self.payload(slot, last_success),
            max_parallel=int(self.catch_up == "all"),
            slot=slot,
        )

    def fired_by_hand(
        self, event: Event, namespace: str, now: Callable[[], datetime], last_success_slot: datetime | None
    ) -> Event:
        if not isinstance(event.payload, dict | None):
            return event
        payload = self.payload(now().replace(microsecond=0), last_success_slot)
        return replace(event, payload=payload | (event.payload or {}))

    @property
    def zone_of_slots(self) -> str:
        return self.timezone

    def arm(self, now: datetime, trigger_id: int) -> Timer:
        return self._timer(self.slot_after(now, anchor=now.replace(microsecond=0)), trigger_id)

    def rearm(self, timer: Timer, now: datetime, trigger_id: int) -> Timer:
        if timer.slot is None or (timer.slot <= now and not day_off(self.calendars, self._day_of(timer.slot))):
            return timer
        return self._timer(self.slot_after(min(now, timer.slot), timer.slot), trigger_id)

    def _timer(self, slot: datetime, trigger_id: int) -> Timer:
        return Timer(self.start_of(slot, trigger_id), slot)

    def fall_due(self, due: Due) -> Step:
        first, now, id = due.timer.slot, due.now, due.trigger_id
        assert first
        if not due.has_room or (self.catch_up == "all" and due.held >= MOST_HELD):
            return Step(Timer(now + timedelta(seconds=1), first))
        missed: list[Event] = []
        if self.catch_up == "all":
            slots = list(islice(takewhile(lambda slot: slot <= now, self.slots_from(first)), due.most_events))
            following = self.slot_after(slots[-1], first)
        else:
            following = self.slot_after(now, first)
            latest = first if self.slot_after(first, first) > now else self.slot_before(now + TICK, first)
            runs = self.catch_up == "latest" or self.start_of(latest, id) >= due.awake_since
            slots = [latest] if runs else []
            missed = self.missed(first, latest if runs else following, id)
        events = [self.slot_event(id, slot, due.last_success_slot) for slot in slots]
        return Step(self._timer(following, id), missed + events)

    def rewound(self, timer: Timer, now: datetime, trigger_id: int) -> Timer:
        assert timer.slot
        return self._timer(min(timer.slot, self.slot_after(now, anchor=timer.slot)), trigger_id)

    def missed(self, first: datetime, before: datetime, trigger_id: int) -> list[Event]:
        if first >= before:
            return []
        count, last = self.count_slots(first, before, MOST_COUNTED), self.slot_before(before, first)
        amount = f"{'At least ' if count == MOST_COUNTED else ''}{count} slot{'s were' if count > 1 else ' was'}"
        event = Event(self.type, trigger_id, id=f"missed:{rfc3339(first)}", sender=Sender.CLOCK)
        event.verdict = Reason.MISSED, f"{amount} missed, from {rfc3339(first)} to {rfc3339(last)}."
        event.details = {"count": count, "first": rfc3339(first), "last": rfc3339(last)}
        return [event]


def slot_id(slot: datetime) -> str:
    return f"slot:{rfc3339(slot)}"


@lru_cache(maxsize=64)
def _payload(timezone: str, slot: datetime, before: datetime, last_success: datetime | None) -> dict[str, Any]:
    """Shared by the triggers that are due together, so it must not be changed."""
    zone = ZoneInfo(timezone)
    local, previous = slot.astimezone(zone), before.astimezone(zone)
    return {
        "scheduled_time": rfc3339(local),
        "previous_time": rfc3339(previous),
        "last_success_time": last_success and rfc3339(last_success.astimezone(zone)),
        "date": local.date().isoformat(),
        "previous_date": previous.date().isoformat(),
        "hour": f"{local:%Y-%m-%dT%H}",
        "week": f"{local:%G-W%V}",
        "month": f"{local:%Y-%m}",
    }
