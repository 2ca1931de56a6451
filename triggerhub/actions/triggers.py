"""An operator's controls on a trigger."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from triggerhub.engine.admission import arming, holding, joins, kept, keys, regrouping
from triggerhub.engine.runs.backfills import count_result
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import audit, cursors
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import skipped
from triggerhub.engine.timers import polls
from triggerhub.models import Profile, Trigger
from triggerhub.triggers.data_change import DataChangeTrigger
from triggerhub.triggers.polling import Polling
from triggerhub.values.errors import Conflict, NotFound
from triggerhub.values.roles import OPERATOR, Access
from triggerhub.values.statuses import Reason, Status

BUSY = "Nothing was checked: it is busy, and checks when it is free."


@contextmanager
def operating(access: Access, action: str, trigger: Trigger, **details: Any) -> Iterator[tuple[UnitOfWork, Trigger]]:
    """Check the role, yield the trigger freshly read and locked, and write the audit entry."""
    access.require(OPERATOR, trigger.namespace)
    with unit_of_work() as unit:
        yield unit, unit.trigger(trigger.pk)
        audit.note(unit, access.name, action, trigger, **details)


@restartable
def set_enabled(access: Access, trigger: Trigger, enabled: bool) -> str | None:
    """On resuming, gives a sentence on the events that it kept during the pause, if there are any."""
    with operating(access, "enable" if enabled else "disable", trigger) as (unit, trigger):
        arming.set_enabled(unit, trigger, enabled)
        return kept.reminder(trigger) if enabled else None


@restartable
def reset_cooldown(access: Access, trigger: Trigger, key: str | None = None) -> None:
    """End the cooldown, reset the count of failures, and release held events, for one key or all."""
    with operating(access, "reset cooldown", trigger, **{"key": key} if key else {}) as (unit, trigger):
        root = unit.root(trigger)
        if key is not None:
            found = root.keys.filter(pk=key).first() if key.isalnum() else None
            if found is None:
                raise NotFound(f"Trigger '{root}' has no such key; it may be idle by now.")
            keys.reset(unit, root, found := unit.key(found))
            holding.release_held(unit, root, found)
            return
        if root.settings.per:
            keys.reset_all(unit, root)
        unit.lock(Trigger.objects.below(root).values_list("pk", flat=True))
        for node in unit.triggers.values():
            if isinstance(node.settings, Polling) and node.next_check_at == root.cooldown_until is not None:
                node.next_check_at = unit.now
        root.cooldown_until, root.failures = unit.now, 0
        holding.release(unit, root)


@restartable
def evaluate(access: Access, trigger: Trigger) -> str:
    """Run the trigger's next check now. Returns a sentence that says what was done."""
    with operating(access, "evaluate", trigger) as (unit, trigger):
        root = unit.root(trigger)
        joins.pass_deadlines(unit, root)
        holding.release(unit, root)
        unit.lock(Trigger.objects.below(trigger).values_list("pk", flat=True))
        message = "It has no source to check; nothing that was due is waiting."
        for node in list(unit.triggers.values()):
            if isinstance(node.settings, Polling) and trigger in unit.lineage(node):
                if node.next_check_at is None:
                    raise Conflict(f"Trigger '{node}' is paused.")
                under_way = polls.request(unit, node, afresh=True)
                message = "A worker is checking its source." if under_way else BUSY
        return message


@restartable
def accept_baseline(access: Access, trigger: Trigger, profile: int | None = None) -> str:
    """Take one of its source's profiles as normal, by default the latest. Gives a sentence on what that was."""
    with operating(access, "accept baseline", trigger) as (unit, trigger):
        profiles = Profile.objects.filter(source=trigger.source_id).values_list("pk", flat=True)
        latest = profiles.order_by("id").last()
        if not isinstance(trigger.settings, DataChangeTrigger) or latest is None:
            raise Conflict("Only a data_change trigger that has checked its source has a profile to accept.")
        if profile and not profiles.filter(pk=profile).exists():
            raise Conflict(f"Its source has no profile {profile}; look at the present one.")
        cursors.replace(unit, trigger, {"baseline": profile or latest})
        if profile not in (None, latest):
            return "That profile is its baseline. The source has changed since, and the next check compares the two."
        root = unit.root(trigger)
        root.failure_accepted, root.failures = root.last_status == Status.FAILED, 0
        if trigger.error and trigger.next_check_at:  # The old baseline may have been the cause.
            trigger.next_check_at = unit.now
        return "The present profile is its baseline."


@restartable
def discard_join(access: Access, trigger: Trigger, key: str | None = None, seen: datetime | None = None) -> int:
    """One open join by its id, or all of this trigger's. Gives the number of events dropped."""
    with operating(access, "discard join", trigger, join=key) as (unit, trigger):
        at: dict[str, Any] = {"join": trigger} if key or trigger.parent_id else {"trigger": trigger}
        at |= arrived_by(seen) | ({"join_key": key} if key else {})
        waiting = joins.waiting(unit, **at)
        if key and not waiting:
            raise NotFound(f"Trigger '{trigger}' has no such open join.")
        for decision in waiting:
            unit.rule(decision, skipped(Reason.DISCARDED, f"Its join was discarded by {access.name}."))
        return len(waiting)


@restartable
def discard_held(access: Access, trigger: Trigger, seen: datetime | None = None) -> int:
    """Gives the number of events dropped."""
    with operating(access, "discard held", trigger) as (unit, trigger):
        return drop_held(unit, access, trigger, **arrived_by(seen))


def drop_held(unit: UnitOfWork, access: Access, trigger: Trigger, **match: Any) -> int:
    held = unit.held(trigger, **match)
    unit.load_keys_of(held)
    for decision in held:
        unit.rule(decision, skipped(Reason.DISCARDED, f"Discarded by {access.name}."))
    for id, number in Counter(decision.backfill for decision in held).items():
        count_result(id, "cancelled", number)
    if trigger.settings.batch and any(not decision.backfill for decision in held):
        regrouping.rebatch(unit, trigger)
    holding.release(unit, trigger)
    return len(held)


def arrived_by(seen: datetime | None) -> dict[str, Any]:
    """A filter that keeps events which arrived after the caller last looked from being discarded."""
    return {"created_at__lte": seen} if seen else {}
