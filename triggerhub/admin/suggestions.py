"""Names for a field to offer while someone types. There can be too many to put in the page."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django.db.models import QuerySet
from django.http import HttpRequest, JsonResponse

from triggerhub.admin.roles import access_for
from triggerhub.models import Job, Pool, Secret, Source
from triggerhub.values.data import storable_text
from triggerhub.values.names import DEFAULT_NAMESPACE, Address
from triggerhub.values.roles import ADMIN, OPERATOR, VIEWER

SUGGESTED = ("job", "pool", "source", "secret", "token", "namespace", "timezone")
MOST = 20
_zones = cache(lambda: sorted(available_timezones()))


def suggest(request: HttpRequest) -> JsonResponse:
    """For the input named `field`, which holds `q`, in a form about `namespace`."""
    field, text, namespace = (storable_text(request.GET.get(name, "")) for name in ("field", "q", "namespace"))
    access, key, namespace = access_for(request), field.rpartition(".")[2], namespace or DEFAULT_NAMESPACE
    if key == "timezone":
        names = [zone for zone in _zones() if text.lower() in zone.lower()]
    elif key == "namespace":
        known = Job.objects.visible_to(access, ADMIN).filter(namespace__icontains=text).order_by("namespace")
        names = list(known.values_list("namespace", flat=True).distinct()[:MOST])
    elif key in ("secret", "token"):
        secrets = Secret.objects.visible_to(access).filter(namespace=namespace, generated=False)
        names = _references(secrets, text, namespace)
    elif key == "pool":
        names = _references(Pool.objects.visible_to(access), text, namespace)
    elif key == "source":
        names = _references(Source.objects.visible_to(access), text, namespace)
    else:  # Starting a job needs a higher role than following one.
        names = _references(Job.objects.visible_to(access, OPERATOR if field == "job" else VIEWER), text, namespace)
    return JsonResponse({"names": names[:MOST]})


def _references(rows: QuerySet[Any], text: str, namespace: str) -> list[str]:
    """Matching names, written relative to the namespace. Those in the namespace come first."""
    wanted = Address.of(text, namespace)
    matching = rows.filter(name__icontains=wanted.name).order_by("namespace", "name").values_list("namespace", "name")
    found = list(matching.filter(namespace=wanted.namespace)[:MOST])
    if ":" not in text:
        found += matching.exclude(namespace=namespace)[: MOST - len(found)]
    return [Address(*row).within(namespace) for row in found]
