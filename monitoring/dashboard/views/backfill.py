from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from monitoring.dashboard.forms.dialogs import BackfillForm
from monitoring.dashboard.visit import Visit, form_page
from triggerhub.actions import backfilling
from triggerhub.triggers.schedule import Schedule
from triggerhub.values.brief import count
from triggerhub.values.events import fingerprint_of
from triggerhub.values.roles import OPERATOR


@form_page
def backfill(visit: Visit, id: str) -> HttpResponse:
    """Start a backfill only if its slots are the ones last previewed. Otherwise show a preview."""
    trigger = visit.trigger(id)
    visit.access.require(OPERATOR, trigger.namespace)
    zone = ZoneInfo(trigger.settings.timezone) if isinstance(trigger.settings, Schedule) else UTC
    yesterday = visit.now.astimezone(zone).date() - timedelta(days=1)
    asked_for = visit.request.GET
    initial = {key: asked_for.get(key, yesterday) for key in ("start", "end")} | {"only": asked_for.getlist("only")}
    form, shown = BackfillForm(visit.posted, initial=initial), {}
    if form.is_valid():
        with form.showing_errors():
            request = backfilling.BackfillRequest.parse(form.cleaned_data)
            plan = backfilling.plan(visit.access, trigger, request)
            asked = fingerprint_of(plan.dump(), trigger.spec)
            if visit.posted.get("previewed") == asked:
                total = backfilling.start(visit.access, trigger, request).total
                messages.success(visit.request, f"Started a backfill of {count(total, 'slot')}.")
                return redirect("dashboard:trigger", trigger.pk)
            shown = {"plan": plan, "asked": asked, "preview": backfilling.preview(trigger, plan.slots)}
    return visit.render("dialogs/backfill", trigger=trigger, form=form, **shown)
