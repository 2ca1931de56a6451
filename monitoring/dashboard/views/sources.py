"""Sources, and how their data has changed."""

from itertools import pairwise, zip_longest

from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect

from monitoring.dashboard.drawing.bars import row_count_chart
from monitoring.dashboard.drawing.histograms import histograms
from monitoring.dashboard.forms.search import NameFilter
from monitoring.dashboard.paging import numbered
from monitoring.dashboard.visit import Visit, control, page
from monitoring.pauses import Pauses
from monitoring.sources import failures_of
from monitoring.state import TriggerState, monitored
from triggerhub.actions import sources as actions
from triggerhub.models import Job, Profile, Source
from triggerhub.sources.errors import SourceError
from triggerhub.values.errors import NotFound

CHARTED, USERS = 40, 10


@page
def sources(visit: Visit) -> HttpResponse:
    latest = Profile.objects.filter(source=OuterRef("pk")).order_by("-id")[:1]
    rows = visit.filtered(NameFilter, Source.objects.visible_to(visit.access)).annotate(
        row_count=Subquery(latest.values("row_count")),
        changed_at=Subquery(latest.values("taken_at")),
        checked_at=Subquery(latest.values("checked_at")),
    )
    sheet = numbered(visit, rows.order_by("namespace", "name"))
    failures = failures_of(visit.access, sheet.rows, visit.now)
    listed = [(source, failures.get(source.pk)) for source in sheet.rows]
    return visit.render("sources", sheet=sheet, rows=listed, namespaces=visit.namespaces(Source))


@page
def source(visit: Visit, id: str) -> HttpResponse:
    source = Source.find_for(visit.access, id)
    profiles = list(source.profiles.defer("data", "fingerprint").order_by("-id")[:CHARTED])
    shown = _chosen(visit, profiles)
    triggers = numbered(visit, monitored(visit.access).filter(source=source).order_by("name", "pk"), USERS)
    pauses = Pauses.load()
    changes = [newer.row_count - older.row_count for newer, older in pairwise(profiles)]
    return visit.render(
        "source",
        source=source,
        failure=failures_of(visit.access, [source], visit.now).get(source.pk),
        definition=source.settings.dump(),
        profiles=list(zip_longest(profiles, changes)),
        chart=row_count_chart(profiles),
        shown=shown,
        histograms=histograms(shown.value) if shown else [],
        triggers=triggers,
        statuses=[(trigger, TriggerState.at(trigger, visit.now, pauses).look) for trigger in triggers.rows],
        jobs=numbered(
            visit, Job.objects.visible_to(visit.access).filter(source=source).order_by("name"), USERS, "jobs"
        ),
    )


def _chosen(visit: Visit, profiles: list[Profile]) -> Profile | None:
    wanted = visit.request.GET.get("profile") or None
    found = next((profile for profile in profiles if wanted in (None, str(profile.pk))), None)
    if wanted and not found:
        raise NotFound("That profile is not among the source's latest.")
    return found


@control
def test_connection(visit: Visit, id: str) -> HttpResponse:
    source = Source.find_for(visit.access, id)
    try:
        messages.success(visit.request, actions.test_connection(visit.access, source))
    except SourceError as error:
        messages.error(visit.request, f"The source cannot be read: {error}")
    return redirect("dashboard:source", source.pk)
