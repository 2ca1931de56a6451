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

# The jobs that earlier tries found late. None in a caller's own transaction, which has to wait for them.
_foreseen: ContextVar[set[int] | None] = ContextVar("foreseen", default=None)


class Taken(DatabaseError):
    """A database's error, so that it is not put down to the listener or trigger that met it."""


@prepared
def _locked(skip_taken: bool) -> QuerySet[Job]:
    named = Job.objects.filter(pk__among=Param("jobs")).values("pk")
    owners = Trigger.objects.filter(pk__among=Param("triggers")).values("job")
    jobs = Job.objects.filter(pk__among=named.union(owners, all=True)).order_by("pk")
    return jobs.select_for_update(no_key=True, skip_locked=skip_taken)


def first(job_ids: set[int], trigger_ids: set[int]) -> list[Job]:
    """These jobs and those of the triggers, for a transaction that holds none."""
    return _locked(False)(jobs=job_ids.union(_foreseen.get() or ()), triggers=trigger_ids)


def further(job_ids: set[int]) -> list[Job]:
    foreseen = _foreseen.get()
    jobs = _locked(foreseen is not None)(jobs=job_ids, triggers=())
    # One that is missing although it was asked for first has been removed.
    if foreseen is not None and job_ids - foreseen - {job.pk for job in jobs}:
        foreseen.update(job_ids)
        raise Taken
    return jobs


def can_restart() -> bool:
    return _foreseen.get() is not None


def restartable[**P, R](work: Callable[P, R]) -> Callable[P, R]:
    """For any function that is one transaction and locks jobs. It also starts again after a deadlock on other rows."""

    @wraps(work)
    def restarting(*args: P.args, **kwargs: P.kwargs) -> R:
        if connection.in_atomic_block:  # Only the whole transaction can start again.
            return work(*args, **kwargs)
        outer, deadlocks = _foreseen.set(set()), 0
        try:
            while True:
                try:
                    return work(*args, **kwargs)
                except Taken:  # Each time one more job is foreseen, so this ends.
                    pass
                except OperationalError as error:
                    deadlocks += 1
                    if getattr(error.__cause__, "sqlstate", None) != DEADLOCK or deadlocks == MOST_DEADLOCKS:
                        raise
        finally:
            _foreseen.reset(outer)

    return restarting
