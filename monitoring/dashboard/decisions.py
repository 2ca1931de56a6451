"""The list of decisions, on the ledger's page and on a trigger's."""

from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from monitoring.dashboard.paging import SIZE, newest_first
from monitoring.dashboard.visit import Visit
from triggerhub.engine.runs.groups import ITEM
from triggerhub.ledger.filters import DecisionFilter
from triggerhub.models import Decision, Trigger


def decision_list(visit: Visit, trigger: Trigger | None = None, size: int = SIZE) -> dict[str, Any]:
    """The context of parts/decisions.html."""
    visible = Decision.objects.visible_to(visit.access)
    own = (
        visible.of(trigger) if trigger else visible if visit.request.GET.get("event_id") else visible.exclude(kind=ITEM)
    )
    sheet, elsewhere = newest_first(visit, visit.filtered(DecisionFilter, own), size), None
    if (event_id := visit.request.GET.get("event_id", "").strip()) and not sheet.rows:
        search = f"?{urlencode({'event_id': event_id})}#decisions"
        if own.filter(event_id=event_id).exists():
            elsewhere = {"reason": "but the other filters hide it", "url": search}
        elif visible.filter(event_id=event_id).exists():
            elsewhere = {"reason": "but for another trigger", "url": reverse("dashboard:ledger") + search}
    return {"decisions": sheet, "decision_statuses": Decision.STATUSES, "found_elsewhere": elsewhere}
