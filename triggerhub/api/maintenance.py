from typing import Any

from django.db.models import QuerySet
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.actions import maintenance
from triggerhub.api.base import Endpoint, Listing, documented
from triggerhub.ledger.records import MaintenanceRecord
from triggerhub.models import Maintenance, clock


class Holds(Listing):
    """The maintenance that is in force."""

    queryset = Maintenance.objects.all()
    record = MaintenanceRecord

    def rows(self) -> QuerySet[Any]:
        return Maintenance.objects.visible_to(self.access).in_force(clock.now())

    @documented(maintenance.Hold, MaintenanceRecord)
    def post(self, request: Request) -> Response:
        """Hold the jobs of a namespace, or all. Events are still accepted."""
        return Response(MaintenanceRecord.of(maintenance.hold(self.access, self.body(maintenance.Hold))).dump())


class Release(Endpoint):
    @documented(maintenance.Release)
    def post(self, request: Request) -> Response:
        """End the hold on a namespace, or the one on the whole hub."""
        return Response({"message": maintenance.release(self.access, self.body(maintenance.Release))})
