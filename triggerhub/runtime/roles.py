"""A process that is the web server, a worker, the clock, or all three."""

import gc
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.servers.basehttp import get_internal_wsgi_application
from django.db.models import Q
from django.urls import get_resolver
from django.utils.module_loading import import_string
lazy from celery.beat import Service

from triggerhub.engine.store.tallies import tallies
from triggerhub.engine.store.transactions import changing_definitions, release_connection
from triggerhub.jobs.base import DEFAULT_QUEUE
from triggerhub.models import Trigger, clock
from triggerhub.runtime.heartbeat import Heartbeat
from triggerhub.runtime.loop import Resilient
from triggerhub.runtime.open_files import raise_file_limit
from triggerhub.runtime.web import WebServer
from triggerhub.runtime.worker import Worker
from triggerhub.values.errors import HubError
lazy from triggerhub.runtime.beat import Beat


class Signals:
    """The first Ctrl-C or SIGTERM starts a graceful shutdown; a second one stops the wait for running jobs."""

    def __init__(self) -> None:
        self.count = 0
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._receive)

    def _receive(self, *_: Any) -> None:
        self.count += 1

    def wait(self, until: Callable[[], object] = lambda: False, every: float = 0.2) -> None:
        release_connection()
        gc.freeze()  # Objects loaded at start-up are never freed, so the garbage collector can skip them.
        while not self.count and not until():
            time.sleep(every)


@contextmanager
def web(server: WebServer) -> Iterator[None]:
    heartbeat, ended = Heartbeat("web"), threading.Event()

    def pulse() -> float:
        heartbeat.pulse(url=server.url, local_only=server.local_only)
        clock.now()  # This thread keeps its connection, so this query notices an outage early.
        return 0.25

    def keep_pulsing() -> None:
        step = Resilient("web server's heartbeat", pulse)
        while not ended.wait(step()):
            pass
        release_connection()

    with changing_definitions():  # Drops cached links, so that they use this server's URL.
        pulse()
    if not server.local_only:
        _refuse_open_triggers(heartbeat)
    application = get_internal_wsgi_application()
    get_resolver().url_patterns  # noqa: B018  Loaded now rather than by the first request.
    server.start(application)
    _start_thread("web heartbeat", keep_pulsing)
    try:
        yield
    finally:
        ended.set()
        server.stop()
        heartbeat.end()
        tallies.write()


def _refuse_open_triggers(heartbeat: Heartbeat) -> None:
    """Refuse to start if a trigger has no authentication. Call it after the heartbeat, which blocks new ones."""
    candidates = Trigger.objects.filter(spec__contains='"none"').only("namespace", "name", "spec")
    if names := [f"'{trigger}'" for trigger in candidates if trigger.settings.unauthenticated]:
        heartbeat.end()
        raise HubError(f"Trigger {', '.join(names)} has auth scheme none, so the hub may only listen on loopback.")


@contextmanager
def worker(
    signals: Signals, queues: Collection[str] | None = None, threads: int | None = None, only: Q | None = None
) -> Iterator[None]:
    raise_file_limit()
    running = Worker(queues, threads, only)
    running.start()
    if only is None:
        _start_thread("celery", lambda: _consume(queues or [DEFAULT_QUEUE]))
    try:
        yield
    finally:
        running.stop(hurry=lambda: signals.count > 1)


def _consume(queues: Collection[str]) -> None:
    """Celery's worker: it takes the messages that wake our worker, and runs the housekeeping."""
    app = import_string(settings.HUB_CELERY_APP)
    app.set_current()
    app.WorkController(queues=list(queues), without_gossip=True, without_mingle=True, without_heartbeat=True).start()


@contextmanager
def beat() -> Iterator[None]:
    service = Service(import_string(settings.HUB_CELERY_APP), scheduler_cls=Beat)
    service.scheduler  # noqa: B018  Made here, where an error stops the start.
    thread = _start_thread("beat", service.start)
    try:
        yield
    finally:
        service.stop()
        thread.join(3)


def _start_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread
