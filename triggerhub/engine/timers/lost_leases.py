"""Executions whose worker has vanished.

After an outage every lease has run out, those of healthy workers too. So the time during which no scheduler was
looking is added to short leases, up to `GRACE`. The time in between still counts, so a series of short outages cannot
keep a dead worker's lease alive.
"""

from datetime import UTC, datetime, timedelta

from django.db import connection
from django.db.models import F, Value
from django.db.models.functions import Least

from triggerhub.engine.runs import completion
from triggerhub.engine.runs.completion import Result
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses, writing
from triggerhub.jobs.run import Outcome
from triggerhub.models import Execution, LeaseCheck, Process
from triggerhub.values.brief import last_line
from triggerhub.values.ids import CLOCK_STEP
from triggerhub.values.statuses import Status

GRACE = timedelta(seconds=10)  # A healthy worker renews before its lease is this short.
SETTLING = timedelta(seconds=2)
PAUSE_SECONDS = 1.5


def end_lost(now: datetime, awake_since: datetime) -> None:
    if not Execution.objects.filter(lease_until__lt=now + GRACE).exists():
        return
    if not _extend_by_downtime(now, awake_since):
        return
    expired = Execution.objects.filter(lease_until__lte=now).order_by("lease_until")[:200]
    if results := [Result(execution, _outcome_of_lost(execution)) for execution in expired]:
        _end(results, now)


@restartable
def _end(results: list[Result], now: datetime) -> None:
    with unit_of_work() as unit:
        allow_pauses(PAUSE_SECONDS)
        current = completion.lock_executions(unit, results)
        for result in results:
            execution = current.get(result.execution.id)
            if execution and execution.lease_until and execution.lease_until <= now:
                lost_outcome = _outcome_of_lost(execution)
                if line := last_line(execution.log()):
                    lost_outcome.details["last_line"] = line
                completion.end_attempt(unit, execution, lost_outcome)


def _extend_by_downtime(now: datetime, awake_since: datetime) -> bool:
    """Extend short leases by the time that no scheduler ran. Returns whether expired leases may be ended now."""
    with writing():
        allow_pauses(PAUSE_SECONDS)
        last = LeaseCheck.get()
        unwatched = awake_since - (last.at if last else datetime.fromtimestamp(0, UTC))
        if unwatched > timedelta(0):
            latest = awake_since + GRACE
            short = Execution.objects.filter(lease_until__lt=latest)
            if connection.vendor == "sqlite":  # All workers are on this machine, so dead ones are known for certain.
                workers = set(short.values_list("worker", flat=True))
                short = short.filter(worker__in=[worker for worker in workers if Process(id=worker).exists_still])
            short.update(lease_until=Least(F("lease_until") + unwatched, Value(latest)))
            # After a jump of the clock, transactions that began before it still write leases by the old time.
            if connection.vendor == "postgresql" and unwatched > CLOCK_STEP and now - awake_since < SETTLING:
                return False
        LeaseCheck.put(at=now)
    return True


def _outcome_of_lost(execution: Execution) -> Outcome:
    if execution.resume is not None:  # It was only checking on work that runs elsewhere, so it can wait again.
        return Outcome(Status.WAITING, resume=execution.resume)
    return Outcome(
        Status.UNCERTAIN, error=f"Its worker, {execution.worker}, vanished; the job may or may not have finished."
    )
