"""The filters of the ledger and of executions, for every interface that lists them."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import django_filters as filters
from django.core.validators import RegexValidator
from django.db.models import Q, QuerySet, TextField
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast
from django_filters.widgets import BooleanWidget

from triggerhub.models import AuditEntry, Decision, Execution, Job, Tally, Trigger
from triggerhub.models.base import Share
from triggerhub.models.execution import stored_statuses
from triggerhub.values.errors import Invalid
from triggerhub.values.ids import id_before
from triggerhub.values.names import NAME, Address

ASSIGNMENT = RegexValidator(f"^{NAME.pattern}=", "must look like name=value")
EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)


def argument_text(name: str) -> Cast:
    return Cast(KeyTextTransform(name, "arguments"), TextField())


def choices(*values: str) -> list[tuple[str, str]]:
    return [(value, value) for value in values]


def filtered(filters: type[Any], rows: QuerySet[Any], values: Mapping[str, Any]) -> Any:
    chosen = filters({key: value for key, value in values.items() if value is not None}, rows)
    if not chosen.is_valid():
        raise Invalid({key: " ".join(causes) for key, causes in chosen.errors.items()})
    return chosen.qs


def qualified(reference: str, namespace: str) -> str:
    """A bare name is looked for in the namespace that another filter gives. An id stays as it is."""
    return f"{namespace}:{reference}" if namespace and ":" not in reference and not reference.isdecimal() else reference


def _of(rows: Any, model: type[Job | Trigger], reference: str, namespace: str) -> Any:
    """Filter history by a job's or trigger's id or name. A name also matches deleted ones that had it."""
    key = str(model._meta.model_name)
    reference = qualified(reference, namespace)
    owner = model.objects.addressed(reference).first()
    if isinstance(owner, Trigger) and owner.parent_id:
        return rows.of(owner)
    if reference.isascii() and reference.isdecimal():
        return rows.filter(**{key: int(reference[:18])})
    removals = AuditEntry.objects.filter(action="delete", kind=key, **Address.of(reference)._asdict())
    ids = [entry.details["id"] for entry in removals] + ([owner.pk] if owner else [])
    return rows.filter(**{f"{key}__in": ids})


class History(filters.FilterSet):  # type: ignore[misc]
    trigger = filters.CharFilter(method="of_trigger", label="A trigger's id or name")
    namespace = filters.CharFilter()
    event_id = filters.CharFilter()

    def of_trigger(self, rows: QuerySet[Any], _: str, reference: str) -> Any:
        return _of(rows, Trigger, reference, self.form.cleaned_data.get("namespace"))

    def with_outcome(self, rows: QuerySet[Any], key: str, value: str) -> QuerySet[Any]:
        usual = value == ("queued" if rows.model is Decision else "success")
        values = stored_statuses(value) if rows.model is Execution else (value,)
        return rows.filter(Share(1 if usual else 0.000001, **{f"{key}__in": values}))


class DecisionFilter(History):
    status = filters.ChoiceFilter(choices=choices(*Decision.STATUSES), method="with_outcome", label="Status")
    reason = filters.CharFilter(method="with_outcome", label="Reason")


class ExecutionFilter(History):
    job = filters.CharFilter(method="of_job", label="A job's id or name")
    status = filters.ChoiceFilter(choices=choices(*Execution.STATUSES), method="with_outcome", label="Status")
    dead_letter = filters.BooleanFilter(widget=BooleanWidget)
    event_id = filters.CharFilter(method="of_event")
    caused_by = filters.UUIDFilter(field_name="caused_by_id")
    argument = filters.CharFilter(method="with_argument", label="An argument, as name=value", validators=[ASSIGNMENT])
    since = filters.DateTimeFilter(method="in_time", label="Queued from this time on")
    until = filters.DateTimeFilter(method="in_time", label="Queued before this time")
    group = filters.UUIDFilter(field_name="group_id", label="The group whose items to list")
    grouped = filters.BooleanFilter(
        method=lambda rows, *_: rows, widget=BooleanWidget, label="List each group in place of its items"
    )

    def filter_queryset(self, rows: QuerySet[Any]) -> Any:
        asked = self.form.cleaned_data
        grouped = asked["grouped"] and not asked["group"] and not asked["dead_letter"]
        rows = super().filter_queryset(rows)
        return rows.filter(group=None) if grouped else rows if asked["trigger"] else rows.filter(progress__isnull=True)

    def of_trigger(self, rows: QuerySet[Any], _: str, reference: str) -> Any:
        """Items belong to a trigger through their group."""
        own, asked = super().of_trigger(rows, _, reference), self.form.cleaned_data
        trigger = Trigger.objects.addressed(qualified(reference, asked.get("namespace"))).first()
        if not (trigger and trigger.settings.for_each) or (asked["grouped"] and not asked["dead_letter"]):
            return own
        groups = Execution.objects.filter(trigger=trigger).values("pk")
        return rows.filter(Q(trigger=trigger, progress__isnull=True) | Q(group__in=groups))

    def with_argument(self, rows: QuerySet[Any], _: str, assignment: str) -> Any:
        name, _, value = assignment.partition("=")
        return rows.alias(value=argument_text(name)).filter(value=value)

    def in_time(self, rows: QuerySet[Any], key: str, instant: datetime) -> QuerySet[Any]:
        """Filters by id too, because ids are ordered by time and are indexed."""
        instant = min(max(instant, EARLIEST), LATEST)
        if key == "since":
            return rows.filter(pk__gte=id_before(instant), created_at__gte=instant)
        return rows.filter(pk__lt=id_before(instant + timedelta(minutes=1)), created_at__lt=instant)

    def of_job(self, rows: QuerySet[Any], _: str, reference: str) -> Any:
        return _of(rows, Job, reference, self.form.cleaned_data.get("namespace"))

    def of_event(self, rows: QuerySet[Any], _: str, event_id: str) -> QuerySet[Any]:
        return rows.filter(pk__in=Decision.objects.filter(event_id=event_id).values("execution"))


def counters_of(trigger: Trigger) -> dict[str, Any]:
    """Decisions by status and reason, archived ones too, and what was only counted. An input has its composite's."""
    statuses: Counter[str] = Counter(dict.fromkeys(Decision.STATUSES, 0))
    reasons: Counter[str] = Counter()
    for key, count in (trigger.root or trigger).counters.items():
        status, _, reason = key.partition(".")
        statuses[status] += count
        reasons[reason] += count
    tallies = dict(Tally.objects.filter(trigger=trigger).values_list("kind", "count"))
    return {
        "total": statuses.total(),
        **statuses,
        "by_reason": {reason: count for reason, count in sorted(reasons.items()) if reason and count},
        "unauthorized": 0,
        **tallies,
    }
