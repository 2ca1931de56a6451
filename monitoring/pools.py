"""Who holds each pool, and who waits for it."""

from datetime import datetime
from typing import Self

from triggerhub.ledger.records import ExecutionRecord, Record
from triggerhub.models import Execution, Pool
from triggerhub.values.brief import count
from triggerhub.values.durations import roughly
from triggerhub.values.roles import Access

MOST_SHOWN = 20
MOST_NAMED = 3


class PoolState(Record):
    id: int
    name: str
    namespace: str
    size: int | None
    rate: str | None
    held: int
    waiting: int
    """In its line. Those that wait for their job's own concurrency, or for a retry, join it later."""
    next_start_at: datetime | None
    """Set while its rate allows no start."""
    holders: list[ExecutionRecord]
    line: list[ExecutionRecord]
    """The first twenty, in order. Both lists have only what the caller may see."""

    @classmethod
    def at(cls, pool: Pool, access: Access, now: datetime) -> Self:
        own = Execution.objects.filter(pool=pool).order_by("id")
        holders, line = own.holding_a_place(), own.filter(needs_place=True, run_at__lte=now)
        allowed_at = pool.rate_allows_at(now)
        return cls(
            id=pool.pk,
            name=pool.name,
            namespace=pool.namespace,
            size=pool.settings.size,
            rate=pool.settings.rate,
            held=holders.count(),
            waiting=line.count(),
            next_start_at=allowed_at if allowed_at > now else None,
            holders=[ExecutionRecord.of(run) for run in holders.visible_to(access)[:MOST_SHOWN]],
            line=[ExecutionRecord.of(run) for run in line.visible_to(access)[:MOST_SHOWN]],
        )


def wait_for_pool(execution: Execution, now: datetime) -> str:
    """Completes "It waits for ..." for an execution that its pool keeps back; otherwise empty."""
    pool = execution.pool if execution.needs_place and execution.run_at and execution.run_at <= now else None
    if pool is None:
        return ""
    own = Execution.objects.filter(pool=pool)
    held, ahead = own.holding_a_place().count(), own.in_line(now).filter(pk__lt=execution.pk).count()
    if ahead < pool.room(held, now):
        return ""
    holders = own.holding_a_place().filter(namespace=execution.namespace)  # Its viewers may not see other namespaces.
    jobs = ", ".join(holders.order_by("job_name").values_list("job_name", flat=True).distinct()[:MOST_NAMED])
    allowed_at = pool.rate_allows_at(now)
    facts = [
        f"held by {jobs}" if jobs and pool.settings.size else "",
        f"the next start is in {roughly(allowed_at - now)}" if allowed_at > now else "",
        f"{count(ahead, 'execution')} ahead of it" if ahead else "it is next",
    ]
    name = pool.address.within(execution.namespace)
    return f"a place in the pool {name} ({pool.settings.summary()}): {'; '.join(filter(None, facts))}"
