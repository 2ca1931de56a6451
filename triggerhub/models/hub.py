"""Facts about the hub as a whole."""

import os
import socket
from datetime import datetime, timedelta
from typing import Self

from django.db import connection, models

from triggerhub.models.prepared import Param, prepared


class Meter(models.Model):
    """A number by name."""

    DEFINITIONS = "definitions"  # Goes up with each change to them; its row is also their lock.
    LEDGER_BYTES = "ledger bytes"
    LEDGER_WARNED = "ledger warned"

    name = models.CharField(max_length=50, primary_key=True)
    value = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def read(cls, name: str) -> int:
        return next((value for (value,) in _meter_reading()(name=name)), 0)

    @classmethod
    def add(cls, name: str, amount: int) -> None:
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO triggerhub_meter AS meter (name, value) VALUES (%s, %s)"
                " ON CONFLICT (name) DO UPDATE SET value = meter.value + excluded.value",
                [name, amount],
            )

    @classmethod
    def lock(cls, name: str) -> None:
        """Until the transaction ends."""
        cls.add(name, 0)

    @classmethod
    def set(cls, name: str, value: int) -> None:
        cls.objects.update_or_create(pk=name, defaults={"value": value})


@prepared
def _meter_reading() -> models.QuerySet[Meter, tuple[int]]:
    return Meter.objects.filter(pk=Param("name")).values_list("value")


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
    def exists_still(self) -> bool:
        """False for one on this machine that was killed too recently for its heartbeat to show it."""
        host, _, pid = self.id.partition("@")[2].rpartition(":")
        try:
            if host == socket.gethostname()[:100]:
                os.kill(int(pid), 0)
        except OSError as error:
            return not isinstance(error, ProcessLookupError)
        return True
