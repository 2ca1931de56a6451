"""Adding a trigger that starts a job after others. Each change is sent here and tried, without saving it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from monitoring.dashboard.forms.chain import ChainForm
from monitoring.dashboard.forms.search import NameFilter
from monitoring.dashboard.forms.upstreams import Candidate
from monitoring.dashboard.mappings import origins
from monitoring.dashboard.visit import Visit, form_page
from triggerhub.config import editing
from triggerhub.ledger.filters import filtered
from triggerhub.models import Job, Trigger
from triggerhub.triggers import TYPES
from triggerhub.values.roles import ADMIN

MOST_FOUND, LAST_RUNS = 12, 30


@form_page
def add_trigger(visit: Visit, id: str) -> HttpResponse:
    job, data = visit.job(id), visit.request.POST
    visit.access.require(ADMIN, job.namespace)
    chosen = [visit.job(id) for id in dict.fromkeys(data.getlist("upstream"))]
    form = ChainForm(data, job, [_candidate(visit, upstream) for upstream in chosen])
    saving, mappings = data.get("save"), None
    if form.is_valid() and not any(finding.blocks for finding in form.findings):
        with form.showing_errors():
            naming = {"name": form.cleaned_data["name"], "namespace": job.namespace, "enabled": saving != "paused"}
            trigger, _ = editing.put(visit.access, Trigger, form.definition | naming, dry_run=not saving)
            if saving and trigger:
                messages.success(visit.request, f"Added the trigger {trigger}.")
                return redirect("dashboard:job", job.pk)
            mappings = origins(TYPES.parse(form.definition))
    search = {"namespace": data.get("namespace", job.namespace), "q": data.get("q", "")}
    others = Job.objects.visible_to(visit.access).exclude(pk=job.pk).order_by("name")
    # The name includes a namespace, so ignore the namespace filter.
    asked = search | {"namespace": ""} if ":" in search["q"] else search
    found = list(filtered(NameFilter, others, asked)[: MOST_FOUND + 1])
    return visit.render(
        "add_trigger",
        job=job,
        form=form,
        search=search,
        namespaces=visit.namespaces(Job),
        chosen=chosen,
        offered=sorted({*chosen, *found[:MOST_FOUND]}, key=str),
        more=len(found) > MOST_FOUND,
        findings=form.findings,
        complete=mappings is not None,
        mappings=mappings,
    )


def _candidate(visit: Visit, job: Job) -> Candidate:
    recent = visit.executions.filter(job=job, progress__isnull=True).order_by("-id")
    runs = list(recent.only("status", "arguments", "outputs")[:LAST_RUNS])
    fanning_out = [trigger.settings for trigger in Trigger.objects.starting(job) if trigger.settings.for_each]
    if not fanning_out:
        return Candidate(job, runs)
    per_item = frozenset(name for settings in fanning_out for name in settings.item_map)
    return Candidate(job, runs, per_item, visit.request.POST.get(f"wait-{job.pk}") == "all")
