"""Triggers as the state table shows them: a row each, the filters, and the four counts."""

import math
from datetime import datetime
from typing import Any, Self

import django_filters as filters
from django.db.models import Count, Q, QuerySet

from monitoring.search import named_like
from triggerhub.ledger.filters import choices
from triggerhub.ledger.records import Record
from triggerhub.models import Source, Trigger, clock
from triggerhub.models.trigger import STATUSES, Triggers, has_status
from triggerhub.triggers import TYPES
from triggerhub.values.roles import Access


class TriggerState(Record):
    id: int
    name: str
    namespace: str
    type: str
    color: str
    job: str
    job_id: int
    source_id: int | None
    source_name: str | None
    enabled: bool
    status: str
    """disabled, failed, cooldown or active: the first that applies."""
    last_evaluation_at: datetime | None
    last_status: str | None
    """Of its last execution; failed if its last check broke."""
    cooldown_remaining_seconds: int
    consecutive_failures: int
    next_check_at: datetime | None
    overdue: bool
    running: int
    held: int
    waiting: int

    @classmethod
    def at(cls, trigger: Trigger, now: datetime, **more: Any) -> Self:
        remaining = (trigger.cooldown_until - now).total_seconds() if trigger.cooldown_until else 0
        return cls(
            id=trigger.pk,
            name=trigger.name,
            namespace=trigger.namespace,
            type=trigger.type,
            color=TYPES[trigger.type].color,
            job=trigger.job.address.within(trigger.namespace),
            job_id=trigger.job_id,
            source_id=trigger.source_id,
            source_name=trigger.source.name if trigger.source else None,
            enabled=trigger.enabled,
            status=trigger.status(now),
            last_evaluation_at=trigger.last_evaluation_at,
            last_status="failed" if trigger.error else trigger.last_status or None,
            cooldown_remaining_seconds=max(0, math.ceil(remaining)),
            consecutive_failures=trigger.failures,
            next_check_at=trigger.next_check_at or trigger.release_at,
            overdue=trigger.overdue,
            running=trigger.unfinished,
            held=trigger.held,
            waiting=trigger.waiting,
            **more,
        )


def monitored(access: Access) -> Triggers:
    """With their sub-triggers; `roots()` leaves those out."""
    return Trigger.objects.visible_to(access).select_related("job", "source")


class TriggerFilter(filters.FilterSet):  # type: ignore[misc]
    type = filters.ChoiceFilter(choices=lambda: choices(*TYPES))
    status = filters.ChoiceFilter(choices=choices(*STATUSES), method="in_status", label="Status")
    source_id = filters.CharFilter(method="of_source", label="A source's id or name")
    namespace = filters.CharFilter()
    q = filters.CharFilter(method="matching", label="A part of its name, or its job's or source's")

    def in_status(self, rows: QuerySet[Trigger], _: str, status: str) -> QuerySet[Trigger]:
        return rows.filter(has_status(status, clock.now()))

    def of_source(self, rows: QuerySet[Trigger], _: str, reference: str) -> QuerySet[Trigger]:
        users = Trigger.objects.filter(source__in=Source.objects.addressed(reference))
        return rows.filter(Q(pk__in=users.values("pk")) | Q(pk__in=users.exclude(root=None).values("root")))

    def matching(self, rows: QuerySet[Trigger], _: str, text: str) -> QuerySet[Trigger]:
        return rows.filter(named_like(text, "job", "source"))


class Stats(Record):
    total_triggers: int
    active_triggers: int
    failed_triggers: int
    in_cooldown: int
    by_type: dict[str, int]


def stats_of(triggers: Triggers, now: datetime) -> Stats:
    """Sub-triggers count under their parent."""
    counts = {status: Count("pk", filter=has_status(status, now)) for status in ("active", "failed", "cooldown")}
    by_type: list[Any] = list(triggers.roots().order_by().values("type").annotate(total=Count("pk"), **counts))
    total, active, failed, cooling = (sum(row[key] for row in by_type) for key in ("total", *counts))
    return Stats(
        total_triggers=total,
        active_triggers=active,
        failed_triggers=failed,
        in_cooldown=cooling,
        by_type={row["type"]: row["total"] for row in by_type},
    )
