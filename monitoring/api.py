"""The monitoring endpoints."""

from typing import Any

from django.db.models import QuerySet
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from monitoring.details import TriggerDetail, detail_of
from monitoring.grid.api import PipelineGrid
from monitoring.pauses import Pauses
from monitoring.state import Stats, TriggerFilter, TriggerState, monitored, stats_of
from triggerhub.api.base import Endpoint, Listing, documented
from triggerhub.models import Trigger, clock


class States(Listing):
    """The state of each trigger. Sub-triggers are in their parent's details."""

    queryset = Trigger.objects.all()
    record = TriggerState
    filterset_class = TriggerFilter

    def rows(self) -> QuerySet[Any]:
        return monitored(self.access).roots()

    def present(self, rows: list[Any]) -> list[dict[str, Any]]:
        now, pauses = clock.now(), Pauses.load()
        return [TriggerState.at(trigger, now, pauses).dump() for trigger in rows]


class Statistics(Endpoint):
    queryset = Trigger.objects.all()
    filterset_class = TriggerFilter

    @documented(gives=Stats, filters=True)
    def get(self, request: Request) -> Response:
        triggers: Any = self.filter_queryset(monitored(self.access))
        return Response(stats_of(triggers, clock.now()).dump())


class Detail(Endpoint):
    @documented(gives=TriggerDetail)
    def get(self, request: Request, id: str) -> Response:
        return Response(detail_of(monitored(self.access).find(id), clock.now()).dump())


urlpatterns = [
    path("grid", PipelineGrid.as_view()),
    path("triggers/monitoring", States.as_view()),
    path("triggers/monitoring/stats", Statistics.as_view()),
    path("triggers/monitoring/<str:id>", Detail.as_view()),
]
