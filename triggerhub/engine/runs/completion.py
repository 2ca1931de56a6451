"""Ends attempts. A final status is committed in the same transaction as all its effects."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet

from triggerhub.engine.runs import backfills, pools, queueing
from triggerhub.engine.store import notices
from triggerhub.engine.store.subscriptions import subscribers, topics_of
from triggerhub.engine.store.unit_of_work import Ended, UnitOfWork
from triggerhub.jobs.run import Outcome
from triggerhub.models import Execution, LogPart
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.clock import rfc3339
from triggerhub.values.events import EVENT_OF_STATUS, FINAL_EVENTS
from triggerhub.values.limits import back_off
from triggerhub.values.masked_outputs import MASKED_OUTPUTS
from triggerhub.values.statuses import FAILURES, IN_PROGRESS, Status

MAX_RERUNS = 3


@dataclass(slots=True)
class Result:
    execution: Execution
    """The execution as it was when it was claimed."""
    outcome: Outcome
    log: str = ""

    @property
    def notice_types(self) -> list[str]:
        """The types of the hub's events that it may lead to."""
        if self.outcome.status != Status.WAITING:
            return [EVENT_OF_STATUS[self.outcome.status], *self.outcome.events]
        begins_to_wait = self.outcome.resume is not None and self.execution.resume is None
        return [*FINAL_EVENTS, *self.outcome.events] if begins_to_wait else []  # Its callback may have come already.


@prepared
def _locked() -> QuerySet[Execution]:
    return Execution.objects.filter(pk__among=Param("ids")).select_for_update()


def lock_executions(unit: UnitOfWork, results: Sequence[Result]) -> dict[object, Execution]:
    """Lock the executions and return their current rows. Listeners are locked too, which avoids a restart."""
    topics = [
        t for result in results for type in result.notice_types for t in topics_of(type, result.execution.job_address)
    ]
    executions = [result.execution for result in results]
    triggers = [*subscribers(unit, topics), *(execution.trigger_id for execution in executions)]
    unit.lock(triggers, [execution.job_id for execution in executions])
    unit.flush()
    current = _locked()(ids=[execution.id for execution in executions])
    return {row.id: unit.groups.setdefault(row.id, row) if row.is_group else row for row in current}


def finish(unit: UnitOfWork, results: Sequence[Result]) -> None:
    """Store workers' results. A result from an outdated claim does not change the execution's status."""
    current = lock_executions(unit, results)
    logs = []
    for result in results:
        claimed, execution = result.execution, current.get(result.execution.id)
        if execution is None:
            continue
        if result.log:
            logs.append((claimed, result.log))
            unit.grow(execution, size := 0 if claimed.resume is not None else len(result.log))
            if job := unit.jobs.get(execution.job_id):
                job.recent_bytes += size
            unit.touch(execution)
        if execution.claims != claimed.claims:
            continue
        if execution.status == Status.RUNNING:
            end_attempt(unit, execution, result.outcome)
        elif execution.awaits_late_result and result.outcome.status != Status.WAITING:
            settle_late(unit, execution, result.outcome)
    if logs:
        LogPart.store(logs)


def end_attempt(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    """End the current attempt: wait, retry or finish. The execution must be unfinished and locked."""
    unit.touch(execution)
    if execution.early_callback:
        (status, *rest), execution.early_callback = execution.early_callback, None
        resume, outcome = outcome.resume, Outcome(Status(status), *rest)
        outcome.add_earlier_outputs(resume or {})
    if outcome.status == Status.WAITING:
        execution.status, execution.resume = Status.WAITING, outcome.resume
        wait = 0 if execution.stop_requested else outcome.resume_in
        queueing.offer(unit, execution, unit.now + timedelta(seconds=wait))
        for type, message in outcome.events.items():
            notices.about_execution(unit, type, execution, message)
        return
    _note_attempt(unit, execution, outcome)
    # A deleted job is not retried.
    delay = _delay_before_retry(execution, outcome) if execution.job_id in unit.jobs else None
    if delay is None:
        _end(unit, execution, outcome)
    else:
        execution.status, execution.resume = Status.QUEUED, None
        execution.claims += 1
        queueing.offer(unit, execution, unit.now + delay)
    pools.give_back(unit, execution)


def give_up_retries(unit: UnitOfWork, job_ids: Collection[int]) -> None:
    """Fail the executions that wait for a retry, because their jobs are being deleted. The jobs must be locked."""
    waiting = Execution.objects.filter(job__among=job_ids, status=Status.QUEUED, attempts__gt=0)
    results = [Result(execution, Outcome(Status.FAILED)) for execution in waiting]
    for execution in lock_executions(unit, results).values() if results else ():
        if execution.status == Status.QUEUED:
            unit.touch(execution)
            _end(unit, execution, Outcome(Status.FAILED))


def _note_attempt(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    for key in ("error", "last_line"):
        execution.details.pop(key, None)
    if outcome.outputs != execution.outputs or not execution.finished:  # Resolving it may keep the outputs.
        execution.details.pop(MASKED_OUTPUTS, None)
    execution.details |= outcome.details | ({"error": outcome.error} if outcome.error else {})
    if execution.status in IN_PROGRESS and execution.attempt_started_at:
        execution.steps.append(
            {
                "attempt": execution.attempts,
                "worker": execution.worker,
                "started_at": rfc3339(execution.attempt_started_at),
                "finished_at": rfc3339(unit.now),
                "status": outcome.status,
                "error": outcome.error,
                **({"interrupted": True} if outcome.interrupted else {}),
            }
        )
    unit.grow(execution, 200 + len(f"{outcome.outputs}{outcome.details}{outcome.error * 2}"))


def _delay_before_retry(execution: Execution, outcome: Outcome) -> timedelta | None:
    if outcome.status not in FAILURES or not outcome.may_repeat or execution.stop_requested:
        return None
    settings = execution.settings
    lost = sum(step["status"] == Status.UNCERTAIN or "interrupted" in step for step in execution.steps)
    if outcome.status == Status.UNCERTAIN or outcome.interrupted:  # It may have done part of its work.
        return timedelta(0) if settings.idempotent and lost <= MAX_RERUNS else None
    failures = execution.attempts - lost
    retry = settings.retry
    delay = min(back_off(retry.delay, failures, retry.max_delay), retry.max_delay)
    return max(delay, timedelta(seconds=outcome.retry_after)) if failures < retry.attempts else None


def _end(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    if job := unit.jobs.get(execution.job_id):
        job.unfinished -= 1
        job.active -= not execution.blocked
    execution.blocked, execution.run_at, execution.lease_until, execution.resume = False, None, None, None
    backfills.count_result(execution.backfill_id, outcome.status)
    _set_result(unit, execution, outcome)
    unit.ended.append(Ended(execution, outcome))


def settle_late(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    """Replace a finished execution's status with a result that arrived later."""
    unit.touch(execution)
    _note_attempt(unit, execution, outcome)
    earlier = execution.details["settled_from"] = execution.status
    backfills.count_result(execution.backfill_id, earlier, -1)
    backfills.count_result(execution.backfill_id, outcome.status)
    _set_result(unit, execution, outcome)
    unit.ended.append(Ended(execution, outcome, earlier))


def _set_result(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    execution.status, execution.outputs, execution.finished_at = outcome.status, outcome.outputs, unit.now
    execution.dead_letter = _is_dead_letter(execution, outcome)


def _is_dead_letter(execution: Execution, outcome: Outcome) -> bool:
    """Whether the execution needs a person.

    An uncertain one does. So does a failed one, unless the failure is conclusive, or it was the only attempt and its
    trigger will do the same work again.
    """
    if outcome.status != Status.FAILED or outcome.conclusive:
        return outcome.status == Status.UNCERTAIN
    return execution.attempts > 1 or outcome.interrupted or outcome.work_done or not execution.recurs
