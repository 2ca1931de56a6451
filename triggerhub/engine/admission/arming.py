"""Sets a trigger's or job's clocks when it is made, changed, enabled or disabled."""

from typing import Any

from triggerhub.engine.admission import holding, joins
from triggerhub.engine.store import notices
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Job, Trigger
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.base import Join
from triggerhub.triggers.data_change import DataChangeTrigger
from triggerhub.triggers.schedule import Schedule
from triggerhub.values.errors import Conflict
from triggerhub.values.parameters import ArgumentError, Parameter, accept_values


def arm(unit: UnitOfWork, trigger: Trigger) -> None:
    """Start from now."""
    settings = trigger.settings
    trigger.next_slot = trigger.next_check_at = None
    if not all(node.enabled for node in unit.lineage(trigger)):
        return
    if isinstance(settings, Schedule):
        trigger.next_slot = settings.slot_after(unit.now, anchor=unit.now.replace(microsecond=0))
        trigger.next_check_at = settings.start_of(trigger.next_slot, trigger.pk)
    elif isinstance(settings, DataChangeTrigger):
        trigger.next_check_at = unit.now


def expect(unit: UnitOfWork, owner: Trigger | Job) -> None:
    """Start the time within which an execution has to succeed."""
    every = owner.settings.expect_every
    paused = isinstance(owner, Trigger) and not owner.enabled
    owner.overdue, owner.overdue_at = False, unit.now + every if every and not paused else None


def set_enabled(unit: UnitOfWork, trigger: Trigger, enabled: bool) -> None:
    if trigger.enabled == enabled:
        return
    trigger.enabled = enabled
    below = list(Trigger.objects.below(trigger).values_list("pk", flat=True)) if trigger.settings.children else []
    unit.lock(below)
    for node in (trigger, *map(unit.triggers.__getitem__, below)):
        arm(unit, node)
    expect(unit, trigger)
    holding.release(unit, trigger)


def check_redefinable(unit: UnitOfWork, trigger: Trigger, new: Join | None, parameters: dict[str, Parameter]) -> None:
    """Open joins stay, so a change that would strand one is refused."""
    old = trigger.settings.join
    if old is None or not unit.root(trigger).waiting:
        return
    compatible = new and new.key == old.key and set(new.inputs) >= set(old.inputs)
    for arguments in unit.decisions(join=trigger, status="waiting").values_list("arguments", flat=True):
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
    """Keep all the state that still means something."""
    new = trigger.settings
    other_data = trigger.source_id != old_source_id and isinstance(new, DataChangeTrigger)
    if other_data:
        trigger.baseline_id = trigger.fired_id = None
    if other_data or (new.type, new.timing) != (old.type, old.timing):
        arm(unit, trigger)
    if trigger.error and new.dump() != old.dump():  # It gets a fresh start, and fails again if it is no better.
        notices.forget_error(unit, trigger)
    if new.expect_every != old.expect_every:
        expect(unit, trigger)
    if new.join and old.join and new.join.within != old.join.within:
        for decision in unit.decisions(join=trigger, status="waiting"):
            joins.set_deadline(unit, new.join, decision)
            unit.touch(decision)
    set_enabled(unit, trigger, enabled)
    holding.release(unit, trigger)
