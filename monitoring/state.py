"""Triggers as the state table shows them: a row each, the filters, and the four counts."""

import math
from datetime import datetime
from typing import Any, Self

import django_filters as filters
from django.db.models import Count, Q, QuerySet

from monitoring.pauses import Pauses
from triggerhub.ledger.filters import choices, qualified
from triggerhub.ledger.records import Record
from triggerhub.models import Source, Trigger, clock
from triggerhub.models.search import named_like
from triggerhub.models.trigger import STATUSES, Triggers, has_status
from triggerhub.triggers import TYPES
from triggerhub.triggers.base import color_of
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
    """disabled (paused, or part of a paused composite), failed, cooldown or active: the first that applies."""
    last_evaluation_at: datetime | None
    last_status: str | None
    """Of its last execution; failed if its last check broke."""
    cooldown_remaining_seconds: int
    consecutive_failures: int
    next_check_at: datetime | None
    overdue: bool
    attention: list[str]
    """Why it needs a person, if it does: failed, overdue, blocked (by a paused input), paused_itself."""
    running: int
    held: int
    waiting: int

    @classmethod
    def at(cls, trigger: Trigger, now: datetime, pauses: Pauses, **more: Any) -> Self:
        remaining = (trigger.cooldown_until - now).total_seconds() if trigger.cooldown_until else 0
        return cls(
            id=trigger.pk,
            name=trigger.name,
            namespace=trigger.namespace,
            type=trigger.type,
            color=color_of(trigger.type),
            job=trigger.job.address.within(trigger.namespace),
            job_id=trigger.job_id,
            source_id=trigger.source_id,
            source_name=trigger.source.name if trigger.source else None,
            enabled=trigger.enabled,
            status="disabled" if pauses.around(trigger) else trigger.status(now),
            last_evaluation_at=trigger.last_evaluation_at,
            last_status="failed" if trigger.error else trigger.last_status or None,
            cooldown_remaining_seconds=max(0, math.ceil(remaining)),
            consecutive_failures=trigger.failures,
            next_check_at=trigger.next_check_at or trigger.release_at,
            overdue=trigger.overdue,
            attention=_attention(trigger, pauses),
            running=trigger.unfinished,
            held=trigger.held,
            waiting=trigger.waiting,
            **more,
        )

    @property
    def look(self) -> str:
        """The status to display: a reason for attention replaces "active" and "cooldown"."""
        return self.attention[0] if self.attention and self.status in ("active", "cooldown") else self.status


def _attention(trigger: Trigger, pauses: Pauses) -> list[str]:
    causes = {
        "failed": trigger.enabled and trigger.failed,
        "overdue": trigger.overdue,
        "blocked": pauses.blocking(trigger),
        "paused_itself": trigger.pause_reason,
    }
    return [name for name, applies in causes.items() if applies]


def needs_attention(triggers: Triggers, now: datetime, pauses: Pauses) -> Q:
    failed = Q(enabled=True) & has_status("failed", now)
    return failed | Q(overdue=True) | Q(pk__among=pauses.blocked(triggers)) | ~Q(pause_reason="")


def monitored(access: Access) -> Triggers:
    """The triggers that the caller may see, including sub-triggers. `roots()` leaves those out."""
    return Trigger.objects.visible_to(access).select_related("job", "source")


class TriggerFilter(filters.FilterSet):  # type: ignore[misc]
    type = filters.ChoiceFilter(choices=lambda: choices(*TYPES))
    status = filters.ChoiceFilter(choices=choices(*STATUSES, "attention"), method="in_status", label="Status")
    source_id = filters.CharFilter(method="of_source", label="A source's id or name")
    namespace = filters.CharFilter()
    q = filters.CharFilter(method="matching", label="A part of its name, or its job's or source's")

    def in_status(self, rows: Triggers, _: str, status: str) -> Triggers:
        if status == "attention":
            return rows.filter(needs_attention(rows, clock.now(), Pauses.load()))
        return rows.filter(has_status(status, clock.now()))

    def of_source(self, rows: QuerySet[Trigger], _: str, reference: str) -> QuerySet[Trigger]:
        reference = qualified(reference, self.form.cleaned_data.get("namespace"))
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
