"""Creates a decision's execution, and queues it for the workers."""

from datetime import datetime
from functools import partial

from django.db.models import QuerySet

from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Decision, Execution, Job, Rank, Trigger, bulk
from triggerhub.models.django_internals import new_row
from triggerhub.models.execution import ALONE
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.statuses import Status
from triggerhub.values.tracing import TRACEPARENT

CARRIED_DETAILS = ("actor", "inputs", "changes", "redrive_of", "batch", TRACEPARENT, "hub_event", ALONE)


def execution_for(unit: UnitOfWork, decision: Decision, trigger: Trigger, job: Job) -> Execution:
    details = {key: decision.details[key] for key in CARRIED_DETAILS if key in decision.details}
    return new_row(
        Execution,
        id=unit.new_id(unit.now),
        namespace=job.namespace,
        job_id=job.pk,
        job_name=job.name,
        version_id=job.version_id,
        trigger_id=trigger.pk,
        trigger_name=trigger.name,
        trigger_type=trigger.type,
        source_id=job.source_id,
        decision_id=decision.id,
        event_id=decision.event_id,
        caused_by_id=decision.caused_by_id,
        depth=decision.depth,
        arguments=decision.arguments,
        timeout_ms=trigger.settings.limits.timeout_ms or job.settings.limits.timeout_ms,
        queue=job.settings.worker_queue,
        slot=decision.slot,
        backfill_id=decision.backfill or None,
        recurs=trigger.settings.recurs and not decision.backfill and decision.kind != "redrive",
        marks=decision.marks,
        details=details,
        created_at=unit.now,
    )


def queue(unit: UnitOfWork, decision: Decision, trigger: Trigger, job: Job) -> Execution:
    execution = execution_for(unit, decision, trigger, job)
    execution.arguments = job.settings.complete_arguments(decision.arguments)
    count_for_trigger(unit, decision, trigger, execution)
    decision.execution_id = execution.id
    enqueue(unit, execution, job)
    return execution


def enqueue(unit: UnitOfWork, execution: Execution, job: Job) -> None:
    """Store a new execution, and offer it to the workers unless its job is at its concurrency limit."""
    execution.pool_id, execution.needs_place = job.pool_id, bool(job.pool_id)
    execution.rank = _rank(job, alone=not job.unfinished)
    execution.blocked = job.unfinished > job.active or job.active >= job.settings.concurrency
    if not execution.blocked:
        job.active += 1
        offer(unit, execution, unit.now)
    job.count_run(unit.now)
    unit.record(execution)


def count_for_trigger(unit: UnitOfWork, decision: Decision, trigger: Trigger, execution: Execution) -> None:
    trigger.count_run(unit.now)
    if key := unit.key_of(decision):
        key.unfinished, execution.key_id = key.unfinished + 1, key.pk


def dead_letter(unit: UnitOfWork, decision: Decision, trigger: Trigger, status: Status, cause: str) -> Execution:
    """Record an execution that is never run, for a person to look at."""
    execution = execution_for(unit, decision, trigger, unit.jobs[trigger.job_id])
    execution.status, execution.dead_letter, execution.finished_at = status, True, unit.now
    execution.details["error"] = cause
    decision.execution_id = execution.id
    unit.record(execution)
    return execution


def offer(unit: UnitOfWork, execution: Execution, at: datetime) -> None:
    execution.run_at, execution.lease_until = at, None
    if at <= unit.now:
        unit.queues_with_work.add(execution.queue)


def unblock(unit: UnitOfWork) -> None:
    """Unblock executions of jobs that are below their concurrency. They go to the back of the queue, for fairness."""
    for job in unit.jobs.values():
        if job.unfinished > job.active and (room := job.settings.concurrency - job.active) > 0:
            unit.flush()
            bulk.change(_blocked(room)(job=job.pk), partial(_unblocked, unit, job))


def _unblocked(unit: UnitOfWork, job: Job, execution: Execution) -> dict[str, object]:
    rank = _rank(job, alone=not job.active)
    job.active += 1
    unit.queues_with_work.add(execution.queue)
    return {"blocked": False, "rank": rank, "run_at": unit.now}


@prepared
def _blocked(most: int) -> QuerySet[Execution]:
    return Execution.objects.filter(job=Param("job"), blocked=True).order_by("created_at", "id").only("queue")[:most]


def _rank(job: Job, alone: bool) -> Rank:
    return Rank.URGENT if job.settings.urgent else Rank.ALONE if alone else Rank.ORDINARY
