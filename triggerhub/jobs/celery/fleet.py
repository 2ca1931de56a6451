"""What this process keeps for each broker whose tasks it follows."""

import math
import threading
import time

from triggerhub.jobs.celery.broker import Broker
from triggerhub.jobs.celery.listener import Listener
from triggerhub.jobs.celery.survey import FRESH_SECONDS, Survey, take_survey
from triggerhub.jobs.run import Inbox

EVENTS_SECONDS = 2  # A worker that has just started sends no task events until it is asked again.


class Fleet:
    def __init__(self, broker: Broker, inbox: Inbox) -> None:
        self.broker, self.listener = broker, Listener(broker, inbox)
        self.has_answered = False
        """True once a worker has taken a remote control command. From then on, no answer means that there is no worker.
        """
        self._events_asked_at = -math.inf
        self._surveys: dict[str, Survey] = {}
        self._surveying = threading.Lock()

    def ask_for_events(self) -> None:
        if self.broker.can_broadcast and time.monotonic() - self._events_asked_at > EVENTS_SECONDS:
            self._events_asked_at = time.monotonic()
            with self.broker.channel() as channel:
                self.has_answered |= bool(self.broker.broadcast(channel, "enable_events"))

    def recent_survey(self, queue: str, since: float) -> Survey | None:
        """Returns None while another thread is surveying, so that many waiting tasks do not block all threads."""
        survey = self._surveys.get(queue)
        if survey and survey.taken_at > max(since, time.monotonic() - FRESH_SECONDS):
            return survey
        if not self._surveying.acquire(blocking=False):
            return None
        try:
            self._surveys[queue] = self.survey(queue)
            return self._surveys[queue]
        finally:
            self._surveying.release()

    def survey(self, queue: str) -> Survey:
        survey = take_survey(self.broker, queue)
        self.has_answered |= bool(survey.workers)
        return survey


_fleets: dict[Broker, Fleet] = {}
_lock = threading.Lock()


def fleet_of(broker: Broker, backend: str, inbox: Inbox) -> Fleet:
    with _lock:
        fleet = _fleets.get(broker)
        if not (fleet and fleet.listener.wanted):
            fleet = _fleets[broker] = Fleet(broker, inbox)
            fleet.listener.thread.start()
        fleet.listener.backends.add(backend)
        fleet.listener.used_at = time.monotonic()
    return fleet


def stop_listening() -> None:
    with _lock:
        while _fleets:
            listener = _fleets.popitem()[1].listener
            listener.used_at = -math.inf
            listener.thread.join()
