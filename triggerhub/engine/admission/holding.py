"""Events that a trigger keeps until it is free."""

from collections.abc import Iterator
from typing import Any

from triggerhub.engine.admission import pacing
from triggerhub.engine.runs import groups, queueing
from triggerhub.engine.runs.backfills import count_result
from triggerhub.engine.store import notices
from triggerhub.engine.store.unit_of_work import RELEASE_ORDER, UnitOfWork
from triggerhub.engine.store.verdict import BUSY, QUEUED, refused, skipped
from triggerhub.models import Decision, Job, Trigger
from triggerhub.values.parameters import ArgumentError, accept_values
from triggerhub.values.statuses import DecisionStatus, Reason, Status

MOST_RELEASED = 1000  # Per transaction, to keep transactions short.


def held_by(unit: UnitOfWork, trigger: Trigger, most: int | None = None, **match: Any) -> list[Decision]:
    return unit.decisions(RELEASE_ORDER, most, status=DecisionStatus.HELD, trigger_id=trigger.pk, **match)


def _ready(unit: UnitOfWork, trigger: Trigger, **match: Any) -> Iterator[Decision]:
    """Held events past their delay, live ones before backfills; with `match`, only live ones."""
    live = {"backfill": 0, "ready_at__lte": unit.now, **match}
    for group in (live,) if match else (live, {"backfill__gt": 0}):
        # Most callers stop at the first or second, so the rest is loaded only if they go on.
        yield from (first := held_by(unit, trigger, 2, **group))
        if len(first) == 2:
            yield from (other for other in held_by(unit, trigger, MOST_RELEASED + 2, **group) if other not in first)


def hold(unit: UnitOfWork, trigger: Trigger, decision: Decision) -> None:
    """Schedule the release of a newly held decision, and drop the held events that it supersedes."""
    if decision.until:
        trigger.release_at = min(trigger.release_at or decision.until, decision.until)
    if trigger.held == 1 or decision.max_parallel:
        return
    if trigger.settings.busy_policy == "latest":
        if decision.reason != Reason.DELAY:  # A delayed event supersedes the others only when its delay is over.
            _keep_latest(unit, trigger)
    elif decision.is_ping and decision.reason in BUSY:
        for ping in _ready(unit, trigger, is_ping=True):
            if ping.id != decision.id and not _in_batch(unit, trigger, ping):
                unit.rule(ping, skipped(Reason.MERGED, f"Merged into the later ping {decision.event_id}."))


def _keep_latest(unit: UnitOfWork, trigger: Trigger) -> None:
    ready = list(_ready(unit, trigger, max_parallel=0))
    for older in ready[:-1]:
        if older.reason == Reason.RUNNING and older.slot and not trigger.overdue:
            trigger.overdue = True
            message = f"Trigger {trigger.name} is overdue: it is losing slots to an execution that has not ended."
            notices.about_trigger(unit, "trigger.overdue", trigger, message)
        unit.rule(older, skipped(Reason.SUPERSEDED, f"Superseded by the later event {ready[-1].event_id}."))


def _in_batch(unit: UnitOfWork, trigger: Trigger, decision: Decision) -> bool:
    return trigger.cooldown_until is not None and decision.created_at <= trigger.cooldown_until <= unit.now


def batch_goes_on(unit: UnitOfWork, trigger: Trigger) -> bool:
    """Whether any event that was held when the last cooldown ended is still held."""
    first = next(_ready(unit, trigger), None) if trigger.held else None
    return first is not None and (_in_batch(unit, trigger, first) or bool(first.backfill))


def release(unit: UnitOfWork, trigger: Trigger) -> None:
    """Start held events in order until one is blocked, and set when to try again."""
    trigger.release_at = None
    if not trigger.held:
        return
    job = unit.jobs[trigger.job_id]
    if trigger.settings.delay and trigger.settings.busy_policy == "latest":
        _keep_latest(unit, trigger)
    for count, decision in enumerate(_ready(unit, trigger)):
        if count == MOST_RELEASED:
            trigger.release_at = unit.now
            return
        # Events accepted before the ledger filled still run, because only finished work can be archived.
        late = decision.reason == Reason.CAPACITY and unit.ledger_full(job.pk)
        obstacle = pacing.first_obstacle(
            trigger,
            job,
            unit.now,
            max_parallel=decision.max_parallel,
            force=decision.force,
            ledger_full=late,
            runs=len(decision.items) if decision.items else 1,
        )
        if obstacle:
            unit.rule(decision, obstacle)
            trigger.release_at = obstacle.until
            return
        decision.details["held"] = decision.reason
        start(unit, decision, trigger, job)
        _link_inputs(unit, decision)
    if trigger.held:
        delayed = held_by(unit, trigger, 1, backfill=0, ready_at__gt=unit.now)
        trigger.release_at = delayed[0].ready_at if delayed else None


def _link_inputs(unit: UnitOfWork, decision: Decision) -> None:
    """Link the other inputs of a held join to the execution that it started."""
    if ids := [input["decision_id"] for input in decision.details.get("inputs", [])[:-1]]:
        for other in unit.decisions(pk__in=ids):
            other.execution_id = decision.execution_id
            unit.touch(other)


def start(unit: UnitOfWork, decision: Decision, trigger: Trigger, job: Job) -> None:
    """Queue an event that has waited, or has joined others that did. Its job may have changed since."""
    decision.job_id = job.pk
    try:
        decision.arguments = accept_values(job.settings.parameters, decision.arguments)
        groups.queue(unit, decision, trigger, job)
        unit.rule(decision, QUEUED)
    except ArgumentError as error:
        cause = f"An event that waited no longer fits its job. {error}"
        letter = queueing.dead_letter(unit, decision, trigger, Status.FAILED, cause)
        unit.rule(decision, refused(Reason(error.reason), cause))
        count_result(decision.backfill, Status.FAILED)
        notices.trigger_broke(unit, trigger, cause, decision.depth, execution_id=str(letter.id))
