"""An operator's controls on a trigger."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from triggerhub.engine import arming, audit, data_checks, holding, joins
from triggerhub.engine.backfills import count_result
from triggerhub.engine.locks import restartable
from triggerhub.engine.session import Session
from triggerhub.engine.transaction import session_scope
from triggerhub.engine.verdict import Verdict
from triggerhub.models import Profile, Trigger
from triggerhub.triggers.data_change import DataChangeTrigger
from triggerhub.values.errors import Conflict, NotFound
from triggerhub.values.roles import OPERATOR, Access


@contextmanager
def operating(access: Access, action: str, trigger: Trigger, **details: Any) -> Iterator[tuple[Session, Trigger]]:
    """The trigger as it is now, locked, with the role checked and the action on record."""
    access.require(OPERATOR, trigger.namespace)
    with session_scope() as session:
        yield session, session.trigger(trigger.pk)
        audit.note(session, access.name, action, trigger, **details)


@restartable
def set_enabled(access: Access, trigger: Trigger, enabled: bool) -> None:
    with operating(access, "enable" if enabled else "disable", trigger) as (session, trigger):
        arming.set_enabled(session, trigger, enabled)


@restartable
def reset_cooldown(access: Access, trigger: Trigger) -> None:
    """End it, forget the failures, and release what is held."""
    with operating(access, "reset cooldown", trigger) as (session, trigger):
        root = session.root(trigger)
        watchers = Trigger.objects.below(root).filter(type="data_change").values_list("pk", flat=True)
        session.lock(watchers)
        for node in session.triggers.values():
            if node.type == "data_change" and node.next_check_at == root.cooldown_until is not None:
                node.next_check_at = session.now
        root.cooldown_until, root.failures = session.now, 0
        holding.release(session, root)


@restartable
def evaluate(access: Access, trigger: Trigger) -> str:
    """Do now what it would do at its next look. Gives a sentence on what that is."""
    with operating(access, "evaluate", trigger) as (session, trigger):
        root = session.root(trigger)
        joins.pass_deadlines(session, root)
        holding.release(session, root)
        session.lock(Trigger.objects.below(trigger).values_list("pk", flat=True))
        message = "It has no source to check; nothing that was due is waiting."
        for node in list(session.triggers.values()):
            if isinstance(node.settings, DataChangeTrigger) and trigger in session.lineage(node):
                if node.next_check_at is None:
                    raise Conflict(f"Trigger '{node}' is disabled.")
                data_checks.begin(session, node, node.settings, afresh=True)
                message = (
                    "A worker is checking its source." if node.checking else "It is busy, and checks when it is free."
                )
        return message


@restartable
def accept_baseline(access: Access, trigger: Trigger) -> None:
    """Take the source's latest profile as normal."""
    with operating(access, "accept baseline", trigger) as (_, trigger):
        present = Profile.objects.filter(source=trigger.source_id).order_by("id").last()
        if trigger.type != "data_change" or present is None:
            raise Conflict("Only a data_change trigger that has checked its source has a profile to accept.")
        trigger.baseline_id, trigger.fired_id = present.pk, None


@restartable
def discard_join(access: Access, trigger: Trigger, key: str | None = None) -> int:
    """One open join by its id, or all of this trigger's. Gives the number of events dropped."""
    with operating(access, "discard join", trigger, join=key) as (session, trigger):
        at = {"join": trigger} if key or trigger.parent_id else {"trigger": trigger}
        waiting = list(session.decisions(status="waiting", **at, **({"join_key": key} if key else {})))
        if key and not waiting:
            raise NotFound(f"Trigger '{trigger}' has no such open join.")
        for decision in waiting:
            session.rule(decision, Verdict("skipped", "discarded", f"Its join was discarded by {access.name}."))
        return len(waiting)


@restartable
def discard_held(access: Access, trigger: Trigger, backfill: int | None = None) -> int:
    """All that it holds, or what is left of one backfill. Gives the number of events dropped."""
    action = "cancel backfill" if backfill else "discard held"
    with operating(access, action, trigger) as (session, trigger):
        held = list(session.decisions(trigger=trigger, status="held", **({"backfill": backfill} if backfill else {})))
        for decision in held:
            session.rule(decision, Verdict("skipped", "discarded", f"Discarded by {access.name}."))
        for id, count in Counter(decision.backfill for decision in held).items():
            count_result(id, "cancelled", count)
        holding.release(session, trigger)
        return len(held)
