"""For load balancers, orchestrators and Prometheus."""

from django.db import Error as DatabaseError
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import re_path
from rest_framework.request import Request
lazy from prometheus_client import generate_latest

from monitoring.readiness import obstacle
from triggerhub.api.base import Endpoint
lazy from monitoring.metrics import HubMetrics


def alive(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> HttpResponse:
    try:
        message = obstacle()
    except DatabaseError:
        connection.close()
        message = "The database cannot be reached, or takes no writes."
    return JsonResponse({"status": "unavailable", "message": message}, status=503) if message else alive(request)


class Metrics(Endpoint):
    schema = None

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(HubMetrics(self.access)), "text/plain; version=0.0.4; charset=utf-8")


urlpatterns = [
    re_path(r"^healthz/?$", alive),
    re_path(r"^readyz/?$", ready),
    re_path(r"^metrics/?$", Metrics.as_view()),
]
