"""Hands the hub's own events to the triggers that listen, in the transaction that made them."""

import logging
from collections.abc import Iterable
from functools import lru_cache

from django.db import Error as DatabaseError
from django.db.models import QuerySet

from triggerhub.engine.admission import gate, loops
from triggerhub.engine.store import notices
from triggerhub.engine.store.unit_of_work import Notice, UnitOfWork
from triggerhub.models import Subscription, Trigger
from triggerhub.models.links import link
from triggerhub.models.prepared import Param, prepared
from triggerhub.triggers.event import EventTrigger, event_topics
from triggerhub.triggers.upstream import UpstreamTrigger, job_topic
from triggerhub.values.events import Event, Sender
from triggerhub.values.ids import new_id
from triggerhub.values.names import Address
from triggerhub.values.roles import EVERYWHERE

logger = logging.getLogger(__name__)
FINAL = ("execution.succeeded", "execution.failed", "execution.stopped")


@lru_cache(maxsize=4096)
def topics_of(type: str, job: Address | None) -> tuple[str, ...]:
    return (*event_topics(type), *([job_topic(job)] if job and type in FINAL else []))


@prepared
def _subscriptions() -> QuerySet[Subscription, tuple[str, int]]:
    return Subscription.objects.filter(topic__among=Param("topics")).values_list("topic", "trigger_id")


def subscribers(unit: UnitOfWork, topics: Iterable[str]) -> set[int]:
    wanted = set(topics)
    if unknown := wanted - unit.subscribers.keys():
        unit.subscribers |= {topic: [] for topic in unknown}
        for topic, trigger_id in _subscriptions()(topics=unknown):
            unit.subscribers[topic].append(trigger_id)
    return {trigger_id for topic in wanted for trigger_id in unit.subscribers[topic]}


def deliver(unit: UnitOfWork) -> None:
    while unit.notices:
        notice = unit.notices.popleft()
        listening = subscribers(unit, topics_of(notice.type, notice.execution and notice.execution.job_address))
        unit.lock(listening)
        for trigger_id in sorted(listening & unit.triggers.keys()):
            trigger = unit.triggers[trigger_id]
            if (trigger.root_id or trigger.pk) != notice.trigger_id:
                _tell(unit, trigger, notice)


def _tell(unit: UnitOfWork, trigger: Trigger, notice: Notice) -> None:
    try:
        if event := _event(unit, trigger, notice):
            gate.decide(unit, event)
    except DatabaseError:
        raise
    except Exception as error:  # A listener's error must not undo what it listens to.
        logger.exception("Trigger %s could not take %s", trigger, notice.type)
        cause = f"It could not take the event {notice.type}: {error}"
        notices.trigger_broke(unit, trigger, cause, notice.depth, quietly=notice.type == "trigger.failed")


def _event(unit: UnitOfWork, trigger: Trigger, notice: Notice) -> Event | None:
    settings, execution = trigger.settings, notice.execution
    event = Event(
        trigger.type,
        trigger.pk,
        id=f"{notice.type}:{execution.id if execution else new_id(unit.now)}",
        sender=Sender.HUB,
        caused_by=execution.id if execution else None,
        depth=notice.depth,
    )
    job = unit.jobs.get(execution.job_id) if execution else None
    chosen = trigger.type == "upstream" and notice.type == "execution.succeeded"
    if job and job.kind == "notify" == unit.jobs[trigger.job_id].kind and not chosen:
        event.verdict = "loop", "An alert starts no further alert."
    if isinstance(settings, EventTrigger):
        heard = {trigger.namespace, EVERYWHERE, *settings.namespaces}
        if settings.hears(notice.type) and not heard.isdisjoint((notice.namespace, "*")):
            if execution and loops.multiplies(unit, execution):
                event.verdict = "loop", "This chain of events keeps branching, so it is taken for a loop."
            known = {key: value for key, value in notice.payload.items() if value is not None}
            event.payload = {**known, "type": notice.type, "namespace": notice.namespace, "url": link(known["url"])}
            return event
    elif isinstance(settings, UpstreamTrigger) and execution:
        event.input = settings.input_for(execution.job_address, execution.status, trigger.namespace)
        if not event.input:
            event.verdict = "filtered", f"Job {execution.job_name} ended as {execution.status}, which does not count."
        event.payload = {
            "job": execution.job_name,
            "status": execution.status,
            "execution_id": str(execution.id),
            "arguments": execution.arguments,
            "config": execution.settings.public_config,
            "outputs": execution.outputs,
        }
        return event
    return None
