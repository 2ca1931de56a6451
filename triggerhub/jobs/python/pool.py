"""This worker's warm processes."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from triggerhub.jobs.python.interpreter import Interpreter, Setup, Unusable
from triggerhub.jobs.run import Context

MOST_PROCESSES = 32  # Beyond this, a new process replaces an idle one. The worker's threads limit the busy ones.
MOST_LOADING = os.process_cpu_count() or 1
IDLE_SECONDS = 300.0
PATIENCE_SECONDS = 0.05  # Wait this long for a busy process first: a short call ends sooner than a new one starts.
LOADING_SECONDS = 2  # The longest that a slow import blocks other starts.


@dataclass
class Group:
    """The processes of one set-up."""

    freed: threading.Condition
    idle: list[Interpreter] = field(default_factory=list)
    """The longest idle first."""
    busy: int = 0
    waiting: int = 0
    loading: dict[int, float] = field(default_factory=dict)
    """The start time of each process that is still importing its function, by the id of the calling thread."""

    def may_grow(self, waited: float) -> bool:
        loading = sum(time.monotonic() - since < LOADING_SECONDS for since in self.loading.values())
        return not self.busy or (waited >= PATIENCE_SECONDS and loading < MOST_LOADING)


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._groups: dict[Setup, Group] = {}
        self._sweeper = threading.Thread(target=self._sweep, name="python pool", daemon=True)

    def call(self, setup: Setup, request: dict[str, Any], context: Context) -> dict[str, Any]:
        while True:
            with suppress(Unusable):  # A new process is never Unusable, so the loop ends.
                return self._call_once(setup, request, context)

    def _call_once(self, setup: Setup, request: dict[str, Any], context: Context) -> dict[str, Any]:
        def loaded() -> None:
            with self._lock:
                group.loading.pop(threading.get_ident(), None)

        with self._lock:
            group = self._groups.get(setup) or self._groups.setdefault(setup, Group(threading.Condition(self._lock)))
            interpreter = self._take(group, context)
        try:
            interpreter = interpreter or Interpreter(setup)
            return interpreter.call(request, context, loaded)
        finally:
            with self._lock:
                self._give_back(group, interpreter)

    def _take(self, group: Group, context: Context) -> Interpreter | None:
        """An idle process, or None when it is this thread's turn to start one."""
        began = time.monotonic()
        while not group.idle and not group.may_grow(time.monotonic() - began):
            group.waiting += 1
            group.freed.wait(PATIENCE_SECONDS)
            group.waiting -= 1
            context.check()
        group.busy += 1
        if group.idle:
            return group.idle.pop()
        group.loading[threading.get_ident()] = time.monotonic()
        self._make_room()
        if self._sweeper.ident is None:
            self._sweeper.start()
        return None

    def _give_back(self, group: Group, interpreter: Interpreter | None) -> None:
        group.busy -= 1
        group.loading.pop(threading.get_ident(), None)
        if interpreter and interpreter.usable:
            interpreter.idle_since = time.monotonic()
            group.idle.append(interpreter)
        elif interpreter:
            _close(interpreter)
        group.freed.notify()

    def _make_room(self) -> None:
        groups = self._groups.values()
        if sum(group.busy + len(group.idle) for group in groups) > MOST_PROCESSES:
            for group in sorted((group for group in groups if group.idle), key=lambda g: g.idle[0].idle_since)[:1]:
                _close(group.idle.pop(0))

    def end_idle(self, seconds: float) -> None:
        """End the processes that have been idle for that long."""
        with self._lock:
            for setup, group in list(self._groups.items()):
                while group.idle and time.monotonic() - group.idle[0].idle_since >= seconds:
                    _close(group.idle.pop(0))
                if not (group.idle or group.busy or group.waiting):
                    del self._groups[setup]

    def _sweep(self) -> None:
        while True:
            time.sleep(IDLE_SECONDS / 20)
            self.end_idle(IDLE_SECONDS)


def _close(interpreter: Interpreter) -> None:
    threading.Thread(target=interpreter.close, name="python exit", daemon=True).start()


processes = Pool()
