"""Executions that have lasted far longer than their job usually takes."""

from datetime import datetime, timedelta
from functools import cache
from uuid import UUID

from triggerhub.engine.runs.completion import Result, lock_executions
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import notices
from triggerhub.engine.store.locks import restartable
from triggerhub.jobs.run import Outcome
from triggerhub.models import Execution
from triggerhub.models.base import Share
from triggerhub.models.job import settings_of
from triggerhub.values.durations import roughly
from triggerhub.values.statuses import IN_PROGRESS, Status

FACTOR, RECENT = 3, 20  # A run is overdue after FACTOR times the longest of the job's RECENT last successes.
SOONEST = timedelta(minutes=5)
WITHOUT_HISTORY = timedelta(hours=1)
BATCH = 200


def mark_overdue(now: datetime) -> None:
    candidates = Execution.objects.filter(
        Share(0.000001, status__in=IN_PROGRESS), overdue=False, attempt_started_at__lte=now - SOONEST
    )
    usual, late = cache(_usual), {}
    rows = candidates.values_list("id", "job", "version", "status", "attempt_started_at")
    for id, job_id, version_id, status, began in rows:
        if settings_of(version_id).decided_by_people:
            continue  # How quickly people answered before is no measure of how long they may take.
        if (longest := usual(job_id)) is None and status == Status.WAITING:
            continue  # Nothing says how long such a wait should be, and it has a timeout of its own.
        if began and now - began >= (WITHOUT_HISTORY if longest is None else FACTOR * longest):
            late[id] = longest
    if late:
        _mark(list(candidates.filter(pk__among=list(late)[:BATCH])), late)


def _usual(job_id: int) -> timedelta | None:
    successes = Execution.objects.filter(Share(1, status=Status.SUCCESS), job=job_id).order_by("-id")
    times = successes.values_list("attempt_started_at", "finished_at")[:RECENT]
    return max((ended - began for began, ended in times if began and ended), default=None)


@restartable
def _mark(executions: list[Execution], usual: dict[UUID, timedelta | None]) -> None:
    with unit_of_work() as unit:
        current = lock_executions(unit, [Result(execution, Outcome(Status.WAITING)) for execution in executions])
        for id, longest in usual.items():
            run = current.get(id)
            if run and run.status in IN_PROGRESS and not run.overdue and run.attempt_started_at:
                run.overdue = True
                unit.touch(run)
                past = (
                    "it has no success to compare with"
                    if longest is None
                    else f"it usually takes {roughly(longest)} at most"
                )
                message = (
                    f"Job {run.job_name} has been running for {roughly(unit.now - run.attempt_started_at)}; {past}."
                )
                notices.about_execution(unit, "execution.overdue", run, message)
