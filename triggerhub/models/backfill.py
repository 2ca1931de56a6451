from django.db import models

from triggerhub.models.trigger import Trigger


class Backfill(models.Model):
    """A request to run a schedule's slots over a range. Its slots are decisions that carry its id."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="backfills")
    start = models.DateTimeField()
    end = models.DateTimeField()
    concurrency = models.PositiveSmallIntegerField()
    total = models.PositiveIntegerField()
    results = models.JSONField(default=dict)  # How many of its slots have ended, by status.
    actor = models.CharField(max_length=200)
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Backfill {self.pk}"

    @property
    def ended(self) -> int:
        return sum(self.results.values())

    @property
    def status(self) -> str:
        return "running" if self.ended < self.total else "cancelled" if self.results.get("cancelled") else "finished"


class ArchivedSlots(models.Model):
    """Evenly spaced slots that ran and have been archived, so that a backfill still leaves them out."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="+")
    first = models.DateTimeField()
    last = models.DateTimeField()
    step = models.DurationField(null=True)  # None while it is a single slot; zero if any slot in the span may have run.

    def __str__(self) -> str:
        return f"Slots from {self.first} to {self.last}"
