"""Debouncing and batching: several held events lead to one execution.

A debounce keeps only the newest event. A batch keeps all: its first event is held like any other, and the later ones
point to that one.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import skipped
from triggerhub.models import Decision, Trigger
from triggerhub.models.trigger_key import TriggerOrKey
from triggerhub.values.clock import rfc3339
from triggerhub.values.data import short_hash
from triggerhub.values.gathering import Batch, Debounce
from triggerhub.values.placeholders import as_text
from triggerhub.values.statuses import DecisionStatus, Reason


def debounce(unit: UnitOfWork, settings: Debounce, owner: TriggerOrKey, decision: Decision) -> None:
    """Supersede the event that is still waiting for quiet. The longest wait still counts from the first event."""
    since = decision.created_at
    for older in unit.held(owner, backfill=0, ready_at__gt=unit.now) if owner.held > 1 else ():
        if older.id != decision.id:
            since = min(since, datetime.fromisoformat(older.details.get("first_at", rfc3339(older.created_at))))
            unit.rule(older, skipped(Reason.SUPERSEDED, f"Superseded by the later event {decision.event_id}."))
    decision.details["first_at"] = rfc3339(since)
    decision.ready_at = decision.until = max(unit.now, min(decision.ready_at, since + settings.longest))
    unit.touch(decision)


def add_to_batch(unit: UnitOfWork, trigger: Trigger, decision: Decision) -> Decision | None:
    """Add the event to the open batch, or start a new one. Returns a batch's first event if that batch is now closed.

    A batch takes events until it is full or starts to run.
    """
    settings, job = trigger.settings.batch, unit.jobs[trigger.job_id].settings
    assert settings
    others = {
        name: decision.arguments.get(name, parameter.default)
        for name, parameter in job.parameters.items()
        if name not in settings.collect
    }
    group = short_hash([trigger.pk, decision.key_id, others])
    size = sum(_bytes(values) for values in _collected(settings, decision).values())
    first = next(iter(unit.decisions(status=DecisionStatus.HELD, open_batch=group)), None)
    closed = None
    if first and first.details["batch"]["bytes"] + size > job.most_argument_bytes:
        closed = _close(unit, first)
        first = None
    if first:
        decision.batch_id = first.id
    else:
        first, decision.open_batch = decision, group
        first.ready_at = first.created_at + settings.wait
        first.details["batch"] = {"events": 0, "bytes": _bytes(others | dict.fromkeys(settings.collect, ()))}
        size += _bytes({name: value for name, value in first.arguments.items() if name not in job.parameters})
    first.details["batch"]["events"] += 1
    first.details["batch"]["bytes"] += size
    if first.details["batch"]["events"] >= settings.size:
        closed = _close(unit, first)
    decision.ready_at = first.ready_at
    if decision.reason == Reason.BATCH:
        decision.until = max(first.ready_at, unit.now)
    unit.touch(first)
    unit.touch(decision)
    return closed


def _close(unit: UnitOfWork, first: Decision) -> Decision:
    first.open_batch, first.ready_at = None, min(first.ready_at, unit.now)
    unit.touch(first)
    return first


def _bytes(value: Any) -> int:
    return len(as_text(value).encode())


def _collected(settings: Batch, decision: Decision) -> dict[str, list[Any]]:
    """Where several lists are collected, a null for a missing value keeps them in step."""
    missing = [None] if len(settings.collect) > 1 else []
    return {name: decision.arguments.get(name, missing) for name in settings.collect}


def members(unit: UnitOfWork, first: Decision) -> list[Decision]:
    """The events of a batch after its first, in order."""
    if first.details.get("batch", {}).get("events", 1) == 1:
        return []
    return unit.decisions(("id",), status=DecisionStatus.HELD, batch_id=first.id)


def combine(trigger: Trigger, first: Decision, later: Sequence[Decision]) -> dict[str, Any]:
    """Return the arguments of the whole batch, and copy the later events' depth and marks to the first."""
    if not (later and (settings := trigger.settings.batch)):
        return dict(first.arguments)
    for member in later:
        first.depth = max(first.depth, member.depth)
        first.marks = (first.marks or {}) | (member.marks or {}) or None
    parts = [_collected(settings, member) for member in (first, *later)]
    given = [name for name in settings.collect if any(name in member.arguments for member in (first, *later))]
    return dict(first.arguments) | {name: [value for part in parts for value in part[name]] for name in given}


def settle(unit: UnitOfWork, first: Decision, later: Sequence[Decision]) -> None:
    """Link the later events of a batch to the execution that its first event has started."""
    first.open_batch = None
    unit.touch(first)
    for member in later:
        member.execution_id = first.execution_id
        unit.rule(member, skipped(Reason.BATCHED, f"It is in one batch with event {first.event_id}."))
