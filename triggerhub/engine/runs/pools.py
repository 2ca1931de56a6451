"""Enforces pools when a worker claims executions, because that is when an attempt starts.

A pool's line is its due executions that still need a place. A claim locks the pools that have a line after any jobs, in
the order of their ids, and waits for no later lock. So claims cannot deadlock.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Execution, Job, Pool, bulk
from triggerhub.models.cache import until_definitions_change
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.statuses import UNFINISHED, Status


@until_definitions_change
def any_defined() -> bool:
    """Cached, so that a hub without pools makes no query about them."""
    return Pool.objects.exists()


@until_definitions_change
def _queues() -> dict[int | None, set[str]]:
    queues = defaultdict(set)
    for job in Job.objects.exclude(pool=None):
        queues[job.pool_id].add(job.settings.worker_queue)
    return dict(queues)


@prepared
def _pools_with_a_line() -> QuerySet[Pool]:
    line = Execution.objects.in_line(Param("now")).filter(pool=OuterRef("pk"))
    return Pool.objects.filter(Exists(line)).order_by("pk").select_for_update(no_key=True)


@prepared
def _holders(most: int) -> QuerySet[Execution, tuple[UUID]]:
    return Execution.objects.holding_a_place().filter(pool=Param("pool")).values_list("id")[:most]


@prepared
def _front(most: int) -> QuerySet[Execution, tuple[UUID]]:
    return Execution.objects.in_line(Param("now")).filter(pool=Param("pool")).order_by("id").values_list("id")[:most]


def _room(pool: Pool, now: datetime) -> int:
    size = pool.settings.size
    return pool.room(len(_holders(size)(pool=pool.pk)) if size else 0, now)


def lock_lines(now: datetime) -> list[Pool]:
    """Lock and return the pools that have a line. Call this within a transaction."""
    return _pools_with_a_line()(now=now) if any_defined() else []


def admitted(pools: Sequence[Pool], now: datetime) -> Iterator[UUID]:
    """Yield the executions that these locked pools have room for. One that this worker does not claim stays first."""
    for pool in pools:
        if room := _room(pool, now):
            # A power of two, so that few forms of the query are compiled.
            yield from (id for (id,) in _front(1 << room.bit_length())(pool=pool.pk, now=now)[:room])


def count_starts(pools: Sequence[Pool], started: Counter[int | None], now: datetime) -> None:
    rated = [pool for pool in pools if pool.settings.rate and started[pool.pk]]
    for pool in rated:
        pool.count_starts(started[pool.pk], now)
    bulk.update(rated, ("starts",))


def next_place(now: datetime) -> datetime | None:
    """The soonest time at which an execution in a line may start.

    Full pools are left out, as their time is not known.
    """
    if not any_defined():
        return None
    times = []
    for pool, due_at in _lines(now):
        allowed_at = pool.rate_allows_at(now)
        if _room(pool, allowed_at):
            times.append(max(due_at, allowed_at))
    return min(times, default=None)


def _lines(now: datetime) -> Iterator[tuple[Pool, datetime]]:
    for pool in _pools_wanted()(now=now):
        yield from ((pool, at) for (at,) in _soonest_due()(pool=pool.pk, now=now) if at)


@prepared
def _pools_wanted() -> QuerySet[Pool]:
    return Pool.objects.filter(Exists(Execution.objects.wanting_a_place(Param("now")).filter(pool=OuterRef("pk"))))


@prepared
def _soonest_due() -> QuerySet[Execution, tuple[datetime | None]]:
    wanting = Execution.objects.wanting_a_place(Param("now")).filter(pool=Param("pool"))
    return wanting.order_by("run_at").values_list("run_at")[:1]


def give_back(unit: UnitOfWork, execution: Execution) -> None:
    """Free the place of an attempt that has ended.

    Wakes all queues of the pool, as the next execution may be on any.
    """
    if execution.pool_id:
        execution.needs_place = not execution.finished
        unit.queues_with_work |= _queues().get(execution.pool_id, set())


def move(job: Job) -> None:
    """Move a locked job's unfinished executions to its new pool."""
    # Groups are left out, because they run nothing and so need no place.
    unfinished = Execution.objects.filter(job=job, status__in=UNFINISHED, progress__isnull=True)
    unfinished.filter(status=Status.QUEUED).update(pool=job.pool_id, needs_place=bool(job.pool_id))
    unfinished.exclude(status=Status.QUEUED).update(pool=job.pool_id)
