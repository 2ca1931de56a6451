"""A job's row is the lock for that job, its triggers, their decisions and its executions.

A transaction waits for jobs only while it holds none, and takes them in the order of their ids, so no two wait for
each other. A job that turns up later, such as a listener's, is taken if it is free. If it is not, the transaction
starts again and asks for that job with its first ones.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps

from django.db import Error as DatabaseError
from django.db import OperationalError, connection
from django.db.models import QuerySet

from triggerhub.models import Job, Trigger
from triggerhub.models.prepared import Param, prepared

DEADLOCK = "40P01"
MOST_DEADLOCKS = 3

# The jobs that earlier tries could not lock. None inside a caller's own transaction, which cannot restart and so waits
# for locks.
_needed: ContextVar[set[int] | None] = ContextVar("needed", default=None)


class Taken(DatabaseError):
    """Subclasses DatabaseError so that listeners re-raise it and the transaction restarts."""


@prepared
def _locked(skip_taken: bool) -> QuerySet[Job]:
    named = Job.objects.filter(pk__among=Param("jobs")).values("pk")
    owners = Trigger.objects.filter(pk__among=Param("triggers")).values("job")
    jobs = Job.objects.filter(pk__among=named.union(owners, all=True)).order_by("pk")
    return jobs.select_for_update(no_key=True, skip_locked=skip_taken)


def first(job_ids: set[int], trigger_ids: set[int]) -> list[Job]:
    """Lock these jobs and the triggers' jobs. Only for a transaction that holds no job lock yet."""
    return _locked(False)(jobs=job_ids.union(_needed.get() or ()), triggers=trigger_ids)


def further(job_ids: set[int]) -> list[Job]:
    needed = _needed.get()
    jobs = _locked(needed is not None)(jobs=job_ids, triggers=())
    # A job that an earlier try already asked for, and that is still missing, has been deleted.
    if needed is not None and job_ids - needed - {job.pk for job in jobs}:
        needed.update(job_ids)
        raise Taken
    return jobs


def can_restart() -> bool:
    return _needed.get() is not None


def restartable[**P, R](work: Callable[P, R]) -> Callable[P, R]:
    """Rerun a function that is one transaction when it cannot get a job's lock, or meets a deadlock."""

    @wraps(work)
    def restarting(*args: P.args, **kwargs: P.kwargs) -> R:
        if connection.in_atomic_block:  # Only the whole transaction can start again.
            return work(*args, **kwargs)
        outer, deadlocks = _needed.set(set()), 0
        try:
            while True:
                try:
                    return work(*args, **kwargs)
                except Taken:  # Each restart locks at least one more job up front, so the loop ends.
                    pass
                except OperationalError as error:
                    deadlocks += 1
                    if getattr(error.__cause__, "sqlstate", None) != DEADLOCK or deadlocks == MOST_DEADLOCKS:
                        raise
        finally:
            _needed.reset(outer)

    return restarting
