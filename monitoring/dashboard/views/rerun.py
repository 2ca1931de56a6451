"""The dialog that reruns one execution or a selection, by itself or with all that follows."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from monitoring.dashboard.views.controls import seen_at
from monitoring.dashboard.visit import Visit, form_page
from triggerhub.actions import redriving, reruns
from triggerhub.values.brief import count
from triggerhub.values.errors import Invalid
from triggerhub.values.roles import OPERATOR

MOST = 1000


@form_page
def rerun(visit: Visit) -> HttpResponse:
    asked = visit.posted or visit.request.GET
    ids = list(dict.fromkeys(asked.getlist("id")))
    if not 0 < len(ids) <= MOST:
        raise Invalid({"id": f"select from 1 to {MOST:,} executions"})
    runs = sorted(map(visit.executions.find, ids), key=lambda run: run.id)
    for run in runs:
        visit.access.require(OPERATOR, run.namespace)
    if not (visit.posted and "downstream" in asked):
        preview = reruns.preview(visit.access, runs, downstream=True)
        partly = any(run.is_group and run.status != "success" for run in runs)
        return visit.render(
            "dialogs/rerun", runs=runs, preview=preview, follow="follow" in asked, has_failed_group=partly
        )
    request = redriving.Redrive(downstream=asked["downstream"] == "true")
    decisions = redriving.redrive_all(visit.access, runs, request, seen_at(visit))
    started = [decision for decision in decisions if decision.status in ("queued", "held")]
    if started:
        messages.success(visit.request, f"Redrove {count(len(started), 'execution')}.")
    for cause in dict.fromkeys(decision.message for decision in decisions if decision.status == "refused"):
        messages.error(visit.request, cause)
    if "follow" in asked and started and started[0].execution_id and not runs[0].is_group:
        return redirect("dashboard:execution", started[0].execution_id)
    if visit.request.path in visit.request.headers.get("Referer", ""):
        return redirect("dashboard:execution", runs[0].id)
    return visit.back()
