from django.http import HttpResponse

from monitoring.dashboard.pipelines import pipeline_of
from monitoring.dashboard.visit import Visit, page
from triggerhub.models import Job


@page
def pipeline(visit: Visit) -> HttpResponse:
    asked = visit.request.GET
    focus = visit.job(asked["job"]) if asked.get("job") else None
    graph, cut = pipeline_of(visit.access, visit.now, focus, asked.get("namespace", ""))
    return visit.render("pipeline", graph=graph, cut=cut, focus=focus, namespaces=visit.namespaces(Job))
