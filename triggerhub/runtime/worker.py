"""A worker's threads. The dispatcher thread claims executions for the others, and stores their results."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.db.models import Q

from triggerhub.engine.runs import claims, completion, pools
from triggerhub.engine.runs.completion import Result
from triggerhub.engine.scope import settle, unit_of_work
from triggerhub.engine.store import wake
from triggerhub.engine.store.batch_delay import BatchDelay
from triggerhub.engine.store.transactions import together_or_singly
from triggerhub.jobs.process import GRACE_SECONDS
from triggerhub.jobs.run import Outcome
from triggerhub.models import Execution, Rank, clock
from triggerhub.runtime.attempt import Attempt
from triggerhub.runtime.heartbeat import Heartbeat
from triggerhub.runtime.lease_renewer import LeaseRenewer
from triggerhub.runtime.loop import Resilient
from triggerhub.runtime.poller import Poller
from triggerhub.values.statuses import Status

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.25
RESERVED_THREADS = 4  # Extra threads for alerts. A large worker also keeps this many for jobs with nothing running.
LARGE = 17


class Worker:
    def __init__(
        self,
        queues: Collection[str] | None = None,
        threads: int | None = None,
        only: Q | None = None,
    ) -> None:
        """Without `queues` it serves them all."""
        self._queues = set(queues or ())
        self._wanted = (only or Q()) & (Q(queue__in=sorted(queues)) if queues else Q())
        self._threads = threads or settings.HUB_WORKER_THREADS
        self._shared = self._threads - RESERVED_THREADS * (self._threads >= LARGE)
        """How many threads one job may use."""
        self._heartbeat = Heartbeat("worker")
        self._announces = only is None
        self._poller = Poller(self._wanted, self._threads) if only is None else None
        self._pool = ThreadPoolExecutor(self._threads + RESERVED_THREADS, "job")
        self._attempts: dict[int, Attempt] = {}
        """The attempts whose results are not stored yet, by the `id()` of the claimed execution."""
        self._abandoned: set[tuple[UUID, int]] = set()
        self._results: deque[Result] = deque()
        self._batch_delay = BatchDelay(lambda: len(self._results))
        self._poked = threading.Event()
        self._ended = threading.Event()
        self._claiming = True
        self._unsure = False
        """True when a commit's outcome is unknown, so this worker may hold claims that it never started."""
        self._dispatcher = threading.Thread(target=self._dispatch, name="dispatcher", daemon=True)

    @property
    def busy(self) -> int:
        return len(self._attempts)

    def start(self) -> None:
        wake.local_workers.append(self.poke)
        self._dispatcher.start()
        if self._poller:
            self._poller.start()
        threading.Thread(target=self._renew_leases, name="lease renewer", daemon=True).start()

    def poke(self, queues: set[str]) -> set[str]:
        """Wake this worker for the queues that it serves. Returns the queues that other workers should be woken for."""
        ours = queues & self._queues if self._queues else queues
        if ours and threading.current_thread() is not self._dispatcher:  # The dispatcher claims without being woken.
            self._poked.set()
        return queues - ours if self._claiming else queues

    def stop(self, hurry: Callable[[], bool] = lambda: False) -> None:
        """Stop claiming, give running jobs the grace time to finish, and then stop them."""
        self._claiming = False
        if self._poller:
            self._poller.stop()
        if self.busy:
            logger.info(
                "Waiting up to %d s for %d running jobs; again to end them now.", settings.HUB_SHUTDOWN_GRACE, self.busy
            )
        self._wait_until_idle(settings.HUB_SHUTDOWN_GRACE, hurry)
        for attempt in list(self._attempts.values()):
            attempt.cut_short = not attempt.stop.is_set()
            attempt.stop.set()
        self._wait_until_idle(GRACE_SECONDS + 2, lambda: False)
        self._ended.set()
        self._poked.set()
        self._dispatcher.join(3)
        wake.local_workers.remove(self.poke)
        self._pool.shutdown(wait=False)

    def _wait_until_idle(self, seconds: float, hurry: Callable[[], bool]) -> None:
        deadline = time.monotonic() + seconds
        time.sleep(0.05)  # A claim may be on its way.
        while self._attempts and time.monotonic() < deadline and not hurry():
            time.sleep(0.02)

    def _dispatch(self) -> None:
        step = Resilient("worker", self._step)
        while not self._ended.is_set():
            self._poked.wait(step())
        self._heartbeat.end()
        connection.close()

    def _renew_leases(self) -> None:
        step = Resilient("lease renewer", LeaseRenewer(self._heartbeat.id, lambda: list(self._attempts.values())).step)
        while not self._ended.wait(step()):
            pass
        connection.close()

    def _step(self) -> float:
        poked = self._poked.is_set()
        self._poked.clear()
        if self._announces:
            self._heartbeat.pulse(queues=sorted(self._queues or ["*"]), threads=self._threads, busy=self.busy)
        if not (poked or self._results or self._unsure):
            offered = claims.next_offer(self._wanted, now := clock.now())
            if offered is None or (seconds := (offered - now).total_seconds()) > POLL_SECONDS:
                return POLL_SECONDS
            if seconds > 0:
                return seconds
        results = list(self._results)
        if results and all(result.execution.pool_id for result in results):
            # They keep their places until they are stored, so they wait neither for a batch nor for a claim.
            together_or_singly(self._exchange, results, self._give_up_on)
            return 0
        self._batch_delay.wait(most=self.busy)
        results = list(self._results)
        # Claim first: that needs no job's lock, so threads can work while the results wait for locks.
        if len(results) > 1:
            together_or_singly(self._exchange, [], self._give_up_on)
            together_or_singly(self._store_results, list(self._results), self._give_up_on)
            return 0
        together_or_singly(self._exchange, results, self._give_up_on)
        # A result may have set a retry for very soon, and a pool's rate may allow the next start as soon.
        return 0.05 if results else self._until_a_place()

    def _until_a_place(self) -> float:
        if not pools.any_defined():
            return POLL_SECONDS
        at = pools.next_place(now := clock.now())
        return min((at - now).total_seconds(), POLL_SECONDS) if at and at > now else POLL_SECONDS

    def _exchange(self, results: Sequence[Result]) -> list[None]:
        """Store results and claim in one transaction, so that the next job of a chain starts after one commit."""
        was_unsure, self._unsure = self._unsure, True
        with unit_of_work() as unit:
            if results:
                completion.finish(unit, results)
                settle(unit)
                unit.flush()
            now = clock.now()
            claimed = self._lost_claims() if was_unsure else []
            if self._claiming:
                claimed += claims.claim(self._heartbeat.id, self._wanted, self._rooms(taken=len(claimed)), now)
                if not (claimed or results):
                    claimed = self._claim_for_idle_job(now)
            attempts = [Attempt(execution, now) for execution in claimed]
        self._unsure = False
        for attempt in attempts:
            self._attempts[id(attempt.execution)] = attempt
            self._pool.submit(self._run, attempt)
        return self._forget(results)

    def _store_results(self, results: Sequence[Result]) -> list[None]:
        with unit_of_work() as unit:
            completion.finish(unit, results)
        return self._forget(results)

    def _forget(self, results: Sequence[Result]) -> list[None]:
        for result in results:
            self._results.popleft()
            del self._attempts[id(result.execution)]
        return []

    def _lost_claims(self) -> list[Execution]:
        known = {(attempt.execution.id, attempt.execution.claims) for attempt in self._attempts.values()}
        return [
            row for row in claims.leased_to(self._heartbeat.id) if (row.id, row.claims) not in known | self._abandoned
        ]

    def _claim_for_idle_job(self, now: datetime) -> list[Execution]:
        """When long jobs fill the shared threads, give a reserved one to a job that has nothing running here."""
        if not self._shared <= self.busy < self._threads:
            return []
        idle = ~Q(job__in={attempt.execution.job_id for attempt in self._attempts.values()})
        return claims.claim(self._heartbeat.id, self._wanted & idle, [claims.Room(Rank.ORDINARY, 1)], now)

    def _rooms(self, taken: int) -> list[claims.Room]:
        in_use = self.busy - len(self._results) + taken
        most = {Rank.ORDINARY: self._shared, Rank.ALONE: self._threads, Rank.URGENT: self._threads + RESERVED_THREADS}
        return [claims.Room(rank, threads - in_use) for rank, threads in most.items()]

    def _run(self, attempt: Attempt) -> None:
        self._results.append(attempt.run())
        self._poked.set()

    def _give_up_on(self, result: Result, error: Exception) -> None:
        """Try to store a plain failure instead. If that fails too, abandon the execution: it must not run again."""
        cause = f"Its result could not be stored: {type(error).__name__}"
        self._results.popleft()
        if result.outcome.error == cause:
            del self._attempts[id(result.execution)]
            self._abandoned.add((result.execution.id, result.execution.claims))
        else:
            self._results.append(Result(result.execution, Outcome(Status.FAILED, error=cause, work_done=True)))
