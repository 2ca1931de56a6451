"""The buttons that need no form. Each acts on the ids that it is sent: one from a page, or many from a list."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.forms import DateTimeField
from django.http import HttpResponse
from django.shortcuts import redirect

from monitoring.dashboard.visit import Visit, control
from triggerhub.actions import backfilling, executions, kept_events, redriving, triggers
from triggerhub.models import Execution, Trigger
from triggerhub.values.brief import count
from triggerhub.values.errors import Conflict, Invalid, NotFound, suggest
from triggerhub.values.roles import OPERATOR


class Control(NamedTuple):
    act: Callable[[Visit, Any], object]
    """Performs the action, and may return a sentence on what it did."""
    done: str = ""
    """The start of the success message about the affected rows."""


def seen_at(visit: Visit) -> datetime | None:
    """When the page that the button was on was drawn."""
    try:
        return DateTimeField(required=False).clean(visit.posted.get("seen"))  # type: ignore[no-any-return]
    except ValidationError:
        raise Invalid({"seen": "must be a time"}) from None


def _number(visit: Visit, noun: str) -> int:
    id = visit.posted.get("part", "")
    if not (id.isdecimal() and len(id) < 10):
        raise Invalid({"part": f"must be the id of a {noun}"})
    return int(id)


def _accept(visit: Visit, trigger: Trigger) -> str:
    return triggers.accept_baseline(visit.access, trigger, _number(visit, "profile"))


def _cancel_backfill(visit: Visit, trigger: Trigger) -> str:
    backfill = backfilling.cancel(visit.access, trigger, _number(visit, "backfill"))
    cancelled, left = backfill.results.get("cancelled", 0), backfill.total - backfill.ended
    if not cancelled:
        raise Conflict("Nothing was cancelled: every slot had started.")
    going_on = f" {count(left, 'slot')} had started, and will run to the end." if left else ""
    return f"Cancelled {count(cancelled, 'slot')} of the backfill.{going_on}"


def _discard_held(visit: Visit, trigger: Trigger) -> str:
    return _discarded(triggers.discard_held(visit.access, trigger, seen_at(visit)), "held event")


def _discard_join(visit: Visit, trigger: Trigger) -> str:
    key = visit.posted.get("part", "")
    if key and not key.isalnum():
        raise Invalid({"part": "must be the id of an open join"})
    return _discarded(triggers.discard_join(visit.access, trigger, key or None, seen_at(visit)), "waiting event")


def _discarded(number: int, noun: str) -> str:
    if not number:
        raise Conflict(f"Nothing was discarded: the {noun}s that the page showed have gone on.")
    return f"Discarded {count(number, noun)}."


def _redrive(visit: Visit, execution: Execution, again: bool = False) -> object:
    request = redriving.Redrive(again=again, dead_letter="dead_letter" in visit.posted)
    decision = redriving.redrive(visit.access, execution, request, seen_at(visit))
    if decision.status == "refused":
        raise Conflict(decision.message)
    return decision.execution_id or f"The redrive is {decision.status}: {decision.message}"


ON_TRIGGERS = {
    "pause": Control(lambda visit, row: triggers.set_enabled(visit.access, row, False), "Paused {}."),
    "resume": Control(lambda visit, row: triggers.set_enabled(visit.access, row, True), "Resumed {}."),
    "reset": Control(lambda visit, row: triggers.reset_cooldown(visit.access, row), "Reset the cooldown of {}."),
    "reset-key": Control(
        lambda visit, row: triggers.reset_cooldown(visit.access, row, visit.posted.get("part", "")),
        "Reset a key of {}.",
    ),
    "evaluate": Control(lambda visit, row: triggers.evaluate(visit.access, row)),
    "accept": Control(_accept),
    "discard-held": Control(_discard_held),
    "run-kept": Control(lambda visit, row: kept_events.run(visit.access, row, seen_at(visit))),
    "discard-kept": Control(
        lambda visit, row: _discarded(kept_events.discard(visit.access, row, seen_at(visit)), "kept event")
    ),
    "discard-join": Control(_discard_join),
    "cancel-backfill": Control(_cancel_backfill),
}
ON_EXECUTIONS = {
    "stop": Control(lambda visit, row: executions.stop(visit.access, row), "Asked {} to stop."),
    "redrive": Control(_redrive, "Redrove {}."),
    "redrive-again": Control(partial(_redrive, again=True), "Redrove {} again."),
    "dismiss": Control(lambda visit, row: executions.dismiss(visit.access, row), "Dismissed {}."),
}


@control
def on_triggers(visit: Visit) -> HttpResponse:
    rows = [visit.trigger(id) for id in dict.fromkeys(visit.posted.getlist("id"))]
    _apply(visit, ON_TRIGGERS, rows, "trigger")
    return visit.back()


@control
def on_executions(visit: Visit) -> HttpResponse:
    rows = [visit.executions.find(id) for id in dict.fromkeys(visit.posted.getlist("id"))]
    results = _apply(visit, ON_EXECUTIONS, rows, "execution")
    if "follow" in visit.posted and results and isinstance(results[0], UUID):
        return redirect("dashboard:execution", results[0])
    return visit.back()


def _apply(visit: Visit, known: dict[str, Control], rows: Sequence[Trigger | Execution], noun: str) -> list[object]:
    """Apply the action to each row. The role is checked for all rows first; one row's failure stops no other."""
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
        subject = rows[0] if named else count(len(results), noun)
        more = dict.fromkeys(result for result in results if isinstance(result, str))
        messages.success(visit.request, " ".join([known[action].done.format(subject), *more]).strip())
    for cause in dict.fromkeys(causes):
        messages.error(visit.request, cause)
    return results
