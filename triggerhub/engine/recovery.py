"""Executions whose worker has vanished."""

from datetime import datetime, timedelta

from triggerhub.engine import completion
from triggerhub.engine.completion import Result
from triggerhub.engine.transaction import session_scope
from triggerhub.jobs.run import Outcome
from triggerhub.models import Execution

# After an outage every lease has run out, the healthy ones too. Their workers get this long to renew them.
GRACE = timedelta(seconds=10)


def condemn_lost(now: datetime, awake_since: datetime) -> None:
    if now - awake_since < GRACE:
        return
    expired = Execution.with_checks.filter(lease_until__lt=now).order_by("lease_until")[:200]
    results = [Result(execution, _fate(execution)) for execution in expired]
    if results:
        with session_scope() as session:
            current = completion.lock_executions(session, results)
            for result in results:
                execution = current.get(result.execution.id)
                if execution and execution.lease_until and execution.lease_until < now:
                    completion.end_attempt(session, execution, _fate(execution))


def _fate(execution: Execution) -> Outcome:
    if execution.resume is not None:  # It was only looking at work that goes on elsewhere.
        return Outcome("pending", resume=execution.resume)
    return Outcome(
        "uncertain", error=f"Its worker, {execution.worker}, vanished; the job may or may not have finished."
    )
