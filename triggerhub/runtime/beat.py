"""Celery beat as the hub's clock. Its periodic tasks are only the housekeeping; triggers come from the scheduler."""

import signal
import time
from typing import Any

from celery.apps import beat
from celery.beat import Service
from django.db import connection
from django_celery_beat.models import PeriodicTask
from django_celery_beat.schedulers import DatabaseScheduler

from triggerhub.engine.store.wake import publisher
from triggerhub.engine.timers.scheduler import Scheduler
from triggerhub.jobs.base import DEFAULT_QUEUE
from triggerhub.runtime.heartbeat import Heartbeat
from triggerhub.runtime.home import prepare
from triggerhub.runtime.loop import Resilient

HOUSEKEEPING = {
    "Archive the oldest history when the ledger is 80% full": {"task": "triggerhub.archive", "schedule": 10},
    "Remove expired logins, old audit entries and dead processes": {"task": "triggerhub.tidy", "schedule": 3600},
}
HOUSEKEEPING_SECONDS = 5


class Beat(DatabaseScheduler):  # type: ignore[misc]
    producer = None  # Beat's own producer connects on this thread, so a broker outage would stop the scheduler.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        prepare()
        self._scheduler = Scheduler()
        self._heartbeat = Heartbeat("beat")
        self._resilient = Resilient("scheduler", self._pass)
        self._housekeeping_at = time.monotonic() + HOUSEKEEPING_SECONDS
        super().__init__(*args, **kwargs)

    def setup_schedule(self) -> None:
        """Create only the missing housekeeping tasks, so that edits made in the admin are kept."""
        known = set(PeriodicTask.objects.values_list("task", flat=True))
        self.update_from_dict({name: entry for name, entry in HOUSEKEEPING.items() if entry["task"] not in known})

    def enabled_models_qs(self) -> Any:
        """Only housekeeping tasks. The hub's workers know no other task, so it would be lost."""
        return super().enabled_models_qs().filter(task__in=[entry["task"] for entry in HOUSEKEEPING.values()])

    def tick(self, *args: Any, **kwargs: Any) -> float:
        return self._resilient()

    def _pass(self) -> float:
        # First, so that this also fails on a read-only database, which then counts as downtime.
        self._heartbeat.pulse()
        seconds = self._scheduler.tick()
        started = time.monotonic()
        if started >= self._housekeeping_at:
            self._housekeeping_at = started + HOUSEKEEPING_SECONDS
            self._send_housekeeping()
        return max(0, seconds - (time.monotonic() - started))

    def _send_housekeeping(self) -> None:
        """Replaces Celery's `tick`, which caches due times and so sends nothing after the clock is set back."""
        for name, entry in (schedule := self.schedule).items():
            if entry.last_run_at > entry.default_now() or entry.is_due()[0]:
                schedule[name] = self.reserve(entry)
                publisher.send(entry.task, DEFAULT_QUEUE, expires=600)

    def close(self) -> None:
        self._heartbeat.end()
        super().close()
        connection.close()


class BeatCommand(beat.Beat):
    """What `celery beat` runs."""

    def install_sync_handler(self, service: Service) -> None:
        """Stop between passes. Celery's handler closes the scheduler at once, which deadlocks during a query."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: service.stop())
