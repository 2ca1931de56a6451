"""One trigger's page: why it is in its state, the details for its type, and its history."""

from typing import Any

from django.http import HttpResponse

from monitoring.dashboard.curl import curl_for
from monitoring.dashboard.decisions import decision_list
from monitoring.dashboard.drawing.bars import duration_chart
from monitoring.dashboard.drawing.histograms import histograms
from monitoring.dashboard.mappings import mappings_of
from monitoring.dashboard.views.removed import or_its_history
from monitoring.dashboard.visit import Visit, page
from monitoring.details import details_of
from monitoring.keys import KeyFilter, live_keys, most_pressing
from monitoring.pauses import Pauses
from monitoring.state import TriggerState
from monitoring.why import why
from triggerhub.ledger.filters import filtered
from triggerhub.ledger.pages import page_of
from triggerhub.models import Trigger
from triggerhub.models.links import link
from triggerhub.models.trigger_key import KEY_STATES
from triggerhub.sources.profiles import Profile

CHARTED, DECISIONS, KEYS = 40, 15, 20


@page
@or_its_history(Trigger)
def trigger(visit: Visit, id: str) -> HttpResponse:
    trigger = visit.trigger(id)
    root, details = trigger.root or trigger, details_of(trigger, visit.now)
    history = page_of(visit.executions.of(trigger), CHARTED, newest_first=True).rows
    state, reason = TriggerState.at(trigger, visit.now, Pauses.load()), why(trigger, visit.now)
    stuck = state.look == "active" and (root.overdue or reason.action == "see-workers")
    return visit.render(
        "trigger",
        trigger=trigger,
        root=root,
        state=state,
        mood="overdue" if stuck else state.look,
        cooling=root.cooling_down(visit.now),
        why=reason,
        details=details,
        mappings=mappings_of(trigger),
        history=history,
        chart=duration_chart(history),
        panels=[f"dashboard/types/{trigger.settings.type}.html", "dashboard/types/any.html"],
        **decision_list(visit, trigger, DECISIONS),
        **_keys(visit, root),
        **_by_type(trigger, details),
    )


def _keys(visit: Visit, root: Trigger) -> dict[str, Any]:
    if not root.settings.per:
        return {}
    asked = {"q": visit.request.GET.get("key"), "state": visit.request.GET.get("key_state")}
    keys = most_pressing(filtered(KeyFilter, live_keys(root, visit.now), asked))
    return {"keys": list(keys[:KEYS]), "most_keys": KEYS, "key_states": KEY_STATES}


def _by_type(trigger: Trigger, details: dict[str, Any]) -> dict[str, Any]:
    if details.get("endpoint"):
        return {"curl": curl_for(trigger), "rotatable": trigger.settings.generated_secret(trigger.name)}
    if details.get("profile"):
        metrics = sorted(details["metrics"], key=lambda metric: (not metric["exceeded"], not metric["value"]))
        columns = [metric["column"] for metric in metrics if metric["column"]]
        present, baseline = _profile(details["profile"]), details["baseline"] and _profile(details["baseline"])
        return {"metrics": metrics, "histograms": histograms(present, baseline, first=columns)}
    return {"events_url": link("api/v1/events")} if trigger.type == "event" else {}


def _profile(dumped: dict[str, Any]) -> Profile:
    return Profile.load({key: dumped[key] for key in ("row_count", "columns", "digest")})
