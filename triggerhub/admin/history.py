"""Run state and the audit trail. Nothing here can be edited; actions go through the engine."""

from datetime import datetime
from functools import partial
from typing import Any

import django_filters as filters
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from triggerhub.actions import approvals, backfilling, executions, redriving
from triggerhub.admin import cells
from triggerhub.admin.base import HubAdmin
from triggerhub.admin.bulk import action
from triggerhub.admin.lists import HistoryList
from triggerhub.admin.roles import access_for
from triggerhub.ledger.backfill_progress import BackfillRecord
from triggerhub.ledger.filters import DecisionFilter, ExecutionFilter, qualified
from triggerhub.models import Backfill, Execution, Trigger
from triggerhub.values.durations import format_duration, parse_duration
from triggerhub.values.roles import Access

STATUS = cells.column("Status", "status", cells.status)
CREATED = cells.column("Created", "created_at", cells.moment)
TRIGGER = cells.column("Trigger", "trigger_name")
EVENT = cells.column("Event ID", "event_id")
ARGUMENTS = cells.column("Arguments", "arguments", cells.data)
DETAILS = cells.column("Details", "shown_details", cells.data)


def _execution_link(id: object) -> str:
    return format_html('<a href="{}">{}</a>', reverse("dashboard:execution", args=[id]), id)


@admin.display(description="Status")
def execution_status(execution: Execution) -> str:
    return cells.status(execution.shown_status, execution.status_label)


def _decide(access: Access, execution: Execution, seen: datetime | None, approved: bool) -> None:
    approvals.decide(access, execution, approved)


class HistoryAdmin(HubAdmin):
    section = "History"
    sortable_by = ()
    page: tuple[Any, ...] = ()
    """What a row's own page shows after the list's columns."""

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return (*self.list_display, *self.page)

    get_readonly_fields = get_fields

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[HistoryList]:
        return HistoryList

    def audited_as(self, row: Any) -> dict[str, str]:
        return {"name": str(row.pk)}


class ExecutionAdmin(HistoryAdmin):
    filterset = ExecutionFilter
    list_display = (
        *(CREATED, "namespace", cells.column("Job", "job_name"), TRIGGER),
        *(cells.column("Type", "trigger_type", cells.badge), execution_status),
        cells.column("Duration", "duration_ms", lambda ms: format_duration(parse_duration(max(0, ms) / 1000), " ")),
        *("attempts", cells.column("Dead letter", "dead_letter", lambda dead: "yes" if dead else "no")),
    )
    page = (
        *("id", EVENT, cells.column("Started", "started_at", cells.moment)),
        *(cells.column("Finished", "finished_at", cells.moment), "worker"),
        *(ARGUMENTS, cells.column("Outputs", "outputs", cells.data), DETAILS),
    )
    actions = [
        action("Stop", executions.stop),
        action("Redrive", redriving.redrive),
        action("Approve", partial(_decide, approved=True), warning="What follows these goes on."),
        action("Reject", partial(_decide, approved=False), warning="These fail, and are not asked again."),
        action("Resolve as success", partial(executions.resolve, resolution=executions.Resolution(status="success"))),
        action("Resolve as failed", partial(executions.resolve, resolution=executions.Resolution(status="failed"))),
        action(
            "Dismiss",
            lambda access, execution, seen: executions.dismiss(access, execution),
            warning="These leave the dead letters, and are not run again.",
        ),
    ]

    def view_on_site(self, execution: Execution) -> str:
        return reverse("dashboard:execution", args=[execution.pk])


class DecisionAdmin(HistoryAdmin):
    filterset = DecisionFilter
    list_display = (CREATED, "namespace", TRIGGER, EVENT, STATUS, "reason", "message")
    page = (
        *("id", "kind", cells.column("Held until", "until", cells.moment)),
        *(cells.column("Execution", "execution_id", _execution_link), ARGUMENTS, DETAILS),
    )

    def audited_as(self, row: Any) -> dict[str, str]:
        return {"name": row.trigger_name, "namespace": row.namespace}


class BackfillFilter(filters.FilterSet):  # type: ignore[misc]
    trigger = filters.CharFilter(method="of_trigger", label="A trigger's id or name")
    namespace = filters.CharFilter("trigger__namespace", label="Namespace")

    def of_trigger(self, rows: QuerySet[Backfill], _: str, reference: str) -> QuerySet[Backfill]:
        reference = qualified(reference, self.form.cleaned_data.get("namespace"))
        return rows.filter(trigger__in=Trigger.objects.addressed(reference))


def _slots(progress: BackfillRecord) -> str:
    counts = progress.results | {"waiting": progress.waiting}
    parts = [f"{number:,} {state}" for state, number in counts.items() if number]
    text = ", ".join([f"{progress.ended:,} of {progress.total:,} ended", *parts])
    return format_html('<a href="{}">{}</a>', progress.grid, text) if progress.grid else text


class BackfillAdmin(HistoryAdmin):
    filterset = BackfillFilter
    list_display = (
        *(CREATED, cells.column("Trigger", "trigger"), cells.column("Status", "progress.status", cells.status, False)),
        *(cells.column("From", "start", cells.moment), cells.column("To", "end", cells.moment)),
        *(cells.column("Slots", "progress", _slots, False), "actor"),
    )
    page = ("concurrency",)
    actions = [action("Cancel", lambda access, backfill: backfilling.cancel(access, backfill.trigger, backfill.pk))]

    def view_on_site(self, backfill: Backfill) -> str:
        return reverse("dashboard:trigger", args=[backfill.trigger_id]) + "#backfills"

    def allows(self, request: HttpRequest, role: str, row: Any = None) -> bool:
        return super().allows(request, role, row and row.trigger)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Backfill]:
        visible = Trigger.objects.visible_to(access_for(request))
        return Backfill.objects.filter(trigger__in=visible).select_related("trigger")

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        for row, progress in zip(listing.result_list, BackfillRecord.of_all(listing.result_list), strict=True):
            row.progress = progress
        return listing

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        row = super().get_object(request, object_id, from_field)
        row.progress = BackfillRecord.of(row)
        return row

    def audited_as(self, row: Any) -> dict[str, str]:
        return {"name": row.trigger.name, "namespace": row.trigger.namespace}
