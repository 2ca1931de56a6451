"""The four cards and the state table."""

from typing import Any, NamedTuple

from django.db.models import Case, F, When
from django.db.models.functions import Coalesce, Lower
from django.http import HttpResponse

from monitoring.dashboard.paging import numbered, query
from monitoring.dashboard.visit import Visit, page
from monitoring.pauses import Pauses
from monitoring.state import TriggerFilter, TriggerState, monitored, needs_attention, stats_of
from triggerhub.models import Trigger
from triggerhub.models.trigger import STATUSES, has_status
from triggerhub.triggers import TYPES
from triggerhub.values.errors import Invalid, suggest

TITLES = {
    "name": "Name",
    "type": "Type",
    "source": "Source",
    "last_evaluation": "Last Evaluation",
    "cooldown": "Cooldown Remaining",
    "last_status": "Last Status",
    "next_check": "Next Check",
}


class Heading(NamedTuple):
    key: str
    title: str
    direction: str
    query: str
    """The query string that sorts by this column, or reverses the order if it is sorted by it already."""


@page
def overview(visit: Visit) -> HttpResponse:
    triggers, sort = monitored(visit.access).roots(), visit.request.GET.get("sort") or "name"
    sheet = numbered(visit, visit.filtered(TriggerFilter, triggers).order_by(_ordering(visit, sort), "name", "pk"))
    counted, pauses = visit.filtered(TriggerFilter, triggers, status=None), Pauses.load()
    return visit.render(
        "overview",
        stats=stats_of(counted, visit.now),
        troubled=counted.filter(needs_attention(counted, visit.now, pauses)).count(),
        kept=query(visit, status=None, page=None),
        sheet=sheet,
        rows=[(trigger, TriggerState.at(trigger, visit.now, pauses)) for trigger in sheet.rows],
        headings=[_heading(visit, key, sort) for key in TITLES],
        types=list(TYPES),
        statuses=["attention", *STATUSES],
        namespaces=visit.namespaces(Trigger),
    )


def _ordering(visit: Visit, sort: str) -> Any:
    key = sort.removeprefix("-")
    if key not in TITLES:
        raise Invalid({"sort": f"unknown column {key[:50]!r}{suggest(key[:50], TITLES)}"})
    column: Any = {
        "name": Lower("name"),
        "type": F("type"),
        "source": Lower("source__name"),
        "last_evaluation": F("last_evaluation_at"),
        "cooldown": Case(When(has_status("cooldown", visit.now), then="cooldown_until")),
        "last_status": Case(When(has_status("failed", visit.now), then=0), When(last_status="", then=None), default=1),
        "next_check": Coalesce("next_check_at", "release_at"),
    }[key]
    return column.asc(nulls_last=True) if key == sort else column.desc(nulls_last=True)


def _heading(visit: Visit, key: str, sort: str) -> Heading:
    direction = {key: "ascending", f"-{key}": "descending"}.get(sort, "")
    return Heading(key, TITLES[key], direction, query(visit, sort=f"-{key}" if sort == key else key, page=None))
