from collections.abc import Collection, Mapping
from typing import Any

from django.db import models

from triggerhub.models import bulk
from triggerhub.models.trigger import Trigger


class Poll(models.Model):
    """How far a polling trigger has read, and its request for a worker to read on."""

    trigger = models.OneToOneField(Trigger, models.CASCADE, primary_key=True, related_name="+")
    cursor = models.JSONField(default=dict)  # Only the trigger's type knows what is in it.
    started_at = models.DateTimeField(null=True)  # When an edit last emptied the cursor.
    queue = models.CharField(max_length=100, default="")
    requested_at = models.DateTimeField(null=True)  # Set from the request until its result is committed.
    afresh = models.BooleanField(default=False)  # A person asked for this poll, so earlier readings must not be reused.
    claimable_at = models.DateTimeField(null=True)  # A claim sets this to the end of its lease.
    claims = models.PositiveIntegerField(default=0)  # A result counts only for the claim that it came from.

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(requested_at=None, claimable_at=None)
                | models.Q(requested_at__isnull=False, claimable_at__isnull=False),
                name="poll_is_claimable_while_requested",
            )
        ]
        indexes = [
            models.Index(fields=["claimable_at"], condition=models.Q(claimable_at__isnull=False), name="poll_claimable")
        ]

    def __str__(self) -> str:
        return f"Poll of trigger {self.pk}"

    @classmethod
    def cursor_of(cls, trigger: Trigger) -> dict[str, Any]:
        return cls.objects.filter(trigger=trigger).values_list("cursor", flat=True).first() or {}


class PollNote(models.Model):
    """What a polling trigger remembers of one thing that it has seen, such as a file."""

    pk = models.CompositePrimaryKey("trigger", "key")
    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=32)
    text = models.TextField()

    def __str__(self) -> str:
        return self.key


class PollNotes:
    """Reads and writes the notes of one trigger."""

    def __init__(self, trigger_id: int) -> None:
        self._trigger_id, self._rows = trigger_id, PollNote.objects.filter(trigger=trigger_id)

    def get(self, keys: Collection[str]) -> dict[str, str]:
        return dict(self._rows.filter(key__among=list(keys)).values_list("key", "text")) if keys else {}

    def some(self, most: int) -> dict[str, str]:
        return dict(self._rows.values_list("key", "text")[:most])

    def change(self, notes: Mapping[str, str | None]) -> None:
        if notes:
            self._rows.filter(key__among=list(notes)).delete()
            kept = ((key, text) for key, text in notes.items() if text is not None)
            bulk.insert([PollNote(trigger_id=self._trigger_id, key=key, text=text) for key, text in kept])


class RefusedFind(models.Model):
    """A refused event from a poll, kept so that it can be decided again after an edit."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="+", db_index=False)
    content = models.TextField()  # JSON as text, since it may hold what a JSON column refuses.
    cause = models.TextField()
    due = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["trigger", "due", "id"], name="refused_find_due")]

    def __str__(self) -> str:
        return self.cause
