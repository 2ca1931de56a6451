"""Events that a trigger keeps until it is free."""

from triggerhub.engine.admission import pacing
from triggerhub.engine.runs import dispatch
from triggerhub.engine.runs.backfills import count_result
from triggerhub.engine.store import notices
from triggerhub.engine.store.unit_of_work import MOST_RELEASED, UnitOfWork
from triggerhub.engine.store.verdict import BUSY, QUEUED, Verdict
from triggerhub.models import Decision, Job, Trigger
from triggerhub.values.parameters import ArgumentError, accept_values


def hold(unit: UnitOfWork, trigger: Trigger, decision: Decision) -> None:
    """For a decision that has just been recorded as held."""
    if decision.until:
        trigger.release_at = min(trigger.release_at or decision.until, decision.until)
    if trigger.held == 1 or decision.max_parallel:
        return
    if trigger.settings.busy_policy == "latest":
        if decision.reason != "delay":  # Otherwise it takes the others' place when its delay is over.
            _keep_latest(unit, trigger)
    elif decision.is_ping and decision.reason in BUSY:
        for ping in unit.ready_held(trigger, is_ping=True):
            if ping.id != decision.id and not _in_batch(unit, trigger, ping):
                unit.rule(ping, Verdict("skipped", "merged", f"Merged into the later ping {decision.event_id}."))


def _keep_latest(unit: UnitOfWork, trigger: Trigger) -> None:
    ready = list(unit.ready_held(trigger, max_parallel=0))
    for older in ready[:-1]:
        if older.reason == "running" and "slot" in older.details and not trigger.overdue:
            trigger.overdue = True
            message = f"Trigger {trigger.name} is overdue: it is losing slots to an execution that has not ended."
            notices.about_trigger(unit, "trigger.overdue", trigger, message)
        unit.rule(older, Verdict("skipped", "superseded", f"Superseded by the later event {ready[-1].event_id}."))


def _in_batch(unit: UnitOfWork, trigger: Trigger, decision: Decision) -> bool:
    return trigger.cooldown_until is not None and decision.created_at <= trigger.cooldown_until <= unit.now


def batch_goes_on(unit: UnitOfWork, trigger: Trigger) -> bool:
    """Whether something is left of what was held when the last cooldown ended."""
    first = next(unit.ready_held(trigger), None) if trigger.held else None
    return first is not None and (_in_batch(unit, trigger, first) or bool(first.backfill))


def release(unit: UnitOfWork, trigger: Trigger) -> None:
    """Start held events in order until something stands in the way, and note when to look again."""
    trigger.release_at = None
    if not trigger.held:
        return
    job = unit.jobs[trigger.job_id]
    if trigger.settings.delay and trigger.settings.busy_policy == "latest":
        _keep_latest(unit, trigger)
    for count, decision in enumerate(unit.ready_held(trigger)):
        if count == MOST_RELEASED:
            trigger.release_at = unit.now
            return
        # What was accepted in time runs even on a full ledger; it could not be archived otherwise.
        late = decision.reason == "capacity" and unit.ledger_full
        obstacle = pacing.first_obstacle(
            trigger,
            job,
            unit.now,
            max_parallel=decision.max_parallel,
            force="force" in decision.details,
            ledger_full=late,
        )
        if obstacle:
            unit.rule(decision, obstacle)
            trigger.release_at = obstacle.until
            return
        decision.details["held"] = decision.reason
        start(unit, decision, trigger, job)
        if joined := [input["decision_id"] for input in decision.details.get("inputs", [])[:-1]]:
            unit.credit(joined, decision.execution_id)
    if trigger.held:
        trigger.release_at = unit.next_ready_at(trigger)


def start(unit: UnitOfWork, decision: Decision, trigger: Trigger, job: Job) -> None:
    """Queue an event that has waited, or has joined others that did. Its job may have changed since."""
    decision.job_id = job.pk
    try:
        decision.arguments = accept_values(job.settings.parameters, decision.arguments)
        dispatch.queue(unit, decision, trigger, job)
        unit.rule(decision, QUEUED)
    except ArgumentError as error:
        cause = f"An event that waited no longer fits its job. {error}"
        letter = dispatch.dead_letter(unit, decision, trigger, "failed", cause)
        unit.rule(decision, Verdict("refused", error.reason, cause))
        count_result(decision.backfill, "failed")
        notices.trigger_broke(unit, trigger, cause, decision.depth, execution_id=str(letter.id))
