"""How callers reach the gate. Requests that arrive together share one transaction."""

import asyncio
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from operator import call
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection, transaction

from triggerhub.engine.admission import gate, rules
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store.batch_delay import BatchDelay
from triggerhub.engine.store.database import DatabaseUnit
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import OUTAGE, release_connection, together_or_singly, writing
from triggerhub.models import Decision, database_file
from triggerhub.models.cache import check_definitions_early
from triggerhub.values.errors import NotFound
from triggerhub.values.events import Event
from triggerhub.values.statuses import DecisionStatus, Reason

logger = logging.getLogger(__name__)
PATIENCE_SECONDS = 8
MOST_TOGETHER = 256  # Requests per transaction, to keep transactions short.


class Once(Protocol):
    """Calls a function that reads the database. The requests of one batch share the result for the same arguments."""

    def __call__[**P, R](self, read: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R: ...


type Events = Sequence[Event] | Callable[[Once], Sequence[Event]]
type Request = tuple[Events, Future[list[Decision]]]


def admit(events: Sequence[Event]) -> list[Decision]:
    """Decide in one transaction, in order."""
    database_file.require()
    with unit_of_work() as unit:
        gate.prepare(unit, events)
        return [gate.decide(unit, event) for event in events]


def submit(events: Sequence[Event]) -> list[Decision]:
    """`admit`, for a thread that serves a request. Its events are committed together, or all answered `unavailable`."""
    if connection.in_atomic_block:
        return admit(events)
    release_connection()
    future = _batcher.add(events)
    try:
        return future.result(PATIENCE_SECONDS)
    except (*OUTAGE, TimeoutError):
        future.cancel()
        return [unavailable() for _ in events]


async def submit_from_loop(events: Events) -> list[Decision]:
    """`submit`, for a coroutine. It cannot use the database, so it may give a function that makes the events.

    If that function raises an error, the result is empty.
    """
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await asyncio.wrap_future(_batcher.add(events))
    except (*OUTAGE, TimeoutError):
        return [unavailable()] if callable(events) else [unavailable() for _ in events]


def unavailable() -> Decision:
    return gate.refusal(Reason.UNAVAILABLE, "The database cannot be reached. Send the event again, with the same id.")


@restartable
def dry_run(event: Event) -> dict[str, Any]:
    """The answer that an event would get, and each check."""
    with writing():
        unit = DatabaseUnit()
        gate.prepare(unit, [event])
        if (case := gate.open_case(unit, event)) is None:
            raise NotFound("The trigger has been removed.")
        verdict, derived = gate.judge(unit, case)
        checks = [
            {"check": name, "passed": not found, "message": found.message if found else ""}
            for name, found in (*rules.event_checks(case), *rules.run_checks(case, gate.derived_for(unit, case)))
        ]
        transaction.set_rollback(True)
    answer = Decision(event_id=event.id or "", **verdict._asdict()).answer()
    arguments = dict(derived.values)
    if derived.items is not None:
        answer["items"] = len(derived.items)
        arguments |= derived.items[0] if derived.items else {}
    if verdict.status == DecisionStatus.QUEUED and derived.items != []:
        arguments = case.job.settings.complete_arguments(arguments)
    return answer | {"dry_run": True, "checks": checks, "arguments": arguments}


class Batcher:
    def __init__(self) -> None:
        self._requests: SimpleQueue[Request] = SimpleQueue()
        self._batch_delay = BatchDelay(lambda: 1 + self._requests.qsize())
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._serve, name="gate", daemon=True)

    def add(self, events: Events) -> Future[list[Decision]]:
        with self._starting:
            if self._thread.ident is None:
                self._thread.start()
        future: Future[list[Decision]] = Future()
        self._requests.put((events, future))
        return future

    def _serve(self) -> None:
        while True:
            batch = [request for request in self._gather() if request[1].set_running_or_notify_cancel()]
            try:
                together_or_singly(_answer, _with_events(batch), lambda request, error: request[1].set_exception(error))
            except OUTAGE as error:
                logger.warning("Events are refused: the database cannot be reached (%s)", error)
                connection.close()
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
            else:
                with suppress(DatabaseError):  # The next batch will get the same error and report it.
                    check_definitions_early()

    def _gather(self) -> list[Request]:
        try:
            batch = [self._requests.get(timeout=1)]
        except Empty:
            # The pool checks a connection before reuse, so a database restart while idle fails no request.
            release_connection()
            batch = [self._requests.get()]
        self._batch_delay.wait(most=settings.HUB_WEB_THREADS)
        with suppress(Empty):
            while len(batch) < MOST_TOGETHER:
                batch.append(self._requests.get_nowait())
        return batch


def _with_events(batch: Sequence[Request]) -> list[tuple[Sequence[Event], Future[list[Decision]]]]:
    once: Any = cache(call)
    made = []
    for events, future in batch:
        try:
            made.append((events(once) if callable(events) else events, future))
        except OUTAGE:
            raise
        except Exception:
            future.set_result([])
    return made


def _answer(batch: Sequence[tuple[Sequence[Event], Future[list[Decision]]]]) -> list[None]:
    together = [event for events, _ in batch for event in events]
    decisions = iter(admit(together) if together else ())
    for events, future in batch:
        future.set_result([next(decisions) for _ in events])
    return []


_batcher = Batcher()
