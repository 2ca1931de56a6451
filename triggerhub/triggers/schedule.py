"""What cron and interval triggers share: slots, and the payload of each."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice, takewhile
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from triggerhub.triggers.base import TriggerSettings, WhenBusy
from triggerhub.triggers.timing import Due, Step, Timer
from triggerhub.values.clock import Zone, rfc3339
from triggerhub.values.durations import Duration
from triggerhub.values.events import Event, Sender
from triggerhub.values.headings import Heading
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

    @property
    def busy_policy(self) -> WhenBusy:
        return self.when_busy or "latest"

    def slot_after(self, instant: datetime, anchor: datetime) -> datetime:
        raise NotImplementedError

    def slot_before(self, instant: datetime, anchor: datetime) -> datetime:
        raise NotImplementedError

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

    def arm(self, now: datetime, trigger_id: int) -> Timer:
        return self._timer(self.slot_after(now, anchor=now.replace(microsecond=0)), trigger_id)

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
