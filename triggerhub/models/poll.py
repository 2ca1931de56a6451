from typing import Any

from django.db import models

from triggerhub.models.trigger import Trigger


class Poll(models.Model):
    """How far a polling trigger has read, and its request for a worker to read on."""

    trigger = models.OneToOneField(Trigger, models.CASCADE, primary_key=True, related_name="+")
    cursor = models.JSONField(default=dict)  # Only the trigger's type knows what is in it.
    queue = models.CharField(max_length=100, default="")
    requested_at = models.DateTimeField(null=True)  # Set from the request until its result is committed.
    afresh = models.BooleanField(default=False)  # A person asked, so nothing that was read earlier will do.
    claimable_at = models.DateTimeField(null=True)  # A claim moves it to the end of its lease.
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
