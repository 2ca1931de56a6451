"""From a decision to a worker: queueing an execution, claiming it, and keeping the claim."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Decision, Execution, Job, Rank, Trigger, bulk, clock
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.ids import new_id

LEASE = timedelta(seconds=15)
CARRIED_DETAILS = ("actor", "inputs", "profiles", "changes", "slot", "redrive_of")


def _execution_for(decision: Decision, trigger: Trigger, job: Job, now: datetime) -> Execution:
    details = {key: decision.details[key] for key in CARRIED_DETAILS if key in decision.details}
    return bulk.new(
        Execution,
        id=new_id(now),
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
        details=details | ({"backfill": decision.backfill} if decision.backfill else {}),
        created_at=now,
    )


def queue(unit: UnitOfWork, decision: Decision, trigger: Trigger, job: Job) -> Execution:
    execution = _execution_for(decision, trigger, job, unit.now)
    execution.arguments = job.settings.complete_arguments(decision.arguments)
    execution.rank = _rank(job, alone=not job.unfinished)
    execution.blocked = job.unfinished > job.active or job.active >= job.settings.concurrency
    if not execution.blocked:
        job.active += 1
        offer(unit, execution, unit.now)
    job.count_run(unit.now)
    trigger.count_run(unit.now)
    decision.execution_id = execution.id
    unit.record(execution)
    return execution


def dead_letter(unit: UnitOfWork, decision: Decision, trigger: Trigger, status: str, cause: str) -> Execution:
    """An execution that has ended before it began, for a person to look at."""
    execution = _execution_for(decision, trigger, unit.jobs[trigger.job_id], unit.now)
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
    """Fill the places that jobs have free. They join the back of the line, which is what makes claims fair."""
    for job in unit.jobs.values():
        if job.unfinished > job.active and (room := job.settings.concurrency - job.active) > 0:
            unit.flush()
            oldest = _blocked(room)(job=job.pk)
            for execution in oldest:
                execution.blocked, execution.rank = False, _rank(job, alone=not job.active)
                offer(unit, execution, unit.now)
                job.active += 1
            bulk.update(oldest, ("blocked", "rank", "run_at"))


@prepared
def _blocked(most: int) -> QuerySet[Execution]:
    return (
        Execution.with_checks.filter(job=Param("job"), blocked=True).order_by("created_at", "id").only("queue")[:most]
    )


def _rank(job: Job, alone: bool) -> Rank:
    return Rank.URGENT if job.kind == "notify" else Rank.ALONE if alone else Rank.ORDINARY


class Room(NamedTuple):
    """A worker's free threads for executions of a rank or a lower one."""

    rank: Rank
    threads: int


def claim(worker: str, wanted: Q, rooms: Sequence[Room], now: datetime) -> list[Execution]:
    """Within a transaction. `rooms` go from the highest rank down, each counting the threads of those before it."""
    claimed: list[Execution] = []
    for rank, threads in rooms:
        if (room := threads - len(claimed)) > 0:
            taken = _due(wanted, room)(now=now, rank=rank.value)
            for execution in taken:
                _begin(execution, worker, now)
            bulk.update(taken, Execution.CLAIM)
            claimed += taken
            if len(taken) < room:
                break
    return claimed


@prepared
def _due(wanted: Q, most: int) -> QuerySet[Execution]:
    due = Execution.with_checks.filter(wanted, run_at__lte=Param("now"), rank__lte=Param("rank"))
    return due.order_by("run_at", "id").select_for_update(skip_locked=True)[:most]


def _begin(execution: Execution, worker: str, now: datetime) -> None:
    if execution.status == "queued":  # Otherwise it was waiting, and its attempt goes on.
        execution.attempts += 1
        execution.attempt_started_at = now
    execution.started_at = execution.started_at or now
    execution.status, execution.worker, execution.claims = "running", worker, execution.claims + 1
    execution.run_at, execution.lease_until = None, now + LEASE


def next_offer(wanted: Q) -> datetime | None:
    return next((at for (at,) in _soonest_offer(wanted)()), None)


@prepared
def _soonest_offer(wanted: Q) -> QuerySet[Execution, tuple[datetime | None]]:
    return Execution.with_checks.filter(wanted, run_at__isnull=False).order_by("run_at").values_list("run_at")[:1]


def leased_to(worker: str) -> QuerySet[Execution]:
    return Execution.with_checks.filter(worker=worker, lease_until__isnull=False)


def renew(worker: str, ids: Collection[UUID]) -> set[UUID]:
    """Within a transaction. Gives those that it renewed; a locked one is being finished, or is renewed next time."""
    rows = leased_to(worker).filter(pk__among=ids).select_for_update(skip_locked=True)
    free = set(rows.values_list("pk", flat=True))
    Execution.with_checks.filter(pk__among=free).update(lease_until=clock.now() + LEASE)
    return free
