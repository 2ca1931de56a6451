from datetime import datetime

from django.db import models
from django.db.models import F

from triggerhub.models.base import Scoped


class UnheardEvent(models.Model):
    """The events of one name that no trigger heard. Their payloads are not kept."""

    KEPT = 100  # Event names per namespace. The least recently seen one is dropped.

    namespace = models.CharField(max_length=100)  # Where the sender is an operator; empty for everywhere.
    type = models.CharField(max_length=255)
    count = models.BigIntegerField(default=0)
    event_id = models.CharField(max_length=600, default="")  # This and the next two fields describe the latest event.
    actor = models.CharField(max_length=200, default="")
    last_at = models.DateTimeField()

    objects = Scoped["UnheardEvent"].as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "type"], name="one_row_for_each_unheard_name")]

    def __str__(self) -> str:
        return self.type

    @classmethod
    def add(cls, namespace: str, type: str, count: int, event_id: str, actor: str, now: datetime) -> None:
        """Within a transaction."""
        here = cls.objects.filter(namespace=namespace)
        row, new = here.get_or_create(namespace=namespace, type=type, defaults={"last_at": now})
        here.filter(pk=row.pk).update(count=F("count") + count, event_id=event_id, actor=actor, last_at=now)
        if new:
            here.filter(pk__in=list(here.order_by("-last_at", "-pk").values_list("pk", flat=True)[cls.KEPT :])).delete()
