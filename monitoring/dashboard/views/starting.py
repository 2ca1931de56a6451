"""Running a job and firing a trigger by hand."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from monitoring.dashboard.forms.arguments import FireForm, RunForm
from monitoring.dashboard.visit import Visit, form_page
from triggerhub.actions import firing
from triggerhub.models import Decision
from triggerhub.values.errors import Conflict
from triggerhub.values.roles import OPERATOR


@form_page
def run(visit: Visit, id: str) -> HttpResponse:
    job = visit.job(id)
    visit.access.require(OPERATOR, job.namespace)
    form = RunForm(visit.posted, job)
    if form.is_valid():
        with form.showing_errors():
            decision = firing.run(visit.access, job, firing.Run(arguments=form.arguments, event_id=form.own_event_id))
            return _follow(visit, decision, otherwise=redirect("dashboard:job", job.pk))
    return visit.render("dialogs/run", job=job, form=form)


@form_page
def fire(visit: Visit, id: str) -> HttpResponse:
    trigger = visit.trigger(id)
    visit.access.require(OPERATOR, trigger.namespace)
    form, trial = FireForm(visit.posted, trigger), None
    if form.is_valid():
        with form.showing_errors():
            request = firing.Fire.parse(form.request)
            if "dry_run" not in visit.posted:
                decision = firing.fire(visit.access, trigger, request)
                return _follow(visit, decision, otherwise=redirect("dashboard:trigger", trigger.pk))
            trial = firing.dry_run(visit.access, trigger, request)
    return visit.render("dialogs/fire", trigger=trigger, form=form, trial=trial)


def _follow(visit: Visit, decision: Decision, otherwise: HttpResponse) -> HttpResponse:
    if decision.reason == "replay":
        messages.info(visit.request, "This was sent before, so nothing new was started.")
        return redirect("dashboard:execution", decision.execution_id) if decision.execution_id else otherwise
    if decision.status == "refused":
        raise Conflict(f"Refused: {decision.message}")
    if decision.status == "queued":
        return redirect("dashboard:execution", decision.execution_id)
    messages.info(visit.request, f"The event is {decision.status}. {decision.message}")
    return otherwise
