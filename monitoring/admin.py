"""The admin, with what only the read side knows: the four cards, and the states and filters of triggers."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import path

from monitoring.keys_admin import KeyAdmin
from monitoring.pauses import Pauses
from monitoring.state import TriggerFilter, TriggerState, stats_of
from triggerhub.admin import cells
from triggerhub.admin.roles import access_for
from triggerhub.admin.site import HubSite
from triggerhub.admin.triggers import TriggerAdmin
from triggerhub.models import Trigger, TriggerKey, clock
from triggerhub.values.durations import parse_duration, roughly


def _countdown(seconds: int) -> str:
    return roughly(parse_duration(seconds)) if seconds else "\N{EN DASH}"


class MonitoredTriggerAdmin(TriggerAdmin):
    filterset = TriggerFilter
    list_display = (
        *("address", cells.column("Type", "type", cells.badge), cells.column("Job", "job.name")),
        cells.column("Source", "state.source_name", sorts=False),
        cells.column("State", "state.look", cells.status, sorts=False),
        cells.column("Last evaluation", "last_evaluation_at", cells.moment),
        cells.column("Cooldown remaining", "state.cooldown_remaining_seconds", _countdown, sorts=False),
        cells.column("Last status", "state.last_status", cells.status, sorts=False),
        cells.column("Next check", "state.next_check_at", cells.moment, sorts=False),
    )

    @admin.display(description="Name", ordering="name")
    def address(self, trigger: Trigger) -> str:
        return str(trigger)

    def listed(self, rows: Any) -> QuerySet[Trigger]:
        """Prefetches, because an SQL join would be made for every trigger before sorting."""
        return super().listed(rows).defer("counters").prefetch_related("job", "source")

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        page, now, pauses = super().get_changelist_instance(request), clock.now(), Pauses.load()
        for trigger in page.result_list:
            trigger.state = TriggerState.at(trigger, now, pauses)
        return page


class MonitoredSite(HubSite):
    pages = HubSite.pages | {Trigger: MonitoredTriggerAdmin, TriggerKey: KeyAdmin}

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return super().index(request, {"stats": stats_of(Trigger.objects.visible_to(access_for(request)), clock.now())})


site = MonitoredSite()
urlpatterns = [path("admin/", site.urls)]
