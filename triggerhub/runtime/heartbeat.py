"""Records that a role is alive. Each role calls it from its own loop, so a stuck role stops reporting."""

import math
import os
import socket
import time
from contextlib import suppress
from secrets import token_hex
from typing import Any

from django.db import Error as DatabaseError

from triggerhub.engine.store.transactions import writing
from triggerhub.models import Process, clock


class Heartbeat:
    def __init__(self, role: str) -> None:
        self.role = role
        self.id = f"{role}-{token_hex(3)}@{socket.gethostname()[:100]}:{os.getpid()}"
        self._last = -math.inf

    def pulse(self, **details: Any) -> None:
        if time.monotonic() - self._last < Process.HEARTBEAT.total_seconds():
            return
        with writing():
            now = clock.now()
            if not Process.objects.filter(pk=self.id).update(seen_at=now, details=details):
                Process.objects.create(pk=self.id, role=self.role, details=details, started_at=now, seen_at=now)
        self._last = time.monotonic()

    def end(self) -> None:
        with suppress(DatabaseError):
            Process.objects.filter(pk=self.id).delete()
