"""Sets a trigger's or job's clocks when it is made, changed, enabled or disabled."""

from typing import Any

from triggerhub.engine import holding, joins, notices
from triggerhub.engine.session import Session
from triggerhub.models import Job, Trigger
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.base import Join
from triggerhub.triggers.data_change import DataChangeTrigger
from triggerhub.triggers.schedule import Schedule
from triggerhub.values.errors import Conflict
from triggerhub.values.parameters import ArgumentError, Parameter, accept_values


def arm(session: Session, trigger: Trigger) -> None:
    """Start from now."""
    settings = trigger.settings
    trigger.next_slot = trigger.next_check_at = None
    if not all(node.enabled for node in session.lineage(trigger)):
        return
    if isinstance(settings, Schedule):
        trigger.next_slot = settings.slot_after(session.now, anchor=session.now.replace(microsecond=0))
        trigger.next_check_at = settings.start_of(trigger.next_slot, trigger.pk)
    elif isinstance(settings, DataChangeTrigger):
        trigger.next_check_at = session.now


def expect(session: Session, owner: Trigger | Job) -> None:
    """Start the time within which an execution has to succeed."""
    every = owner.settings.expect_every
    paused = isinstance(owner, Trigger) and not owner.enabled
    owner.overdue, owner.overdue_at = False, session.now + every if every and not paused else None


def set_enabled(session: Session, trigger: Trigger, enabled: bool) -> None:
    if trigger.enabled == enabled:
        return
    trigger.enabled = enabled
    below = list(Trigger.objects.below(trigger).values_list("pk", flat=True)) if trigger.settings.children else []
    session.lock(below)
    for node in (trigger, *map(session.triggers.__getitem__, below)):
        arm(session, node)
    expect(session, trigger)
    holding.release(session, trigger)


def check_redefinable(session: Session, trigger: Trigger, new: Join | None, parameters: dict[str, Parameter]) -> None:
    """Open joins stay, so a change that would strand one is refused."""
    old = trigger.settings.join
    if old is None or not session.root(trigger).waiting:
        return
    compatible = new and new.key == old.key and set(new.inputs) >= set(old.inputs)
    for arguments in session.decisions(join=trigger, status="waiting").values_list("arguments", flat=True):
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
    session: Session, trigger: Trigger, old: TriggerSettings, old_source_id: int | None, enabled: bool
) -> None:
    """Keep all the state that still means something."""
    new = trigger.settings
    other_data = trigger.source_id != old_source_id and isinstance(new, DataChangeTrigger)
    if other_data:
        trigger.baseline_id = trigger.fired_id = None
    if other_data or (new.type, new.timing) != (old.type, old.timing):
        arm(session, trigger)
    if trigger.error and new.dump() != old.dump():  # It gets a fresh start, and fails again if it is no better.
        notices.forget_error(session, trigger)
    if new.expect_every != old.expect_every:
        expect(session, trigger)
    if new.join and old.join and new.join.within != old.join.within:
        for decision in session.decisions(join=trigger, status="waiting"):
            joins.set_deadline(session, new.join, decision)
            session.touch(decision)
    set_enabled(session, trigger, enabled)
    holding.release(session, trigger)
