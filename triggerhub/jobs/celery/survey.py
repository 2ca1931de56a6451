"""Asks the user's workers, through Celery's remote control, which tasks they have."""

import time
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from kombu import Consumer, Exchange, Queue

from triggerhub.jobs.celery.broker import Broker

REPLIES = Exchange("reply.celery.pidbox", "direct", durable=False, delivery_mode="transient")
# Asked in the order in which a task moves through a worker, so that one that moves meanwhile is not missed.
HOLDINGS = ("scheduled", "reserved", "active")
QUESTIONS = (*HOLDINGS, "active_queues", "registered", "stats")
ANSWER_SECONDS = 1.0
FRESH_SECONDS = 3  # How long a survey is used.


class Worker(NamedTuple):
    name: str
    pid: int
    uptime: float


@dataclass(frozen=True)
class Survey:
    taken_at: float
    workers: dict[str, Worker]
    """Those that answered."""
    held: set[str]
    running: dict[str, Worker]
    """The worker of each task that has started."""
    serving: dict[str, set[str]]
    """The workers that serve the queue, each with the tasks that it knows."""
    silent: bool
    """Some worker is connected but did not answer, as one with the solo pool does while it runs a task."""
    queued: int
    """Messages in the queue."""

    def still_has(self, earlier: Worker) -> bool:
        """Whether that worker still answers, and has not been restarted under the same name."""
        worker = self.workers.get(earlier.name)
        return worker is not None and worker.pid == earlier.pid and worker.uptime >= earlier.uptime - FRESH_SECONDS


def take_survey(broker: Broker, queue: str) -> Survey:
    began = time.monotonic()
    with broker.channel(reuse=False) as channel:  # On Redis, a channel that has consumed still has a read pending.
        answers, connected = _ask(broker, channel)
        queued, consumers = broker.count(channel, queue)
    answers = {name: said for name, said in answers.items() if len(said) == len(QUESTIONS)}
    workers = {
        name: Worker(name, said["stats"]["pid"], said["stats"].get("uptime", 0)) for name, said in answers.items()
    }
    serving = {
        name: {task.partition(" ")[0] for task in said["registered"]}
        for name, said in answers.items()
        if any(served["name"] == queue for served in said["active_queues"])
    }
    holdings = (task for said in answers.values() for state in HOLDINGS for task in said[state])
    return Survey(
        taken_at=began,
        workers=workers,
        held={task.get("request", task)["id"] for task in holdings},
        running={task["id"]: workers[name] for name, said in answers.items() for task in said["active"]},
        serving=serving,
        silent=consumers > len(serving) if connected is None else connected > len(workers),
        queued=queued,
    )


def _ask(broker: Broker, channel: Any) -> tuple[dict[str, dict[str, Any]], int | None]:
    """Each worker's answers by question, and the number of workers that were asked, if the broker tells."""
    answers: dict[str, dict[str, Any]] = defaultdict(dict)

    def note(body: dict[str, Any], message: Any) -> None:
        for worker, answer in body.items():
            if not (isinstance(answer, dict) and "error" in answer):
                answers[worker][message.headers["ticket"]] = answer or []

    key = str(uuid.uuid4())
    replies = Queue(f"{key}.{REPLIES.name}", REPLIES, key, durable=False, exclusive=True, auto_delete=True)
    with Consumer(channel, [replies], callbacks=[note], no_ack=True, accept=["json"], on_decode_error=lambda *_: None):
        for question in QUESTIONS:
            # With `safe`, a worker leaves out arguments that JSON cannot hold. Older ones ignore it.
            arguments = {"safe": True} if question == "active" else {}
            reply_to = {"exchange": REPLIES.name, "routing_key": key}
            connected = broker.broadcast(channel, question, arguments, ticket=question, reply_to=reply_to)
        deadline = time.monotonic() + ANSWER_SECONDS
        while (seconds := deadline - time.monotonic()) > 0:
            with suppress(TimeoutError):
                channel.connection.client.drain_events(timeout=seconds)
    channel.after_reply_message_received(replies.name)
    return answers, connected
