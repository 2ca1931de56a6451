"""For load balancers, orchestrators and Prometheus."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import re_path
from rest_framework.request import Request
lazy from prometheus_client import generate_latest

from triggerhub.api.base import Endpoint
from triggerhub.models import DefinitionsVersion
lazy from monitoring.metrics import HubMetrics


def alive(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> HttpResponse:
    """Accepting an event needs the database and nothing else. Without it, the middleware answers 503."""
    DefinitionsVersion.read()
    return JsonResponse({"status": "ok"})


class Metrics(Endpoint):
    schema = None

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(HubMetrics(self.access)), "text/plain; version=0.0.4; charset=utf-8")


urlpatterns = [
    re_path(r"^healthz/?$", alive),
    re_path(r"^readyz/?$", ready),
    re_path(r"^metrics/?$", Metrics.as_view()),
]
