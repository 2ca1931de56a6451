"""The buttons that need no form. Each acts on the ids that it is sent: one from a page, or many from a list."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from monitoring.dashboard.visit import Visit, control
from triggerhub.actions import backfilling, executions, triggers
from triggerhub.models import Execution, Trigger
from triggerhub.values.errors import Conflict, Invalid, NotFound, suggest
from triggerhub.values.roles import OPERATOR


class Control(NamedTuple):
    done: str
    """What to say afterwards, of the rows that it worked on."""
    act: Callable[[Visit, Any], object]
    """May give a sentence more to say."""


def _cancel_backfill(visit: Visit, trigger: Trigger) -> str:
    id = visit.posted.get("part", "")
    if not (id.isdecimal() and len(id) < 10):
        raise Invalid({"part": "must be the id of a backfill"})
    backfilling.cancel(visit.access, trigger, int(id))
    return "Slots that have started run to their end."


def _discard_join(visit: Visit, trigger: Trigger) -> None:
    key = visit.posted.get("part", "")
    if key and not key.isalnum():
        raise Invalid({"part": "must be the id of an open join"})
    triggers.discard_join(visit.access, trigger, key or None)


def _redrive(visit: Visit, execution: Execution) -> object:
    decision = executions.redrive(visit.access, execution)
    if decision.status == "refused":
        raise Conflict(decision.message)
    return decision.execution_id or decision.message


ON_TRIGGERS = {
    "pause": Control("Paused {}.", lambda visit, row: triggers.set_enabled(visit.access, row, False)),
    "resume": Control("Resumed {}.", lambda visit, row: triggers.set_enabled(visit.access, row, True)),
    "reset": Control("Reset the cooldown of {}.", lambda visit, row: triggers.reset_cooldown(visit.access, row)),
    "evaluate": Control("Evaluated {}.", lambda visit, row: triggers.evaluate(visit.access, row)),
    "accept": Control("Set a new baseline for {}.", lambda visit, row: triggers.accept_baseline(visit.access, row)),
    "discard-held": Control("Discarded what {} held.", lambda visit, row: triggers.discard_held(visit.access, row)),
    "discard-join": Control("Discarded what was waiting at {}.", _discard_join),
    "cancel-backfill": Control("Cancelled the backfill of {}.", _cancel_backfill),
}
ON_EXECUTIONS = {
    "stop": Control("Asked {} to stop.", lambda visit, row: executions.stop(visit.access, row)),
    "redrive": Control("Redrove {}.", _redrive),
    "dismiss": Control("Dismissed {}.", lambda visit, row: executions.dismiss(visit.access, row)),
}


@control
def on_triggers(visit: Visit) -> HttpResponse:
    rows = [visit.trigger(id) for id in visit.posted.getlist("id")]
    _apply(visit, ON_TRIGGERS, rows, "trigger")
    return visit.back()


@control
def on_executions(visit: Visit) -> HttpResponse:
    rows = [visit.executions.find(id) for id in visit.posted.getlist("id")]
    results = _apply(visit, ON_EXECUTIONS, rows, "execution")
    if "follow" in visit.posted and results and isinstance(results[0], UUID):
        return redirect("dashboard:execution", results[0])
    return visit.back()


def _apply(visit: Visit, known: dict[str, Control], rows: Sequence[Trigger | Execution], noun: str) -> list[object]:
    """Nothing happens unless the role allows all of it. One that cannot be done does not stop the others."""
    action = visit.posted.get("action", "")[:50]
    if action not in known:
        raise Invalid({"action": f"unknown action {action!r}{suggest(action, known)}"})
    for row in rows:
        visit.access.require(OPERATOR, row.namespace)
    if not rows:
        messages.error(visit.request, f"Select at least one {noun} first.")
    results, causes = [], []
    for row in rows:
        try:
            results.append(known[action].act(visit, row))
        except (Conflict, NotFound) as error:
            causes.append(str(error))
    if results:
        named = len(rows) == 1 and isinstance(rows[0], Trigger)
        subject = rows[0] if named else f"{len(results)} {noun}{pluralize(results)}"
        more = dict.fromkeys(result for result in results if isinstance(result, str))
        messages.success(visit.request, " ".join([known[action].done.format(subject), *more]))
    for cause in dict.fromkeys(causes):
        messages.error(visit.request, cause)
    return results
