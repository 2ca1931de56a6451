"""What cron and interval triggers share: slots, and the payload of each."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, Literal
from zoneinfo import ZoneInfo

from triggerhub.triggers.base import TriggerSettings, WhenBusy
from triggerhub.values.clock import Zone, rfc3339
from triggerhub.values.durations import Duration


class Schedule(TriggerSettings):
    """`anchor`, below, is any one slot. An interval counts from it; cron has no use for it."""

    timezone: Zone = "UTC"
    """The zone of the schedule and of the times in its payload."""
    catch_up: Literal["latest", "all", "none"] = "latest"
    """Which of the slots that were missed in downtime are run."""
    jitter: Duration | None = None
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
        """The same on every scheduler, and always before the next slot."""
        if not self.jitter:
            return slot
        spread = min(self.jitter, self.slot_after(slot, slot) - slot)
        return slot + timedelta(milliseconds=random.Random(f"{seed} {slot}").random() * spread.total_seconds() * 999)

    def payload(self, slot: datetime, last_success: datetime | None) -> dict[str, Any]:
        return _payload(self.timezone, slot, self.slot_before(slot, slot), last_success)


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
