from collections.abc import Iterable
from typing import TYPE_CHECKING

from django.db import models

from triggerhub.models import bulk
from triggerhub.models.base import LOOSE
from triggerhub.models.django_internals import new_row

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
        parts = [
            new_row(cls, execution_id=of.id, attempt=of.attempts, resumed=of.resume is not None, text=text)
            for of, text in logs
        ]
        bulk.insert(parts, on_conflict="(execution_id, attempt, resumed) DO UPDATE SET text = excluded.text")
