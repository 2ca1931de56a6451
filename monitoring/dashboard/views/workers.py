from django.http import HttpResponse

from monitoring.dashboard.visit import Visit, page
from triggerhub.ledger.pages import page_of

SHOWN = 20


@page
def workers(visit: Visit) -> HttpResponse:
    unfinished = [
        (status, page_of(visit.executions.filter(group=None).shown_as(status), SHOWN))
        for status in ("running", "queued")
    ]
    return visit.render("workers", unfinished=unfinished)
