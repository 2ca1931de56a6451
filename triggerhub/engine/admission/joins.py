"""Open joins. Each is the waiting decisions that share a trigger and a key."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from triggerhub.engine.admission.arguments import Derived, OpenJoin
from triggerhub.engine.store import notices
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import skipped
from triggerhub.models import Decision, Trigger
from triggerhub.triggers.base import Join
from triggerhub.values.clock import rfc3339
from triggerhub.values.statuses import DecisionStatus, Reason

OVERDUE_AFTER = timedelta(days=1)


def waiting(unit: UnitOfWork, order: tuple[str, ...] = (), most: int | None = None, **match: Any) -> list[Decision]:
    return unit.decisions(order, most, status=DecisionStatus.WAITING, **match)


def waiting_at(unit: UnitOfWork, join: Trigger, key: str) -> list[Decision]:
    return waiting(unit, join_key=key, join_id=join.pk) if unit.root(join).waiting else []


def carry_inputs(decision: Decision, input: str, joined: Sequence[Decision]) -> None:
    """Record on a decision all its inputs: its own event, and those that it has joined."""
    own = {
        "input": ".".join(filter(None, [decision.trigger_name.partition(".")[2], input])),
        "event_id": decision.event_id,
        "decision_id": str(decision.id),
        "at": rfc3339(decision.created_at),
        "execution_id": decision.caused_by_id and str(decision.caused_by_id),
    }
    decision.details["inputs"] = [*(earlier for other in joined for earlier in other.details["inputs"]), own]
    for other in joined:
        decision.depth = max(decision.depth, other.depth)
        if other.marks:
            decision.marks = other.marks | (decision.marks or {})


def use_up(unit: UnitOfWork, derived: Derived, decision: Decision) -> None:
    for older in derived.superseded:
        unit.rule(older, skipped(Reason.SUPERSEDED, f"Superseded by the later event {decision.event_id}."))
    joined = skipped(Reason.MERGED, f"Joined with event {decision.event_id}, which completed it.")
    for other in derived.joined:
        other.execution_id, other.details["joined_in"] = decision.execution_id, str(decision.id)
        if decision.status == DecisionStatus.SKIPPED:
            unit.rule(other, skipped(Reason(decision.reason), f"{joined.message} {decision.message}"))
        else:
            unit.rule(other, joined)


def wait(unit: UnitOfWork, open_join: OpenJoin, decision: Decision) -> None:
    decision.join_id, decision.join_input, decision.join_key = open_join.trigger.pk, open_join.input, open_join.key
    join = open_join.trigger.settings.join
    assert join
    if join.within or not open_join.waiting:
        set_deadline(unit, join, decision)
    elif older := open_join.waiting.get(open_join.input):
        decision.until = older.until  # Keep the first deadline, so that a join becomes overdue only once.


def set_deadline(unit: UnitOfWork, join: Join, decision: Decision) -> None:
    patience = join.within or (OVERDUE_AFTER if join.key else None)
    since = unit.jobs[unit.triggers[decision.trigger_id or 0].job_id].after_maintenance(decision.created_at)
    decision.until = since + patience if patience else None
    if decision.until and decision.trigger_id:
        root = unit.triggers[decision.trigger_id]
        root.join_due_at = min(root.join_due_at or decision.until, decision.until)


def pass_deadlines(unit: UnitOfWork, root: Trigger) -> None:
    while root.join_due_at and root.join_due_at <= unit.now:
        root.join_due_at = None
        for decision in waiting(unit, ("until",), 500, trigger_id=root.pk, until__isnull=False):
            root.join_due_at = decision.until
            if decision.until and decision.until > unit.now:
                break
            _pass_deadline(unit, decision)


def _pass_deadline(unit: UnitOfWork, decision: Decision) -> None:
    assert decision.join_id
    trigger = unit.trigger(decision.join_id)
    join = trigger.settings.join
    assert join
    key = describe_key(join, decision.arguments)
    subject = f"The join of {trigger.name}{f' for {key}' if key else ''}"
    if join.within:
        unit.rule(decision, skipped(Reason.EXPIRED, "The other inputs did not come in time."))
        type, message = "join.expired", f"{subject} dropped its input {decision.join_input}: the others were too late."
    else:
        present = {other.join_input for other in waiting_at(unit, trigger, decision.join_key)}
        missing = ", ".join(name for name in join.inputs if name not in present)
        type, message = "join.overdue", f"{subject} has waited a day for {missing}."
        decision.until = None
        unit.touch(decision)
    notices.about_trigger(unit, type, trigger, message, decision.depth, arguments=decision.arguments)


def describe_key(join: Join, arguments: dict[str, Any]) -> str:
    return ", ".join(f"{name}={arguments.get(name)}" for name in join.key)
