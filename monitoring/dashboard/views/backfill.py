from datetime import timedelta

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from monitoring.dashboard.forms.dialogs import BackfillForm
from monitoring.dashboard.visit import Visit, form_page
from triggerhub.actions import backfilling
from triggerhub.values.roles import OPERATOR


@form_page
def backfill(visit: Visit, id: str) -> HttpResponse:
    """It starts only the range that was last previewed; any other is previewed first."""
    trigger = visit.trigger(id)
    visit.access.require(OPERATOR, trigger.namespace)
    yesterday = (visit.now - timedelta(days=1)).date()
    form, plan = BackfillForm(visit.posted, initial={"start": yesterday, "end": yesterday}), None
    asked = form.is_valid() and "{start} {end} {rerun}".format(**form.cleaned_data)
    if asked:
        with form.taking_blame():
            request = backfilling.BackfillRequest.parse(form.cleaned_data)
            if visit.posted.get("previewed") == asked:
                total = backfilling.start(visit.access, trigger, request).total
                messages.success(visit.request, f"Started a backfill of {total:,} slot{pluralize(total)}.")
                return redirect("dashboard:trigger", trigger.pk)
            plan = backfilling.plan(visit.access, trigger, request)
    return visit.render("dialogs/backfill", trigger=trigger, form=form, plan=plan, asked=asked)
