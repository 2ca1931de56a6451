from typing import Any

import django_filters as filters
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from triggerhub.actions import maintenance
from triggerhub.admin import cells
from triggerhub.admin.base import HubAdmin
from triggerhub.admin.bulk import action
from triggerhub.models import Maintenance, clock
from triggerhub.values.roles import OPERATOR, VIEWER, Access


def _release(access: Access, row: Maintenance) -> str:
    return maintenance.release(access, maintenance.Release(namespace=row.namespace or None))


class MaintenanceFilter(filters.FilterSet):  # type: ignore[misc]
    namespace = filters.CharFilter(label="Namespace")


class MaintenanceAdmin(HubAdmin):
    section = "Definitions"
    filterset = MaintenanceFilter
    ordering = ("namespace",)
    list_display = fields = readonly_fields = (
        *("__str__", "reason", "actor"),
        *(cells.column("Since", "started_at", cells.moment), cells.column("Until", "until", cells.moment, sorts=False)),
    )
    actions = [action("Release", _release)]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(ends_at__gt=clock.now())

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, VIEWER)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.allows(request, OPERATOR)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return redirect("dashboard:hold")

    def audited_as(self, row: Maintenance) -> dict[str, str]:
        return {"kind": "maintenance", "name": row.namespace or "hub", "namespace": row.namespace}
