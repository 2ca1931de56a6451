"""Executions whose worker has vanished.

After an outage every lease has run out, the healthy ones too. So the last seconds of a lease count only while a
scheduler is watching. They add up, so that one short fault after another cannot put off the verdict for ever.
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
from triggerhub.models import Execution, Meter, Process

GRACE = timedelta(seconds=10)  # A healthy worker renews before its lease is this short.
WATCHED_AT = "leases watched at"
PAUSE_SECONDS = 1.5


def condemn_lost(now: datetime, awake_since: datetime) -> None:
    if not Execution.with_checks.filter(lease_until__lt=now + GRACE).exists():
        return
    _give_back_downtime(now, awake_since)
    expired = Execution.with_checks.filter(lease_until__lte=now).order_by("lease_until")[:200]
    if results := [Result(execution, _fate(execution)) for execution in expired]:
        _condemn(results, now)


@restartable
def _condemn(results: list[Result], now: datetime) -> None:
    with unit_of_work() as unit:
        allow_pauses(PAUSE_SECONDS)
        current = completion.lock_executions(unit, results)
        for result in results:
            execution = current.get(result.execution.id)
            if execution and execution.lease_until and execution.lease_until <= now:
                completion.end_attempt(unit, execution, _fate(execution))


def _give_back_downtime(now: datetime, awake_since: datetime) -> None:
    with writing():
        allow_pauses(PAUSE_SECONDS)
        unwatched = awake_since - datetime.fromtimestamp(Meter.read(WATCHED_AT) / 1000, UTC)
        if unwatched > timedelta(0):
            latest = awake_since + GRACE
            short = Execution.with_checks.filter(lease_until__lt=latest)
            if connection.vendor == "sqlite":  # All is on one machine, which knows the workers that cannot come back.
                workers = set(short.values_list("worker", flat=True))
                short = short.filter(worker__in=[worker for worker in workers if Process(id=worker).exists_still])
            short.update(lease_until=Least(F("lease_until") + unwatched, Value(latest)))
        Meter.set(WATCHED_AT, int(now.timestamp() * 1000) + 1)


def _fate(execution: Execution) -> Outcome:
    if execution.resume is not None:  # It was only looking at work that goes on elsewhere.
        return Outcome("waiting", resume=execution.resume)
    return Outcome(
        "uncertain", error=f"Its worker, {execution.worker}, vanished; the job may or may not have finished."
    )
