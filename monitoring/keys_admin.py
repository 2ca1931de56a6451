"""The admin's list of the keys that triggers with `per` have in use."""

from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from monitoring.keys import KeyFilter
from triggerhub.actions import triggers
from triggerhub.admin import cells
from triggerhub.admin.base import HubAdmin
from triggerhub.admin.bulk import action
from triggerhub.admin.roles import access_for
from triggerhub.models import Trigger, TriggerKey, clock
from triggerhub.models.trigger_key import TriggerKeys


class KeysOfAnyTrigger(KeyFilter):
    trigger = filters.CharFilter(method="of_trigger", label="Trigger")

    def of_trigger(self, rows: TriggerKeys, _: str, reference: str) -> TriggerKeys:
        return rows.filter(trigger__in=Trigger.objects.addressed(reference))


class KeyAdmin(HubAdmin):
    section = "History"
    filterset = KeysOfAnyTrigger
    ordering = ("-failures", "-held", "-unfinished", "id")
    list_display = fields = readonly_fields = (
        *("__str__", cells.column("Trigger", "trigger"), cells.column("Failures in a row", "failures")),
        *(cells.column("Cooldown ends", "cooldown_until", cells.moment), "held", cells.column("Running", "unfinished")),
    )
    actions = [action("Reset cooldown", lambda access, key: triggers.reset_cooldown(access, key.trigger, key.pk))]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        visible = Trigger.objects.visible_to(access_for(request))
        return TriggerKey.objects.filter(trigger__in=visible).live(clock.now()).select_related("trigger")

    def allows(self, request: HttpRequest, role: str, row: Any = None) -> bool:
        return super().allows(request, role, row and row.trigger)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def view_on_site(self, key: TriggerKey) -> str:
        return reverse("dashboard:trigger", args=[key.trigger_id])

    def audited_as(self, row: Any) -> dict[str, str]:
        return {"kind": "trigger", "name": row.trigger.name, "namespace": row.trigger.namespace}
