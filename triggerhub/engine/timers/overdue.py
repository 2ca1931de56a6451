"""Marks jobs that have not succeeded in time.

An external job cannot report while the hub is down, so the downtime is added to its deadline.
"""

from datetime import datetime, timedelta

from django.db.models import QuerySet

from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import notices
from triggerhub.engine.store.locks import restartable
from triggerhub.models import Job, Trigger
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.durations import format_duration

BATCH = 500


@prepared
def _due() -> QuerySet[Job, tuple[int]]:
    return Job.objects.filter(overdue_at__lte=Param("now")).values_list("pk")[:BATCH]


def mark_jobs(now: datetime) -> None:
    if due := [pk for (pk,) in _due()(now=now)]:
        _mark(due)


@restartable
def extend_by_downtime(down: datetime, up: datetime) -> None:
    if outside := [job.pk for job in Job.objects.filter(overdue_at__gt=down) if not job.settings.startable]:
        with unit_of_work() as unit:
            unit.lock(job_ids=outside)
            for job in unit.jobs.values():
                _extend(job, down, up)


def _extend(job: Job, down: datetime, up: datetime) -> None:
    """Extend the job's deadline by the downtime in its current period, but not beyond one full period from now."""
    since, own = job.last_success_at or job.created_at, job.settings
    if own.expect_by:
        since, latest = own.expect_by.after(since) if job.last_success_at else since, own.expect_by.after(up)
    else:
        latest = up + (own.expect_every or timedelta(0))
    if job.overdue_at and down < job.overdue_at < latest and (lost := up - max(down, since)) > timedelta(0):
        job.overdue_at = min(job.overdue_at + lost, latest)


@restartable
def _mark(due: list[int]) -> None:
    with unit_of_work() as unit:
        unit.lock(job_ids=due)
        for job in list(unit.jobs.values()):
            if job.overdue_at and job.overdue_at <= unit.now:
                job.overdue_at = _allowed_by_triggers(job) or job.overdue_at
                if job.overdue_at <= unit.now:
                    notices.about_job(unit, "job.overdue", job, mark(job))


def _allowed_by_triggers(job: Job) -> datetime | None:
    """The earliest deadline by its enabled triggers, so that a job is not overdue while nothing was due to run."""
    since, every = job.last_success_at or job.created_at, job.settings.expect_every
    triggers = Trigger.objects.starting(job).filter(enabled=True) if every else ()
    times = [row.settings.expected_by(since, every, row.next_slot) for row in triggers if every]
    return min(filter(None, times), default=None)


def mark(owner: Trigger | Job) -> str:
    owner.overdue, owner.overdue_at = True, None
    if isinstance(owner, Job) and owner.settings.expect_by:
        return (
            f"Job {owner.name} is overdue: it has missed its deadline. {owner.settings.expect_by.schedule.summary()}."
        )
    every = format_duration(owner.settings.expect_every or timedelta(0), " ")
    return f"{type(owner).__name__} {owner.name} is overdue: no execution has succeeded for {every}."
