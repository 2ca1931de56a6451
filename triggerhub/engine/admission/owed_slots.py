"""Slots that came due during a pause, or that an edit would erase. Each is run once or recorded as missed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from triggerhub.engine.admission import gate
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Decision, Trigger
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.timing import Due, Timer
from triggerhub.values.events import Event
from triggerhub.values.statuses import Reason

MOST_RUN = 10_000  # The most slots that an edit runs. The rest are recorded as missed.


def after_pause(unit: UnitOfWork, trigger: Trigger) -> None:
    """Deal with the slots that came due during the pause. Call this after the trigger is armed again."""
    first, trigger.paused_slot = trigger.paused_slot, None
    if first and first > unit.now:  # An interval that started afresh would lose this slot.
        trigger.timer = trigger.settings.rewound(Timer(first, first), unit.now, trigger.pk)
    elif first:
        if unit.root(trigger).settings.when_disabled == "hold":  # The pause counts as downtime, under `catch_up`.
            trigger.timer = Timer(unit.now, first)
        else:
            _decide(unit, trigger, trigger.settings.missed(first, unit.now, trigger.pk))


def before_new_timing(unit: UnitOfWork, trigger: Trigger, old: TriggerSettings) -> None:
    """Decide the slots due under the old settings. The trigger has its new settings, but still its old timer."""
    first, new_first = trigger.next_slot or trigger.paused_slot, trigger.settings.arm(unit.now, trigger.pk).slot
    if first and first <= unit.now:
        if trigger.next_slot and new_first and not old.unreadable:
            last_success = unit.root(trigger).last_success_slot
            step = old.fall_due(Due(trigger.pk, trigger.timer, unit.now, unit.now, MOST_RUN, True, 0, last_success))
            refuse_repeats(unit, trigger, step.events)
            _decide(unit, trigger, step.events)
            first = step.timer.slot or unit.now
        _decide(unit, trigger, old.missed(first, unit.now, trigger.pk))
    trigger.paused_slot = trigger.paused_slot and new_first
    if old.zone_of_slots not in (None, trigger.settings.zone_of_slots):  # Backfills need to know which days have run.
        trigger.earlier_zones = [*(trigger.earlier_zones or []), [unit.now.isoformat(), old.zone_of_slots]]


def refuse_repeats(unit: UnitOfWork, trigger: Trigger, due: Sequence[Event]) -> None:
    """Mark as replays the slots that have run already. They come due again after the clock is set back."""
    slots = {event.slot: event for event in due if event.slot}
    furthest = trigger.furthest_slot
    if again := [slot for slot in slots if furthest and slot <= furthest]:
        unit.flush()
        ran = Decision.objects.of(trigger).run_slots().filter(slot__in=again)
        for slot in filter(None, ran.values_list("slot", flat=True)):
            slots[slot].verdict = Reason.REPLAY, "This slot has run already, while the clock was ahead."
    trigger.furthest_slot = max(filter(None, (furthest, *slots)), default=None)


def _decide(unit: UnitOfWork, trigger: Trigger, events: Iterable[Event]) -> None:
    for event in events:
        gate.decide(unit, replace(event, kind=trigger.type))  # The edit may have changed its type.
