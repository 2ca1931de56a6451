from django.http import HttpResponse

from monitoring.dashboard.paging import numbered
from monitoring.dashboard.visit import Visit, page
from monitoring.pools import MOST_SHOWN, PoolState
from triggerhub.models import Pool


@page
def pools(visit: Visit) -> HttpResponse:
    sheet = numbered(visit, Pool.objects.visible_to(visit.access).order_by("namespace", "name"))
    states = [(pool, PoolState.at(pool, visit.access, visit.now)) for pool in sheet.rows]
    return visit.render("pools", sheet=sheet, states=states, most_shown=MOST_SHOWN)
