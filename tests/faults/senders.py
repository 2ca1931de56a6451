"""Callers that do what the docs ask: send an event again, with the same id, until it is acknowledged."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from itertools import cycle

from tests.faults.workload import TOKEN
from tests.faults.writers import WRITTEN

SENDERS = 16
PATIENCE_SECONDS = 3  # Less than a freeze, so a frozen process wakes to a request that has been sent elsewhere too.


def post(port, event, timeout=PATIENCE_SECONDS):
    """The HTTP status, or None without an answer."""
    headers = {"Authorization": f"Bearer {TOKEN}", "X-Event-Id": event.key, "Content-Type": "application/json"}
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=timeout)) as connection:
            path = f"/api/v1/triggers/webhook/{event.trigger}"
            connection.request("POST", path, json.dumps({"key": event.key}).encode(), headers)
            return connection.getresponse().status
    except OSError, HTTPException:
        return None


class Senders:
    def __init__(self, ports, writers):
        self.acknowledged = set()
        self._statuses = []
        self._writers = writers
        self._ports = cycle(ports)
        self._pool = ThreadPoolExecutor(SENDERS)
        self._deliveries = []
        self._ended = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._ended = True
        self._pool.shutdown(cancel_futures=True)

    @property
    def answers(self):
        return Counter(self._statuses)

    @property
    def unsent(self):
        self._deliveries = [delivery for delivery in self._deliveries if not delivery.done()]
        return len(self._deliveries)

    def send(self, events):
        """Every twentieth goes twice at once, as from a sender that doubts."""
        for event in sorted([*events, *events[::20]], key=events.index):
            self._deliveries.append(self._pool.submit(self._deliver, event))

    def _deliver(self, event):
        if event.trigger in WRITTEN:
            self._write(event)
        else:
            self._post(event)

    def _write(self, event):
        while not self._ended:
            if self._writers.write(event):
                self.acknowledged.add(event)
                return
            time.sleep(0.1)

    def _post(self, event):
        while not self._ended:
            status = post(next(self._ports), event)
            self._statuses.append(status)
            if status in (200, 202):
                self.acknowledged.add(event)
            if status not in (None, 503):
                return
            time.sleep(0.1)
