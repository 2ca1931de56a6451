"""Tells workers that there is work. Workers also look by themselves, so a lost message only delays them."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
lazy from celery.utils.imports import symbol_by_name

logger = logging.getLogger(__name__)
WAKE = "triggerhub.wake"

# This process's worker, if any. It is called with the queues that have work, and returns those it does not serve.
local_workers: list[Callable[[set[str]], set[str]]] = []


def wake(queues: set[str]) -> None:
    for worker in local_workers:
        queues = worker(queues)
    if settings.HUB_HAS_BROKER:
        for queue in queues:
            publisher.send(WAKE, queue)


class WakePublisher:
    """Publishes on a thread of its own, so that a broker that is down or frozen delays nobody."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str], dict[str, Any]] = {}
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._publish, name="wake publisher", daemon=True)

    def send(self, task: str, queue: str, **options: Any) -> None:
        """Queue a message. Unsent messages for the same task and queue are merged into one."""
        with self._changed:
            self._waiting[task, queue] = options
            if self._thread.ident is None:
                self._thread.start()
            self._changed.notify()

    def _publish(self) -> None:
        app = symbol_by_name(settings.HUB_CELERY_APP)
        failing = False
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                messages, self._waiting = self._waiting, {}
            try:
                for (task, queue), options in messages.items():
                    _send(app, task, queue, options)
                failing = False
            except Exception as error:  # Each transport has errors of its own.
                if not failing:
                    logger.warning("The broker cannot be reached (%s); workers find their work by themselves.", error)
                failing = True
            time.sleep(1 if failing else 0.002)


def _send(app: Any, task: str, queue: str, options: dict[str, Any]) -> None:
    if task != WAKE:
        app.send_task(task, queue=queue, retry=False, ignore_result=True, **options)
        return
    # `WakeTask` reads only the name and the queue, so Celery's slow building of a whole message is left out.
    with app.producer_pool.acquire(block=True) as producer:
        producer.publish("", routing_key=queue, headers={"task": WAKE})


publisher = WakePublisher()
