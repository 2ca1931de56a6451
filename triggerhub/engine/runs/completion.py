"""The end of an attempt. Status, outputs, cooldown and every listener's decision are one transaction."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db import Error as DatabaseError
from django.db.models import QuerySet

from triggerhub.engine.admission import listeners, result_effects
from triggerhub.engine.runs import backfills, dispatch
from triggerhub.engine.store import notices
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.timers import data_checks
from triggerhub.jobs.run import Outcome
from triggerhub.models import Execution, Job, LogPart, Trigger
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.clock import rfc3339
from triggerhub.values.limits import back_off

logger = logging.getLogger(__name__)
MAX_RERUNS = 3


@dataclass(slots=True)
class Result:
    execution: Execution
    """As it was when it was claimed."""
    outcome: Outcome
    log: str = ""

    @property
    def notice_types(self) -> list[str]:
        """Those that it may lead to."""
        if self.outcome.status != "waiting":
            return [notices.OF_STATUS[self.outcome.status], *self.outcome.events]
        begins_to_wait = self.outcome.resume is not None and self.execution.resume is None
        return list(listeners.FINAL) if begins_to_wait else []  # Its callback may have come already.


@prepared
def _locked() -> QuerySet[Execution]:
    return Execution.with_checks.filter(pk__among=Param("ids")).select_for_update()


def lock_executions(unit: UnitOfWork, results: Sequence[Result]) -> dict[object, Execution]:
    """As they are now. Their listeners are locked in the same breath, which spares a restart."""
    topics = [
        t
        for result in results
        for type in result.notice_types
        for t in listeners.topics_of(type, result.execution.job_address)
    ]
    executions = [result.execution for result in results]
    triggers = [*listeners.subscribers(unit, topics), *(execution.trigger_id for execution in executions)]
    unit.lock(triggers, [execution.job_id for execution in executions])
    unit.flush()
    current = _locked()(ids=[execution.id for execution in executions])
    return {execution.id: execution for execution in current}


def finish(unit: UnitOfWork, results: Sequence[Result]) -> None:
    """Take workers' results. One from a claim that has been overtaken changes nothing."""
    current = lock_executions(unit, results)
    logs = []
    for result in results:
        claimed, execution = result.execution, current.get(result.execution.id)
        if execution is None:
            continue
        if result.log and not execution.is_check:
            logs.append((claimed, result.log))
            unit.grow(execution, 0 if claimed.resume is not None else len(result.log))
            unit.touch(execution)
        if execution.claims == claimed.claims and execution.lease_until:
            end_attempt(unit, execution, result.outcome)
        elif (
            execution.claims == claimed.claims and awaits_late_result(execution) and result.outcome.status != "waiting"
        ):
            settle_late(unit, execution, result.outcome)
    if logs:
        LogPart.store(logs)


def awaits_late_result(execution: Execution) -> bool:
    return execution.status == "uncertain" and execution.details.keys().isdisjoint(("redriven_as", "resolved_by"))


def end_attempt(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    """For an unfinished execution that is locked."""
    if execution.is_check:
        data_checks.conclude(unit, execution, outcome)
        return
    unit.touch(execution)
    if early := execution.details.pop("early_callback", None):  # It came before the request's own reply.
        status, outputs, error = early
        outcome = Outcome(status, (outcome.resume or {}) | outputs, error)
    if outcome.status == "waiting":
        execution.resume = outcome.resume
        wait = 0 if execution.stop_requested else outcome.resume_in
        dispatch.offer(unit, execution, unit.now + timedelta(seconds=wait))
        return
    _note_attempt(unit, execution, outcome)
    delay = _delay_before_retry(execution, outcome)
    if delay is None:
        _end(unit, execution, outcome)
    else:
        execution.status, execution.resume = "queued", None
        execution.claims += 1
        dispatch.offer(unit, execution, unit.now + delay)


def _note_attempt(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    execution.details.pop("error", None)
    execution.details |= outcome.details | ({"error": outcome.error} if outcome.error else {})
    if execution.status == "running" and execution.attempt_started_at:
        execution.steps.append(
            {
                "attempt": execution.attempts,
                "worker": execution.worker,
                "started_at": rfc3339(execution.attempt_started_at),
                "finished_at": rfc3339(unit.now),
                "status": outcome.status,
                "error": outcome.error,
            }
        )
    unit.grow(execution, 200 + len(f"{outcome.outputs}{outcome.details}{outcome.error * 2}"))


def _delay_before_retry(execution: Execution, outcome: Outcome) -> timedelta | None:
    if outcome.status not in ("failed", "uncertain") or outcome.conclusive or execution.stop_requested:
        return None
    settings = execution.settings
    lost = sum(step["status"] == "uncertain" for step in execution.steps)
    if outcome.status == "uncertain":
        return timedelta(0) if settings.idempotent and lost <= MAX_RERUNS else None
    failures = execution.attempts - lost
    retry = settings.retry
    return min(back_off(retry.delay, failures, retry.max_delay), retry.max_delay) if failures < retry.attempts else None


def _end(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    if job := unit.jobs.get(execution.job_id):
        job.unfinished -= 1
        job.active -= not execution.blocked
    if trigger := unit.triggers.get(execution.trigger_id or 0):
        trigger.unfinished -= 1
    execution.blocked, execution.run_at, execution.lease_until, execution.resume = False, None, None, None
    backfills.count_result(execution.details.get("backfill"), outcome.status)
    _announce(unit, execution, outcome, job, trigger)


def settle_late(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    """Give a finished execution the status that has become known since."""
    unit.touch(execution)
    _note_attempt(unit, execution, outcome)
    execution.details["settled_from"] = execution.status
    trigger, job = unit.triggers.get(execution.trigger_id or 0), unit.jobs.get(execution.job_id)
    ended_later = Execution.objects.filter(pk__gt=execution.id, finished_at__isnull=False)
    if trigger and ended_later.filter(trigger=trigger).exists():
        trigger = None  # Old news does not change how it is doing now.
    if trigger:  # Take back what the earlier status counted.
        trigger.failures = max(0, trigger.failures - 1)
        trigger.recent = "".join(trigger.recent.rsplit(result_effects.LETTERS[execution.status], 1))
    _announce(unit, execution, outcome, None if job and ended_later.filter(job=job).exists() else job, trigger)


def _announce(
    unit: UnitOfWork, execution: Execution, outcome: Outcome, job: Job | None, trigger: Trigger | None
) -> None:
    execution.status, execution.outputs, execution.finished_at = outcome.status, outcome.outputs, unit.now
    execution.dead_letter = _is_dead_letter(execution, outcome)
    notices.execution_ended(unit, execution)
    for type, message in outcome.events.items():
        notices.about_execution(unit, type, execution, message)
    if job:
        result_effects.note_result(unit, job, execution)
    if trigger:
        try:
            result_effects.pace(unit, trigger, execution)
            data_checks.move_baselines(unit, execution, outcome)
        except DatabaseError:
            raise
        except Exception as error:  # A broken trigger must not keep the result from being stored.
            logger.exception("Trigger %s could not take a result", trigger)
            notices.trigger_broke(unit, trigger, f"It could not take a result: {error}")


def _is_dead_letter(execution: Execution, outcome: Outcome) -> bool:
    """A failure needs a person unless it is a verdict, or had no retries and its trigger comes round again."""
    if outcome.status != "failed" or outcome.conclusive:
        return outcome.status == "uncertain"
    recurs = execution.trigger_type in ("cron", "interval", "data_change") and "backfill" not in execution.details
    return execution.attempts > 1 or not recurs
