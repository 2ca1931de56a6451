"""For a worker's running attempts: renews their leases, stores their logs so far, and passes on stop requests."""

import time
from collections.abc import Callable
from uuid import UUID

from triggerhub.engine.runs import claims
from triggerhub.engine.store.transactions import release_connection, writing
from triggerhub.models import Execution, LogPart
from triggerhub.runtime.attempt import Attempt
from triggerhub.values.statuses import Status

EVERY_SECONDS = 0.4
RENEW_SECONDS = 3


class LeaseRenewer:
    def __init__(self, worker: str, attempts: Callable[[], list[Attempt]]) -> None:
        self._worker, self._attempts = worker, attempts
        self._renewed_at = time.monotonic()
        self._stored: dict[Attempt, int] = {}
        """The length of each log as it was last stored."""

    def step(self) -> float:
        running = self._attempts()
        # Skip new attempts: most end before the next step.
        older = [attempt for attempt in running if attempt in self._stored]
        self._stored = {attempt: self._stored.get(attempt, 0) for attempt in running}
        if older:
            self._pass_on_stops(older)
            self._write(older)
            release_connection()
        return EVERY_SECONDS

    def _pass_on_stops(self, attempts: list[Attempt]) -> None:
        rows = Execution.objects.filter(pk__among=[attempt.execution.id for attempt in attempts])
        current: dict[UUID, Execution] = rows.only("status", "claims", "stop_requested", "handled").in_bulk()
        for attempt in attempts:
            row = current.get(attempt.execution.id)
            wanted = row and (row.status == Status.RUNNING or row.awaits_late_result)
            if not (row and wanted) or row.stop_requested or row.claims != attempt.execution.claims:
                attempt.stop.set()

    def _write(self, attempts: list[Attempt]) -> None:
        grown = {attempt: attempt.log.length for attempt in attempts if attempt.log.length > self._stored[attempt]}
        if not grown and time.monotonic() - self._renewed_at < RENEW_SECONDS:
            return
        with writing():
            # These rows stay locked, so that a partial log cannot overwrite the finished run's whole one.
            ours = claims.renew(self._worker, [attempt.execution.id for attempt in attempts])
            LogPart.store((attempt.execution, attempt.log.text()) for attempt in grown if attempt.execution.id in ours)
        self._renewed_at = time.monotonic()
        self._stored |= grown
