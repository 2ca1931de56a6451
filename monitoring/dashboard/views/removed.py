"""History, alerts and bookmarks link to jobs and triggers that have since been deleted."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db.models import Q
from django.http import HttpResponseBase

from monitoring.dashboard.visit import View, Visit
from triggerhub.ledger.pages import page_of
from triggerhub.models import Decision, Job, Trigger
from triggerhub.values.errors import NotFound
from triggerhub.values.names import Address

SHOWN = 20


def or_its_history(model: type[Job | Trigger]) -> Callable[[View], View]:
    """If the job or trigger has been deleted, show a page that says so and lists its history."""

    def decorate(view: View) -> View:
        @wraps(view)
        def shown(visit: Visit, id: str) -> HttpResponseBase:
            try:
                return view(visit, id)
            except NotFound:
                gone = id.isascii() and id.isdecimal() and len(id) < 19 and not model.objects.filter(pk=id).exists()
                if gone and (context := _history(visit, str(model._meta.model_name), int(id))):
                    return visit.render("removed", **context)
                raise

        return shown

    return decorate


def _history(visit: Visit, kind: str, id: int) -> dict[str, Any] | None:
    runs = page_of(visit.executions.filter(**{kind: id}), SHOWN, newest_first=True).rows
    decisions = []
    if kind == "trigger":
        own = Decision.objects.visible_to(visit.access).filter(Q(trigger=id) | Q(origin=id))
        decisions = page_of(own, SHOWN, newest_first=True).rows
    if not (last := next(iter(decisions or runs), None)):
        return None
    name = getattr(last, f"{kind}_name")
    if kind == "trigger" and last.trigger_id == id:  # The event may have come to one of its sub-triggers.
        name = name.partition(".")[0]
    return {"kind": kind, "id": id, "name": Address(last.namespace, name), "runs": runs, "decisions": decisions}
