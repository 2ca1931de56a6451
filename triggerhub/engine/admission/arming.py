"""Sets a trigger's or job's timers when it is made, changed, enabled or disabled."""

from typing import Any

from triggerhub.engine.admission import holding, joins, owed_slots, regrouping
from triggerhub.engine.store import cursors, notices
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Job, Trigger
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.base import Join
from triggerhub.triggers.polling import Polling
from triggerhub.triggers.timing import Timer
from triggerhub.values.errors import Conflict
from triggerhub.values.parameters import ArgumentError, Parameter, accept_values


def arm(unit: UnitOfWork, trigger: Trigger) -> None:
    """Set the trigger's timer from now, or clear it if the trigger is paused."""
    enabled = all(node.enabled for node in unit.lineage(trigger))
    trigger.timer = trigger.settings.arm(unit.now, trigger.pk) if enabled else Timer()


def expect(unit: UnitOfWork, owner: Trigger | Job) -> None:
    """Restart the deadline of `expect_every` or `expect_by`."""
    owner.overdue, owner.overdue_at = False, None
    since = (owner if isinstance(owner, Job) else unit.jobs[owner.job_id]).after_maintenance(unit.now)
    if isinstance(owner, Job):
        owner.overdue_at = owner.settings.overdue_at(since, owner.last_success_at)
    elif owner.enabled and (every := owner.settings.expect_every):
        owner.overdue_at = owner.settings.expected_by(since, every, owner.next_slot)


def calendars_changed(unit: UnitOfWork, trigger: Trigger) -> None:
    """Recompute the trigger's timer and deadline after one of its calendars has changed."""
    trigger.timer = trigger.settings.rearm(trigger.timer, unit.now, trigger.pk)
    if not trigger.overdue:
        expect(unit, trigger)


def set_enabled(unit: UnitOfWork, trigger: Trigger, enabled: bool) -> None:
    if trigger.enabled == enabled:
        return
    trigger.enabled, trigger.pause_reason = enabled, ""
    below = list(Trigger.objects.below(trigger).values_list("pk", flat=True)) if trigger.settings.children else []
    unit.lock(below)
    for node in (trigger, *map(unit.triggers.__getitem__, below)):
        node.paused_slot = node.paused_slot or node.next_slot
        arm(unit, node)
        if node.next_check_at:
            owed_slots.after_pause(unit, node)
    expect(unit, trigger)
    holding.release(unit, trigger)


def check_redefinable(unit: UnitOfWork, trigger: Trigger, new: Join | None, parameters: dict[str, Parameter]) -> None:
    """Refuse a change that would keep an open join from ever completing."""
    old = trigger.settings.join
    if old is None or not unit.root(trigger).waiting:
        return
    compatible = new and new.key == old.key and set(new.inputs) >= set(old.inputs)
    for arguments in (decision.arguments for decision in joins.waiting(unit, join_id=trigger.pk)):
        if not compatible or not _takes(parameters, {name: arguments[name] for name in old.key if name in arguments}):
            raise Conflict(
                f"Trigger '{trigger}' has open joins that would never complete; discard them before this change."
            )


def _takes(parameters: dict[str, Parameter], values: dict[str, Any]) -> bool:
    try:
        accept_values(parameters, values)
    except ArgumentError:
        return False
    return True


def redefined(
    unit: UnitOfWork, trigger: Trigger, old: TriggerSettings, old_source_id: int | None, enabled: bool
) -> None:
    """Adjust a trigger's state to its new definition, keeping whatever still applies."""
    new = trigger.settings
    regrouping.redefined(unit, trigger, old)
    other_data = _what_is_polled(new, trigger.source_id) != _what_is_polled(old, old_source_id)
    if other_data:
        cursors.start_over(unit, trigger)
    elif isinstance(new, Polling):
        cursors.after_edit(unit, trigger)
    if other_data or (new.type, new.timing) != (old.type, old.timing):
        owed_slots.before_new_timing(unit, trigger, old)
        arm(unit, trigger)
    if trigger.error and new.dump() != old.dump():  # An edit clears the error. It returns if the edit did not fix it.
        notices.forget_error(unit, trigger)
    if new.expect_every != old.expect_every or (new.timing != old.timing and not trigger.overdue):
        expect(unit, trigger)
    if new.join and old.join and new.join.within != old.join.within:
        for decision in joins.waiting(unit, join_id=trigger.pk):
            joins.set_deadline(unit, new.join, decision)
            unit.touch(decision)
    set_enabled(unit, trigger, enabled)
    holding.release(unit, trigger)


def readable_again(unit: UnitOfWork, trigger: Trigger) -> None:
    """Restart the timers of a trigger whose definition was unreadable until now."""
    regrouping.redefined(unit, trigger, None)
    if trigger.next_slot and trigger.next_slot <= unit.now:
        trigger.next_check_at = unit.now
    else:
        arm(unit, trigger)
    expect(unit, trigger)
    if trigger.error:
        notices.forget_error(unit, trigger)


def _what_is_polled(settings: TriggerSettings, source_id: int | None) -> object:
    if not isinstance(settings, Polling):
        return None
    return settings.type, source_id if settings.needs_source else None, settings.cursor_scope
