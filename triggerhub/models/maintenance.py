from datetime import UTC, datetime
from typing import Self

from django.db import models

from triggerhub.models.prepared import Param
from triggerhub.values.brief import as_sentence
from triggerhub.values.roles import EVERYWHERE, VIEWER, Access

UNTIL_RELEASED = datetime(9000, 1, 1, tzinfo=UTC)  # Not year 9999, because adding a deadline to that would overflow.


class Maintenances(models.QuerySet["Maintenance"]):
    def in_force(self, now: datetime | Param) -> Self:
        return self.filter(ends_at__gt=now)

    def covering(self, namespace: str | models.OuterRef) -> Self:
        return self.filter(models.Q(namespace=EVERYWHERE) | models.Q(namespace=namespace))

    def visible_to(self, access: Access) -> Self:
        """Everyone sees that the whole hub is held."""
        namespaces = access.namespaces(VIEWER)
        return self.all() if EVERYWHERE in namespaces else self.filter(namespace__in=[EVERYWHERE, *namespaces])


class Maintenance(models.Model):
    """A hold on the jobs of a namespace, or of all. Each job has a copy of its end, so that the gate needs no query."""

    namespace = models.CharField(max_length=100, unique=True)
    reason = models.TextField()
    actor = models.CharField(max_length=200)
    started_at = models.DateTimeField()
    ends_at = models.DateTimeField()

    objects = Maintenances.as_manager()

    class Meta:
        verbose_name_plural = "maintenance"

    def __str__(self) -> str:
        return f"Namespace {self.namespace}" if self.namespace else "The whole hub"

    @property
    def until(self) -> datetime | None:
        return None if self.ends_at == UNTIL_RELEASED else self.ends_at

    @property
    def sentence(self) -> str:
        end = f"{self.ends_at:%Y-%m-%d %H:%M:%S} UTC" if self.until else "it is released"
        return f"{self} is held for maintenance by {self.actor} until {end}: {as_sentence(self.reason)}"

    @classmethod
    def end_for(cls, namespace: str, now: datetime) -> datetime | None:
        return max(cls.objects.in_force(now).covering(namespace).values_list("ends_at", flat=True), default=None)
