"""The monitoring endpoints."""

from typing import Any

from django.db.models import QuerySet
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from monitoring.details import TriggerDetail, detail_of
from monitoring.grid.api import PipelineGrid
from monitoring.keys import KeyFilter, KeyState, live_keys
from monitoring.pauses import Pauses
from monitoring.pools import PoolState
from monitoring.state import Stats, TriggerFilter, TriggerState, monitored, stats_of
from triggerhub.api.base import Endpoint, Listing, documented
from triggerhub.models import Pool, Trigger, TriggerKey, clock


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


class Keys(Listing):
    """The keys of a trigger with `per` that are cooling, failing, holding or running."""

    queryset = TriggerKey.objects.all()
    record = KeyState
    filterset_class = KeyFilter

    def rows(self) -> QuerySet[Any]:
        return live_keys(self.trigger(), clock.now())

    def present(self, rows: list[Any]) -> list[dict[str, Any]]:
        now = clock.now()
        return [KeyState.at(key, now).dump() for key in rows]


class PoolUse(Endpoint):
    @documented(gives=PoolState)
    def get(self, request: Request, id: str) -> Response:
        """Who holds the pool, and who waits for it."""
        return Response(PoolState.at(Pool.find_for(self.access, id), self.access, clock.now()).dump())


urlpatterns = [
    path("pools/<str:id>/state", PoolUse.as_view()),
    path("grid", PipelineGrid.as_view()),
    path("triggers/monitoring", States.as_view()),
    path("triggers/monitoring/stats", Statistics.as_view()),
    path("triggers/monitoring/<str:id>", Detail.as_view()),
    path("triggers/<str:id>/keys", Keys.as_view()),
]
