from collections import Counter

from django.db import models
from django.db.models import QuerySet, Sum

from triggerhub.models.base import Scoped
from triggerhub.models.trigger import Tally, Trigger


class RemovedCounts(models.Model):
    """The decision counts of a namespace's removed triggers. Prometheus would take a falling counter for a restart."""

    namespace = models.CharField(max_length=100, unique=True)
    counters = models.JSONField(default=dict)

    objects = Scoped["RemovedCounts"].as_manager()

    class Meta:
        verbose_name_plural = "removed counts"

    def __str__(self) -> str:
        return self.namespace

    @classmethod
    def keep(cls, triggers: QuerySet[Trigger]) -> None:
        for namespace in set(triggers.values_list("namespace", flat=True)):
            kept, _ = cls.objects.get_or_create(namespace=namespace)
            kept.counters = dict(counts_of(triggers.filter(namespace=namespace)) + Counter(kept.counters))
            kept.save()


def counts_of(triggers: QuerySet[Trigger]) -> Counter[str]:
    """Add up the triggers' decision counts, keyed by "status" or "status.reason"."""
    totals: Counter[str] = Counter()
    for counters in triggers.exclude(last_evaluation_at=None).values_list("counters", flat=True).iterator():
        totals.update(counters)
    turned_away = Tally.objects.filter(trigger__in=triggers, kind="unauthorized")
    totals["refused.unauthorized"] = turned_away.aggregate(count=Sum("count", default=0))["count"]
    return totals
