from collections.abc import Iterable
from typing import TYPE_CHECKING

from django.db import models

from triggerhub.models.base import LOOSE

if TYPE_CHECKING:
    from triggerhub.models.execution import Execution


class LogPart(models.Model):
    """The log of one attempt, or of the latest check on the work that the attempt waits for."""

    pk = models.CompositePrimaryKey("execution_id", "attempt", "resumed")
    execution = models.ForeignKey("Execution", **LOOSE)
    attempt = models.PositiveSmallIntegerField()
    resumed = models.BooleanField()
    text = models.TextField()

    def __str__(self) -> str:
        return f"Log of {self.execution_id}"

    @classmethod
    def store(cls, logs: Iterable[tuple[Execution, str]]) -> None:
        """Store each execution's log, replacing what was stored earlier for the same part."""
        parts = [cls(execution=of, attempt=of.attempts, resumed=of.resume is not None, text=text) for of, text in logs]
        key = ["execution", "attempt", "resumed"]
        LogPart.objects.bulk_create(parts, update_conflicts=True, unique_fields=key, update_fields=["text"])
