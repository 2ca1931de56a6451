"""A schedule's due slots, as events."""

from datetime import datetime, timedelta
from itertools import islice, takewhile

from triggerhub.engine.admission import gate
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Trigger
from triggerhub.triggers.schedule import Schedule
from triggerhub.values.clock import rfc3339
from triggerhub.values.events import Event, Sender

TICK = timedelta(microseconds=1)
MOST_COUNTED = 3000  # Counting cron slots means finding each.
CATCH_UP_BATCH = 200


def slot_event(trigger: Trigger, schedule: Schedule, slot: datetime, last_success: datetime | None) -> Event:
    return Event(
        trigger.type,
        trigger.pk,
        id=slot_id(slot),
        sender=Sender.CLOCK,
        payload=schedule.payload(slot, last_success),
        max_parallel=int(schedule.catch_up == "all"),
        details={"slot": rfc3339(slot)},
    )


def slot_id(slot: datetime) -> str:
    return f"slot:{rfc3339(slot)}"


def fire_due(unit: UnitOfWork, trigger: Trigger, schedule: Schedule, awake_since: datetime, most: int) -> None:
    """`awake_since` is when the last downtime ended."""
    first, now, root = trigger.next_slot, unit.now, unit.root(trigger)
    assert first
    no_room = unit.ledger_full and unit.jobs[root.job_id].kind != "notify"
    if no_room or (schedule.catch_up == "all" and root.held >= 5 * CATCH_UP_BATCH):
        trigger.next_check_at = now + timedelta(seconds=1)  # The slots stay due, and take no room meanwhile.
        return
    if schedule.catch_up == "all":
        slots = list(islice(takewhile(lambda slot: slot <= now, schedule.slots_from(first)), most))
        following = schedule.slot_after(slots[-1], first)
    else:
        following = schedule.slot_after(now, first)
        latest = first if schedule.slot_after(first, first) > now else schedule.slot_before(now + TICK, first)
        runs = schedule.catch_up == "latest" or schedule.start_of(latest, trigger.pk) >= awake_since
        slots = [latest] if runs else []
        _record_missed(unit, trigger, schedule, first, before=latest if runs else following)
    for slot in slots:
        gate.decide(unit, slot_event(trigger, schedule, slot, root.last_success_slot))
    trigger.next_slot, trigger.next_check_at = following, schedule.start_of(following, trigger.pk)


def _record_missed(unit: UnitOfWork, trigger: Trigger, schedule: Schedule, first: datetime, before: datetime) -> None:
    if first < before:
        count = schedule.count_slots(first, before, MOST_COUNTED)
        last = schedule.slot_before(before, first)
        amount = f"{'At least ' if count == MOST_COUNTED else ''}{count} slot{'s were' if count > 1 else ' was'}"
        event = Event(trigger.type, trigger.pk, id=f"missed:{rfc3339(first)}", sender=Sender.CLOCK)
        event.verdict = "missed", f"{amount} missed, from {rfc3339(first)} to {rfc3339(last)}."
        event.details = {"count": count, "first": rfc3339(first), "last": rfc3339(last)}
        gate.decide(unit, event)
