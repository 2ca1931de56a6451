"""A worker's claim on executions, and the lease that keeps it."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from triggerhub.engine.runs import pools
from triggerhub.models import Execution, Rank, bulk, clock
from triggerhub.models.base import Share
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.statuses import Status

LEASE = timedelta(seconds=15)


class Room(NamedTuple):
    """A worker's free threads for executions of a rank or a lower one."""

    rank: Rank
    threads: int


def claim(worker: str, wanted: Q, rooms: Sequence[Room], now: datetime) -> list[Execution]:
    """Claim due executions. Call this within a transaction.

    `rooms` are ordered from the highest rank down, and each one's threads include those of the rooms before it.
    """
    claimed: list[Execution] = []
    lines = pools.lock_lines(now) if any(threads > 0 for _, threads in rooms) else []
    admitted = set(pools.admitted(lines, now))
    for rank, threads in rooms:
        if (room := threads - len(claimed)) > 0:
            taken = _due(wanted, room)(now=now, rank=rank.value)
            if admitted:
                taken += _placed(wanted, room)(ids=admitted, rank=rank.value)
                taken = sorted(taken, key=attrgetter("run_at", "id"))[:room]
            bulk.change(taken, lambda execution: _claimed(execution, worker, now))
            claimed += taken
            if len(taken) < room:
                break
    if admitted:
        pools.count_starts(lines, Counter(run.pool_id for run in claimed if run.id in admitted), now)
    return claimed


@prepared
def _due(wanted: Q, most: int) -> QuerySet[Execution]:
    due = Execution.objects.filter(wanted, needs_place=False, run_at__lte=Param("now"), rank__lte=Param("rank"))
    return due.past_maintenance(Param("now")).order_by("run_at", "id").select_for_update(skip_locked=True)[:most]


@prepared
def _placed(wanted: Q, most: int) -> QuerySet[Execution]:
    # By status and not by `needs_place`, so that SQLite looks up the ids instead of walking the whole line.
    placed = Execution.objects.filter(wanted, Share(1, status=Status.QUEUED.value), pk__among=Param("ids"))
    return placed.filter(rank__lte=Param("rank")).order_by("id").select_for_update(skip_locked=True)[:most]


def _claimed(execution: Execution, worker: str, now: datetime) -> dict[str, object]:
    new_attempt = execution.status == Status.QUEUED  # Otherwise it was waiting, and its attempt goes on.
    return {
        "status": Status.RUNNING,
        "worker": worker,
        "claims": execution.claims + 1,
        "run_at": None,
        "needs_place": False,
        "lease_until": now + LEASE,
        "attempts": execution.attempts + new_attempt,
        "attempt_started_at": now if new_attempt else execution.attempt_started_at,
        "started_at": execution.started_at or now,
    }


def next_offer(wanted: Q, now: datetime) -> datetime | None:
    return min(filter(None, [*(at for (at,) in _soonest_offer(wanted)(now=now)), pools.next_place(now)]), default=None)


@prepared
def _soonest_offer(wanted: Q) -> QuerySet[Execution, tuple[datetime | None]]:
    offered = Execution.objects.filter(wanted, needs_place=False, run_at__isnull=False).past_maintenance(Param("now"))
    return offered.order_by("run_at").values_list("run_at")[:1]


def leased_to(worker: str) -> QuerySet[Execution]:
    return Execution.objects.filter(worker=worker, lease_until__isnull=False)


def renew(worker: str, ids: Collection[UUID]) -> set[UUID]:
    """Renew leases within a transaction, and return the ids that were renewed.

    Locked rows are skipped: they are being finished, or will be renewed next time.
    """
    rows = leased_to(worker).filter(pk__among=ids).select_for_update(skip_locked=True)
    free = set(rows.values_list("pk", flat=True))
    Execution.objects.filter(pk__among=free).update(lease_until=clock.now() + LEASE)
    return free
