"""History: executions, dead letters and the ledger."""

from django.contrib import messages
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect

from monitoring.dashboard.chains import chain_of, decisions_after
from monitoring.dashboard.decisions import decision_list
from monitoring.dashboard.forms.dialogs import ResolveForm
from monitoring.dashboard.paging import newest_first, query
from monitoring.dashboard.views.approvals import approval_of
from monitoring.dashboard.views.failed_rows import checks_of
from monitoring.dashboard.visit import Visit, form_page, page
from monitoring.pools import wait_for_pool
from triggerhub.actions import executions as actions
from triggerhub.ledger.filters import ExecutionFilter
from triggerhub.ledger.pipelines import pipelines
from triggerhub.ledger.spreadsheet import history_csv
from triggerhub.ledger.trace import trace_of
from triggerhub.models import Decision, Execution, UnheardEvent
from triggerhub.values.brief import TERMINAL_CODES
from triggerhub.values.roles import OPERATOR
from triggerhub.values.statuses import FAILURES

LOG_TAIL, ITEMS_SHOWN = 100_000, 25


@page
def executions(visit: Visit) -> HttpResponse:
    sheet = newest_first(visit, visit.filtered(ExecutionFilter, visit.executions, grouped="true"))
    return visit.render("executions", sheet=sheet, statuses=Execution.STATUSES, filters=query(visit, after=None))


@page
def download(visit: Visit) -> StreamingHttpResponse:
    lines = history_csv(visit.filtered(ExecutionFilter, visit.executions))
    headers = {"Content-Disposition": f'attachment; filename="executions-{visit.now:%Y-%m-%d}.csv"'}
    return StreamingHttpResponse(lines, content_type="text/csv; charset=utf-8", headers=headers)


@page
def dead_letters(visit: Visit) -> HttpResponse:
    rows = visit.filtered(ExecutionFilter, visit.executions.filter(dead_letter=True))
    return visit.render("dead_letters", sheet=newest_first(visit, rows), statuses=FAILURES)


@page
def ledger(visit: Visit) -> HttpResponse:
    unheard = UnheardEvent.objects.visible_to(visit.access).order_by("-last_at")[:20]
    return visit.render("ledger", unheard=unheard, **decision_list(visit))


@page
def execution(visit: Visit, id: str) -> HttpResponse:
    execution = visit.executions.find(id)
    log, decisions = execution.log(), Decision.objects.visible_to(visit.access)
    redrive = decisions.filter(pk=execution.redrive_id).first() if execution.redrive_id else None
    return visit.render(
        "execution",
        execution=execution,
        log=TERMINAL_CODES.sub("", log[-LOG_TAIL:]),
        log_is_cut=len(log) > LOG_TAIL,
        redrive=redrive,
        redriven_as=redrive.execution_id if redrive else execution.redriven_as_id,
        pool_wait=wait_for_pool(execution, visit.now),
        approval=approval_of(visit, execution),
        items=_items_to_show(execution) if execution.is_group else (),
        leads_on=execution.job_id in pipelines().out_of,
        checks=checks_of(execution),
        steps=trace_of(execution).steps,
        graph=chain_of(visit.access, execution),
        consequences=decisions_after(visit.access, [execution]),
    )


def _items_to_show(group: Execution) -> list[Execution]:
    """The first few, with those that need a person before the others."""
    items = Execution.objects.filter(group=group, redrive=None).order_by("id")
    troubled = list(items.filter(status__in=(*FAILURES, "stopped"))[:ITEMS_SHOWN])
    return troubled + list(items.exclude(pk__in=[item.pk for item in troubled])[: ITEMS_SHOWN - len(troubled)])


@form_page
def resolve(visit: Visit, id: str) -> HttpResponse:
    execution = visit.executions.find(id)
    visit.access.require(OPERATOR, execution.namespace)
    form = ResolveForm(visit.posted, initial={"outputs": execution.outputs or None})
    if form.is_valid():
        with form.showing_errors():
            actions.resolve(visit.access, execution, actions.Resolution.parse(form.request))
            messages.success(visit.request, "Resolved the execution.")
            return redirect("dashboard:execution", execution.id)
    return visit.render("dialogs/resolve", execution=execution, form=form)
