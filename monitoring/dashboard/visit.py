"""What every view needs: the user, what they may see, and the shared page layout."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from monitoring.dashboard.navigation import SECTIONS
from monitoring.health import health
from monitoring.state import monitored
from triggerhub.actions import approvals
from triggerhub.api.errors import STATUSES
from triggerhub.ledger.filters import filtered
from triggerhub.models import Execution, Job, Maintenance, Source, Trigger, access_of, clock
from triggerhub.models.execution import Executions
from triggerhub.values.errors import Forbidden, HubError
from triggerhub.values.roles import ADMIN, OPERATOR, Access

View = Callable[..., HttpResponseBase]
MOST_COUNTED = 99


class Moved(Exception):
    """Sends the browser to the same page with this query string."""


@dataclass(frozen=True)
class Visit:
    request: HttpRequest
    access: Access
    now: datetime

    @property
    def posted(self) -> Any:
        """The posted form data, or None if the request is not a POST."""
        return self.request.POST if self.request.method == "POST" else None

    @property
    def executions(self) -> Executions:
        return Execution.objects.visible_to(self.access)

    def trigger(self, id: str) -> Trigger:
        return monitored(self.access).find(id)

    def job(self, id: str) -> Job:
        return Job.find_for(self.access, id)

    def namespaces(self, model: type[Job | Source | Trigger]) -> list[str]:
        rows = model.objects.visible_to(self.access).order_by("namespace")
        return list(rows.values_list("namespace", flat=True).distinct())

    def filtered(self, filters: type[Any], rows: QuerySet[Any], **overrides: Any) -> Any:
        asked = self.request.GET.dict()
        for key, model in (("job", Job), ("trigger", Trigger)):
            if (name := str(asked.get(key, "")).strip()) and name.isprintable() and not asked.get("namespace"):
                # History shows some names without their namespace, so one that is unique needs none.
                found = model.objects.visible_to(self.access).filter(name=name)[:2]
                asked[key] = str(found[0]) if len(found) == 1 else name
        return filtered(filters, rows, asked | overrides)

    def render(self, template: str, **context: Any) -> HttpResponse:
        frame = {
            "access": self.access,
            "now": self.now,
            "sections": SECTIONS,
            "health": health(self.now),
            "maintenance": Maintenance.objects.visible_to(self.access).in_force(self.now).order_by("namespace"),
            "dead_letters": _counted(self.executions.filter(dead_letter=True).order_by("-id")),
            "open_approvals": _counted(approvals.pending(self.access)),
            "operates_any": bool(self.access.namespaces(OPERATOR)),
            "configures_any": bool(self.access.namespaces(ADMIN)),
            "partial": is_partial(self.request),
        }
        return render(self.request, f"dashboard/{template}.html", frame | context)

    def back(self) -> HttpResponse:
        """Redirect to the page on which the button was pressed, keeping its filters."""
        origin = self.request.headers.get("Referer", "")
        return HttpResponseRedirect(origin if url_has_allowed_host_and_scheme(origin, self.request.get_host()) else "/")


def _counted(rows: Executions) -> int | str:
    count = len(rows.values("id")[: MOST_COUNTED + 1])
    return f"{MOST_COUNTED}+" if count > MOST_COUNTED else count


def is_partial(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def page(view: View, methods: tuple[str, ...] = ("GET", "HEAD")) -> View:
    """Turn a function of a Visit into a Django view that requires a login and shows hub errors as pages."""

    @login_required
    @require_http_methods(methods)
    def visited(request: HttpRequest, **path: str | int) -> HttpResponseBase:
        try:
            access = access_of(request.user)
            # The overview explains that the account has no role, and lets the user sign out.
            if not access.roles and request.path != reverse("dashboard:overview"):
                raise Forbidden("This account has no role.")
            return view(Visit(request, access, clock.now()), **path)
        except Moved as query:
            return HttpResponseRedirect(f"{request.path}?{query}")
        except HubError as error:
            status = STATUSES.get(error.reason, 422)
            template = f"{status}.html" if status in (403, 404) else "dashboard/error.html"
            return render(request, template, {"cause": str(error)}, status=status)

    @never_cache
    @wraps(view)
    def answered(request: HttpRequest, **path: str | int) -> HttpResponseBase:
        response = visited(request, **path)
        if isinstance(response, HttpResponseRedirect) and is_partial(request):
            return HttpResponseClientRedirect(response.url)  # Otherwise htmx would insert the next page into this one.
        return response

    return answered


def form_page(view: View) -> View:
    return page(view, ("GET", "HEAD", "POST"))


def control(view: View) -> View:
    return page(view, ("POST",))
