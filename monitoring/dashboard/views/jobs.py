"""Jobs, with the triggers that start them and those that follow them."""

from typing import Any

from django.db.models import Count
from django.http import HttpResponse

from monitoring.conditions import Phrase, condition
from monitoring.dashboard.drawing.bars import duration_chart
from monitoring.dashboard.forms.search import NameFilter
from monitoring.dashboard.mappings import mappings_of
from monitoring.dashboard.paging import numbered
from monitoring.dashboard.views.removed import or_its_history
from monitoring.dashboard.visit import Visit, page
from monitoring.pauses import Pauses
from monitoring.state import TriggerState, monitored
from triggerhub.ledger.pages import page_of
from triggerhub.models import Job, Trigger
from triggerhub.models.trigger import Triggers
from triggerhub.triggers.joining import Joining

CHARTED, NEIGHBOURS = 40, 10


@page
def jobs(visit: Visit) -> HttpResponse:
    rows = visit.filtered(NameFilter, Job.objects.visible_to(visit.access))
    sheet = numbered(visit, rows.order_by("namespace", "name"))
    starting = Trigger.objects.visible_to(visit.access).roots().filter(job__in=sheet.rows)
    counts = dict(starting.values_list("job").annotate(Count("pk")))
    rows = [(job, counts.get(job.pk, 0), job.runs_today(visit.now)) for job in sheet.rows]
    return visit.render("jobs", sheet=sheet, rows=rows, namespaces=visit.namespaces(Job))


@page
@or_its_history(Job)
def job(visit: Visit, id: str) -> HttpResponse:
    job, triggers = visit.job(id), monitored(visit.access)
    history = page_of(visit.executions.filter(job=job, group=None), CHARTED, newest_first=True).rows
    return visit.render(
        "job",
        job=job,
        runs_today=job.runs_today(visit.now),
        definition=job.settings.dump(),
        inbound=_side(visit, triggers.starting(job), "inbound"),
        outbound=_side(visit, triggers.fed_by(job), "outbound"),
        history=history,
        chart=duration_chart(history),
    )


def _condition(trigger: Trigger) -> list[Phrase]:
    settings = trigger.settings
    return list(condition(settings)) if isinstance(settings, Joining) else []


def _side(visit: Visit, triggers: Triggers, key: str) -> dict[str, Any]:
    sheet = numbered(visit, triggers.order_by("name", "pk"), NEIGHBOURS, key)
    pauses = Pauses.load()
    rows = [
        {
            "trigger": trigger,
            "status": TriggerState.at(trigger, visit.now, pauses).look,
            "condition": _condition(trigger),
            "mappings": mappings_of(trigger),
        }
        for trigger in sheet.rows
    ]
    return {"key": key, "count": triggers.count(), "sheet": sheet, "rows": rows}
