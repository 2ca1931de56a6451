"""Hears of the ends of tasks on one broker.

Each task is sent with a `link` and a `link_error`, which its worker publishes to a queue of the hub's. They wait there
while the hub is down, and are acknowledged once they are stored. An error's callback carries no cause, so that is taken
from Celery's events, or from a result backend.
"""

import logging
import threading
import time
import uuid
from collections import OrderedDict, deque
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from celery.events.event import get_exchange
from kombu import Connection, Consumer, Queue

from triggerhub.jobs.celery import endings
from triggerhub.jobs.celery.broker import TIMEOUT_SECONDS, Broker, Unreachable, discard
from triggerhub.jobs.celery.endings import Ending
from triggerhub.jobs.celery.redis_backlog import RedisBacklog
from triggerhub.jobs.run import Call, Inbox

logger = logging.getLogger(__name__)
RETURNED, RAISED = "triggerhub.returned", "triggerhub.raised"
IDLE_SECONDS = 3600
# How long an error's callback waits for the event with its cause: before a backend is asked, and in all.
EVENT_SECONDS, CAUSE_SECONDS = 0.1, 2
BATCH, BATCH_SECONDS = 200, 0.05
# This many results within this time count as load. One chain of tasks is slower than that.
BUSY_ENDS, BUSY_SECONDS = 16, 0.25
MOST_NOTES = 20_000
# Ten minutes of tries to send a callback. By default a worker gives up within a second, and the result is lost.
CALLBACK_RETRIES = {"max_retries": 600, "interval_max": 1}


@dataclass(slots=True)
class Note:
    """What is known of one task."""

    origin: dict[str, str] | None = None
    """The keyword arguments of its callbacks, if this process sent it."""
    worker: str | None = None
    """Where it runs."""
    error: Ending | None = None
    revoked: bool = False
    looked_up: bool = False


class Listener:
    def __init__(self, broker: Broker, inbox: Inbox) -> None:
        self._broker, self._inbox = broker, inbox
        self.queue = f"triggerhub.ends.{inbox.name}"
        self.backends: set[str] = set()
        self.used_at = time.monotonic()
        self._notes: OrderedDict[str, Note] = OrderedDict()
        self._changed = threading.Condition()
        self._problem: Exception | None = None
        self._rounds = 0
        """How many receive-and-store rounds it has finished on the current connection."""
        self._ended: list[tuple[dict[str, str], Ending]] = []
        self._recent = deque[float](maxlen=BUSY_ENDS)
        self._unacknowledged: list[Any] = []
        self._without_cause: list[tuple[float, dict[str, str], Any]] = []
        self.thread = threading.Thread(target=self._run, name="celery listener", daemon=True)

    def callbacks(self, origin: dict[str, str]) -> dict[str, Any]:
        """The `link` and `link_error` for a task."""
        self.note(origin["task_id"]).origin = origin
        # Straight to the queue, whatever the worker's routes and queues are. With the type "direct", Celery would
        # take an empty exchange to mean its default queue.
        options: dict[str, Any] = {"exchange": "", "exchange_type": "topic", "routing_key": self.queue, "declare": []}
        options |= {"serializer": "json", "ignore_result": True, "retry_policy": CALLBACK_RETRIES}
        signature = {"kwargs": origin, "args": [], "options": options}
        return {"callbacks": [signature | {"task": RETURNED}], "errbacks": [signature | {"task": RAISED}]}

    def note(self, task_id: str) -> Note:
        note = self._notes.setdefault(task_id, Note())
        if len(self._notes) > MOST_NOTES:
            self._notes.popitem(last=False)
        return note

    def wait_until_listening(self) -> None:
        self._wait_for_round(1)

    def catch_up(self) -> bool:
        """Wait until the results that have arrived are stored. Returns False if some are still waiting."""
        self.wait_until_listening()
        with self._broker.channel() as channel:
            for _ in range(20):
                waiting, _ = self._broker.count(channel, self.queue)
                self._wait_for_round(self._rounds + 2)
                if not (waiting or self._without_cause):
                    return True
        return False

    def _wait_for_round(self, number: int) -> None:
        if self._rounds >= number:
            return
        with self._changed:
            earlier = self._problem
            self._changed.wait_for(lambda: self._rounds >= number or self._problem is not earlier, 3 * TIMEOUT_SECONDS)
            if self._rounds < number:
                raise Unreachable(self._problem or TimeoutError("no answer"))

    @property
    def wanted(self) -> bool:
        return time.monotonic() - self.used_at < IDLE_SECONDS

    def _run(self) -> None:
        while self.wanted:
            connection = self._broker.connection(self.queue, heartbeat=60)
            try:
                self._listen(connection)
                connection.release()
            except Exception as error:  # Each transport has errors of its own, and so has the database.
                if self._rounds:
                    logger.warning("Cannot take in the ends of Celery tasks for now: %s", type(error).__name__)
                discard(connection)
                with self._changed:
                    self._problem, self._rounds = error, 0
                    self._changed.notify_all()
                time.sleep(0.5)
        self._broker.close()

    def _listen(self, connection: Connection) -> None:
        self._ended, self._unacknowledged, self._without_cause = [], [], []  # The broker delivers them again.
        channel = connection.default_channel
        self._backlog = RedisBacklog(channel, self.queue) if self._broker.driver == "redis" else None
        with ExitStack() as consumers:
            if self._broker.can_broadcast:
                name, exchange = f"celeryev.{uuid.uuid4()}", get_exchange(connection)
                events = Queue(name, exchange, "task.#", durable=False, exclusive=True, auto_delete=True)
                consumers.enter_context(Consumer(channel, [events], no_ack=True, on_message=self._hear_events))
            consumers.enter_context(
                Consumer(channel, [Queue(self.queue)], prefetch_count=10 * BATCH, on_message=self._hear_end)
            )
            while self.wanted:
                self._store()
                self._receive(connection)
                connection.heartbeat_check()

    def _receive(self, connection: Connection) -> None:
        """Wait for a message, and under load for more, which will share its transaction."""
        with suppress(TimeoutError):
            connection.drain_events(timeout=0.1)
            if len(self._recent) == BUSY_ENDS and time.monotonic() - self._recent[0] < BUSY_SECONDS:
                time.sleep(BATCH_SECONDS)
            for _ in range(2 if self._backlog else BATCH):
                connection.drain_events(timeout=0.001)
        if self._backlog and self._ended:
            for message in self._backlog.peek(BATCH, RETURNED):
                self._hear_end(message)

    def _hear_end(self, message: Any) -> None:
        try:
            (value,), keywords, _ = _decode(message)
            origin = {key: str(keywords[key]) for key in ("execution", "token", "task_id")}
        except Exception as error:
            logger.warning("A message in %s is not the end of a task: %s", self.queue, type(error).__name__)
            self._unacknowledged.append(message)
            return
        if message.headers.get("task") == RAISED:
            self._without_cause.append((time.monotonic(), origin, message))
        else:
            self._ended.append((origin, endings.returned(value)))
            self._unacknowledged.append(message)

    def _hear_events(self, message: Any) -> None:
        with suppress(Exception):  # Whatever else is published there is not for us.
            body = _decode(message)
            for event in body if isinstance(body, list) else [body]:
                if event["uuid"][14:15] == "5":  # Our ids are of version 5, and Celery's own of version 4.
                    self._hear_event(event, self.note(event["uuid"]))

    def _hear_event(self, event: dict[str, Any], note: Note) -> None:
        match event["type"]:
            case "task-started":
                note.worker = event["hostname"]
            case "task-retried":
                note.worker = None
            case "task-revoked":
                note.revoked = True
            case "task-failed":
                note.error = endings.raised(event["exception"], event.get("traceback"))
                if note.origin and event["exception"].startswith("NotRegistered"):  # No callback follows.
                    self._ended.append((note.origin, note.error))

    def _store(self) -> None:
        self._find_causes()
        ended, self._ended = self._ended, []
        for origin, ending in ended:
            ending.outcome.details["task_id"] = origin["task_id"]
            self._recent.append(time.monotonic())
        if ended:
            self._inbox.deliver([Call(origin["execution"], origin["token"], *ending) for origin, ending in ended])
        while self._unacknowledged:
            self._unacknowledged.pop().ack()
        if self._backlog:
            self._backlog.remove_acknowledged()
        with self._changed:
            self._rounds += 1
            self._changed.notify_all()

    def _find_causes(self) -> None:
        waiting, self._without_cause = self._without_cause, []
        for arrived, origin, message in waiting:
            note, waited = self.note(origin["task_id"]), time.monotonic() - arrived
            if not (note.error or note.looked_up) and waited > EVENT_SECONDS:
                stored = (endings.stored_in(backend, origin["task_id"]) for backend in list(self.backends))
                note.error, note.looked_up = next(filter(None, stored), None), True
            if not note.error and waited < CAUSE_SECONDS:
                self._without_cause.append((arrived, origin, message))
                continue
            self._unacknowledged.append(message)
            if not note.revoked:  # For a revoked task, the next check of it reports the reason.
                self._ended.append((origin, note.error or endings.failed(endings.NO_CAUSE)))


def _decode(message: Any) -> Any:
    message.accept = {"application/json"}
    return message.decode()
