"""The running processes."""

import os
import socket
from datetime import datetime, timedelta
from typing import Self

from django.db import models


class Processes(models.QuerySet["Process"]):
    def alive(self, now: datetime) -> Self:
        return self.filter(seen_at__gt=now - 3 * Process.HEARTBEAT)


class Process(models.Model):
    """One role of a running process."""

    HEARTBEAT = timedelta(seconds=5)

    id = models.CharField(max_length=200, primary_key=True)
    role = models.CharField(max_length=10)  # web, worker or beat.
    details = models.JSONField(default=dict)
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()

    objects = Processes.as_manager()

    def __str__(self) -> str:
        return self.id

    @property
    def is_local(self) -> bool:
        return self.id.partition("@")[2].rpartition(":")[0] == socket.gethostname()[:100]

    @property
    def exists_still(self) -> bool:
        """False if it ran on this machine and its pid is gone. Its heartbeat would take longer to show that."""
        try:
            if self.is_local:
                os.kill(int(self.id.rpartition(":")[2]), 0)
        except OSError as error:
            return not isinstance(error, ProcessLookupError)
        return True
