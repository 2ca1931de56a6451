"""Events that a trigger keeps until it is free."""

from triggerhub.engine import dispatch, notices, pacing
from triggerhub.engine.backfills import count_result
from triggerhub.engine.session import MOST_RELEASED, Session
from triggerhub.engine.verdict import BUSY, QUEUED, Verdict
from triggerhub.models import Decision, Job, Trigger
from triggerhub.values.parameters import ArgumentError, accept_values


def hold(session: Session, trigger: Trigger, decision: Decision) -> None:
    """For a decision that has just been recorded as held."""
    if decision.until:
        trigger.release_at = min(trigger.release_at or decision.until, decision.until)
    if trigger.held == 1 or decision.lanes:
        return
    if trigger.settings.busy_policy == "latest":
        if decision.reason != "delay":  # Otherwise it takes the others' place when its delay is over.
            _keep_latest(session, trigger)
    elif decision.bare and decision.reason in BUSY:
        for ping in session.ready_held(trigger, bare=True):
            if ping.id != decision.id and not _in_batch(session, trigger, ping):
                session.rule(ping, Verdict("skipped", "merged", f"Merged into the later ping {decision.event_id}."))


def _keep_latest(session: Session, trigger: Trigger) -> None:
    ready = list(session.ready_held(trigger, lanes=0))
    for older in ready[:-1]:
        if older.reason == "running" and "slot" in older.details and not trigger.overdue:
            trigger.overdue = True
            message = f"Trigger {trigger.name} is overdue: it is losing slots to an execution that has not ended."
            notices.about_trigger(session, "trigger.overdue", trigger, message)
        session.rule(older, Verdict("skipped", "superseded", f"Superseded by the later event {ready[-1].event_id}."))


def _in_batch(session: Session, trigger: Trigger, decision: Decision) -> bool:
    return trigger.cooldown_until is not None and decision.created_at <= trigger.cooldown_until <= session.now


def batch_goes_on(session: Session, trigger: Trigger) -> bool:
    """Whether something is left of what was held when the last cooldown ended."""
    first = next(session.ready_held(trigger), None) if trigger.held else None
    return first is not None and (_in_batch(session, trigger, first) or bool(first.backfill))


def release(session: Session, trigger: Trigger) -> None:
    """Start held events in order until something stands in the way, and note when to look again."""
    trigger.release_at = None
    if not trigger.held:
        return
    job = session.jobs[trigger.job_id]
    if trigger.settings.delay and trigger.settings.busy_policy == "latest":
        _keep_latest(session, trigger)
    for count, decision in enumerate(session.ready_held(trigger)):
        if count == MOST_RELEASED:
            trigger.release_at = session.now
            return
        # What was accepted in time runs even on a full ledger; it could not be archived otherwise.
        late = decision.reason == "capacity" and session.ledger_full
        obstacle = pacing.first_obstacle(
            trigger, job, session.now, lanes=decision.lanes, force="force" in decision.details, ledger_full=late
        )
        if obstacle:
            session.rule(decision, obstacle)
            trigger.release_at = obstacle.until
            return
        decision.details["held"] = decision.reason
        start(session, decision, trigger, job)
        if joined := [input["decision_id"] for input in decision.details.get("inputs", [])[:-1]]:
            session.credit(joined, decision.execution_id)
    if trigger.held:
        trigger.release_at = session.next_ready_at(trigger)


def start(session: Session, decision: Decision, trigger: Trigger, job: Job) -> None:
    """Queue an event that has waited, or has joined others that did. Its job may have changed since."""
    decision.job_id = job.pk
    try:
        decision.arguments = accept_values(job.settings.parameters, decision.arguments)
        dispatch.queue(session, decision, trigger, job)
        session.rule(decision, QUEUED)
    except ArgumentError as error:
        cause = f"An event that waited no longer fits its job. {error}"
        letter = dispatch.dead_letter(session, decision, trigger, "failed", cause)
        session.rule(decision, Verdict("refused", error.reason, cause))
        count_result(decision.backfill, "failed")
        notices.trigger_broke(session, trigger, cause, decision.depth, execution_id=str(letter.id))
