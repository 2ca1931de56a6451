"""Events that a trigger keeps until it is free. With `per`, each key holds and releases its own events."""

from collections.abc import Iterator
from typing import Any

from triggerhub.engine.admission import gathering, keys, pacing
from triggerhub.engine.runs import groups, queueing
from triggerhub.engine.runs.backfills import count_result
from triggerhub.engine.store import notices
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import BUSY, QUEUED, TIMED, refused, skipped
from triggerhub.models import Decision, Job, Trigger
from triggerhub.models.trigger_key import TriggerOrKey
from triggerhub.values.parameters import ArgumentError, accept_values
from triggerhub.values.statuses import Reason, Status

MOST_RELEASED = 1000  # Per transaction, to keep transactions short.
MOST_KEYS = 200


def _ready(unit: UnitOfWork, owner: TriggerOrKey, **match: Any) -> Iterator[Decision]:
    """Yield the held events whose delay is over, live ones before backfills. With `match`, only live ones."""
    live = {"backfill": 0, "ready_at__lte": unit.now, "batch_id__isnull": True, **match}
    for group in (live,) if match else (live, {"backfill__gt": 0}):
        # Most callers stop at the first or second, so the rest is loaded only if they go on.
        yield from (first := unit.held(owner, 2, **group))
        if len(first) == 2:
            yield from (other for other in unit.held(owner, MOST_RELEASED + 2, **group) if other not in first)


def hold(unit: UnitOfWork, trigger: Trigger, decision: Decision) -> None:
    """Schedule the release of a newly held decision, and drop the held events that it supersedes."""
    owner = unit.key_of(decision) or trigger
    if decision.reason == Reason.DEBOUNCE and trigger.settings.debounce:
        gathering.debounce(unit, trigger.settings.debounce, owner, decision)
    elif decision.reason == Reason.BATCH and gathering.add_to_batch(unit, trigger, decision):
        release_held(unit, trigger, owner)
        for stored in unit.decisions(pk=decision.id):  # If its batch has started, another copy of it says so.
            vars(decision).update(vars(stored))
        return
    if decision.until:
        owner.release_at = min(owner.release_at or decision.until, decision.until)
    if owner.held == 1 or decision.max_parallel:
        return
    if trigger.settings.busy_policy == "latest":
        if decision.reason not in TIMED:  # A delayed event supersedes the others only when its delay is over.
            _keep_latest(unit, trigger, owner)
    elif decision.is_ping and decision.reason in BUSY and not trigger.settings.batch:
        for ping in _ready(unit, owner, is_ping=True):
            if ping.id != decision.id and not _in_backlog(unit, owner, ping):
                unit.rule(ping, skipped(Reason.MERGED, f"Merged into the later ping {decision.event_id}."))


def _keep_latest(unit: UnitOfWork, trigger: Trigger, owner: TriggerOrKey) -> None:
    ready = list(_ready(unit, owner, max_parallel=0))
    for older in ready[:-1]:
        late = older.reason == Reason.RUNNING and not unit.jobs[trigger.job_id].in_maintenance(unit.now)
        if late and older.slot and not trigger.overdue:
            trigger.overdue = True
            message = f"Trigger {trigger.name} is overdue: it is losing slots to an execution that has not ended."
            notices.about_trigger(unit, "trigger.overdue", trigger, message)
        unit.rule(older, skipped(Reason.SUPERSEDED, f"Superseded by the later event {ready[-1].event_id}."))


def _in_backlog(unit: UnitOfWork, owner: TriggerOrKey, decision: Decision) -> bool:
    return owner.cooldown_until is not None and decision.created_at <= owner.cooldown_until <= unit.now


def backlog_goes_on(unit: UnitOfWork, owner: TriggerOrKey) -> bool:
    """Whether any event that was held when the last cooldown ended is still held."""
    first = next(_ready(unit, owner), None) if owner.held else None
    return first is not None and (_in_backlog(unit, owner, first) or bool(first.backfill))


def release(unit: UnitOfWork, trigger: Trigger) -> None:
    """Try again to release all held events, because a setting or state of the whole trigger has changed."""
    if trigger.settings.per:
        unit.wake_keys(trigger)
    release_due(unit, trigger)


def release_due(unit: UnitOfWork, trigger: Trigger) -> None:
    if not trigger.settings.per:
        release_held(unit, trigger, trigger)
        return
    soonest = unit.soonest_keys(trigger, MOST_KEYS + 1)
    due = [key for key in soonest[:MOST_KEYS] if key.due_at and key.due_at <= unit.now]
    trigger.release_at = soonest[len(due)].due_at if len(soonest) > len(due) else None
    unit.keys |= {key.pk: key for key in due}
    for key in due:
        # The key has expired. Clearing its failures makes it idle, so that it is removed.
        if not (key.held or key.unfinished):
            keys.set_failures(trigger, key, 0)
        release_held(unit, trigger, key)


def release_held(unit: UnitOfWork, trigger: Trigger, owner: TriggerOrKey) -> None:
    """Start held events in order until one is blocked, and set when to try again."""
    owner.release_at = None
    if not owner.held:
        return
    job = unit.jobs[trigger.job_id]
    key = None if isinstance(owner, Trigger) else owner
    if (trigger.settings.delay or trigger.settings.debounce) and trigger.settings.busy_policy == "latest":
        _keep_latest(unit, trigger, owner)
    for count, decision in enumerate(_ready(unit, owner)):
        if count == MOST_RELEASED:
            owner.release_at = unit.now
            return
        # Events accepted before the ledger filled still run, because only finished work can be archived.
        late = decision.message == pacing.LEDGER_IS_FULL and unit.ledger_full(job.pk)
        checks = pacing.obstacles(
            trigger,
            job,
            unit.now,
            key,
            max_parallel=decision.max_parallel,
            force=decision.force,
            ledger_full=late,
            runs=len(decision.items) if decision.items else 1,
        )
        if obstacle := pacing.first(checks):
            unit.rule(decision, obstacle)
            owner.release_at = obstacle.until
            return
        decision.details["held"] = decision.reason
        later, own = gathering.members(unit, decision), decision.arguments
        decision.arguments = gathering.combine(trigger, decision, later)
        start(unit, decision, trigger, job)
        if later:
            decision.arguments = own
        gathering.settle(unit, decision, later)
        for member in (decision, *later):
            _link_inputs(unit, member)
    if owner.held:
        delayed = unit.held(owner, 1, backfill=0, ready_at__gt=unit.now)
        owner.release_at = delayed[0].ready_at if delayed else None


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
