"""Hands the hub's own events to the triggers that listen, in the transaction that made them."""

import logging
from typing import Any

from django.db import Error as DatabaseError

from triggerhub.engine.admission import gate, loops
from triggerhub.engine.store import notices
from triggerhub.engine.store.subscriptions import subscribers, topics_of
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Execution, Trigger
from triggerhub.models.execution import ALONE
from triggerhub.triggers.topics import Heard
from triggerhub.values.events import Event, Notice, Sender
from triggerhub.values.statuses import Reason
from triggerhub.values.tracing import trace_in

logger = logging.getLogger(__name__)


def deliver(unit: UnitOfWork) -> None:
    while unit.notices:
        notice = unit.notices.popleft()
        listening = subscribers(unit, topics_of(notice.type, notice.execution and notice.execution.job_address))
        unit.lock(listening)
        for trigger_id in sorted(listening & unit.triggers.keys()):
            trigger = unit.triggers[trigger_id]
            if (trigger.root_id or trigger.pk) != (notice.trigger_id or _trigger_of_group(unit, notice)):
                _tell(unit, trigger, notice)


def _trigger_of_group(unit: UnitOfWork, notice: Notice[Execution]) -> int | None:
    group = unit.group(notice.execution.group_id) if notice.execution and notice.execution.group_id else None
    return group.trigger_id if group else None


def _tell(unit: UnitOfWork, trigger: Trigger, notice: Notice[Any]) -> None:
    try:
        if heard := trigger.settings.hear(notice, trigger.namespace):
            event = _event(unit, trigger, notice, heard)
            if _is_cut_off(notice, trigger) and not unit.jobs[trigger.job_id].settings.urgent:
                event.verdict, event.details[ALONE] = (Reason.FILTERED, "That step was rerun by itself."), True
            gate.decide(unit, event)
    except DatabaseError:
        raise
    except Exception as error:  # A listener's error must not roll back the change that it was told about.
        logger.exception("Trigger %s could not take %s", trigger, notice.type)
        cause = f"It could not take the event {notice.type}: {error}"
        notices.trigger_broke(unit, trigger, cause, notice.depth, quietly=notice.type == "trigger.failed")


def _is_cut_off(notice: Notice[Any], trigger: Trigger) -> bool:
    """Whether the listener must not fire, because the step was rerun without its downstream steps.

    Event triggers still hear of its failure, or of its request for approval.
    """
    is_alone = notice.execution is not None and ALONE in notice.execution.details
    return is_alone and (notice.type.endswith(".succeeded") or bool(trigger.settings.upstream_jobs()))


def event_again(unit: UnitOfWork, trigger: Trigger, execution: Execution) -> Event | None:
    """Rebuild the event that the end of this execution gave the trigger, for a rerun to reuse."""
    notice: Notice[Any] = notices.of_end(unit, execution)
    heard = trigger.settings.hear(notice, trigger.namespace)
    return _event(unit, trigger, notice, heard) if heard else None


def _event(unit: UnitOfWork, trigger: Trigger, notice: Notice[Execution], heard: Heard) -> Event:
    execution = notice.execution
    return Event(
        trigger.type,
        trigger.pk,
        id=f"{notice.type}:{execution.id if execution else unit.new_id(unit.now)}",
        sender=Sender.HUB,
        payload=heard.payload,
        input=heard.input,
        caused_by=execution.id if execution else None,
        depth=notice.depth,
        details={"hub_event": notice.type, **trace_in(execution.details if execution else {})},
        verdict=(Reason.FILTERED, heard.filtered) if heard.filtered else _loop(unit, trigger, execution, heard),
    )


def _loop(unit: UnitOfWork, trigger: Trigger, execution: Execution | None, heard: Heard) -> tuple[Reason, str] | None:
    if execution is None:
        return None
    if trigger.settings.may_loop and loops.multiplies(unit, execution):
        return Reason.LOOP, "This chain of events keeps branching, so it is taken for a loop."
    if execution.settings.urgent and unit.jobs[trigger.job_id].settings.urgent and not heard.asked_for:
        return Reason.LOOP, "An alert starts no further alert."
    return None
