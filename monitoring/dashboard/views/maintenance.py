"""Holding a namespace or the whole hub. The banner that releases it is on every page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from monitoring.dashboard.forms.base import HubForm
from monitoring.dashboard.visit import Visit, control, form_page
from triggerhub.actions import maintenance
from triggerhub.models import Job
from triggerhub.values.errors import Conflict, Forbidden
from triggerhub.values.roles import EVERYWHERE, OPERATOR

WHOLE_HUB = "*"


class HoldForm(HubForm):
    namespace = forms.ChoiceField(label="Hold the jobs of")
    reason = forms.CharField(help_text="Shown in a banner on every page.")
    until = forms.CharField(
        required=False, help_text="A duration such as 2h, or a time in UTC. Left empty, until someone releases it."
    )


@form_page
def hold(visit: Visit) -> HttpResponse:
    if not visit.access.namespaces(OPERATOR):
        raise Forbidden("Maintenance takes the operator role.")
    form = HoldForm(visit.posted)
    choice: Any = form.fields["namespace"]
    allowed = [name for name in (EVERYWHERE, *visit.namespaces(Job)) if visit.access.allows(OPERATOR, name)]
    choice.choices = [(name or WHOLE_HUB, f"Namespace {name}" if name else "The whole hub") for name in allowed]
    if form.is_valid():
        with form.showing_errors():
            given = {key: value for key, value in form.cleaned_data.items() if value}
            if given["namespace"] == WHOLE_HUB:
                del given["namespace"]
            maintenance.hold(visit.access, maintenance.Hold.parse(given))
            return redirect("dashboard:workers")
    return visit.render("dialogs/hold", form=form)


@control
def release(visit: Visit) -> HttpResponse:
    request = maintenance.Release.parse({"namespace": visit.posted.get("namespace") or None})
    try:
        messages.success(visit.request, maintenance.release(visit.access, request))
    except Conflict as error:
        messages.error(visit.request, str(error))
    return visit.back()
