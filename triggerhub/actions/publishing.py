"""Events from outside, for the event triggers that hear them."""

from collections import Counter
from collections.abc import Sequence
from operator import call
from typing import Any, NamedTuple

from django.db.models import QuerySet

from triggerhub.engine import intake
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import writing
from triggerhub.models import Decision, Subscription, Trigger, UnheardEvent, clock
from triggerhub.models.prepared import Param, prepared
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.topics import event_topics
from triggerhub.values.errors import Forbidden
from triggerhub.values.events import HUB_EVENTS, Event, fingerprint_of
from triggerhub.values.roles import EVERYWHERE, OPERATOR, Access
from triggerhub.values.statuses import Reason
from triggerhub.values.tracing import NO_TRACE, Trace


class Published(NamedTuple):
    type: str
    id: str | None
    payload: Any


def publish(access: Access, published: Sequence[Published], trace: Trace = NO_TRACE) -> list[Decision]:
    """For each event, a decision by every trigger that hears it in a namespace where the caller is an operator."""
    heard = events_for(access, published, trace)
    if unheard := [item for item, events in zip(published, heard, strict=True) if not events]:
        _count_unheard(access, unheard)
    events = [event for its_events in heard for event in its_events]
    return still_there(intake.submit(events)) if events else []


def still_there(decisions: list[Decision]) -> list[Decision]:
    """Leave out the decisions of triggers that were removed while the event was on its way."""
    return [decision for decision in decisions if decision.reason != Reason.UNKNOWN_TRIGGER]


def events_for(
    access: Access, published: Sequence[Published], trace: Trace, once: intake.Once = call
) -> list[list[Event]]:
    """For each published event, one for every trigger that hears it."""
    if not access.namespaces(OPERATOR):
        raise Forbidden("This takes the operator role.")
    types = {item.type for item in published}
    for type in types.intersection(HUB_EVENTS):
        raise Forbidden(f"Only the hub itself emits {type}.")
    candidates = once(_subscribed_to, frozenset(topic for type in types for topic in event_topics(type)))
    listeners = {row.pk: row.settings for row in candidates if access.allows(OPERATOR, row.namespace)}
    return [_events(access, item, listeners, trace) for item in published]


@restartable
def _count_unheard(access: Access, published: Sequence[Published]) -> None:
    namespaces = access.namespaces(OPERATOR)
    counts, latest = Counter(item.type for item in published), {item.type: item.id for item in published}
    with writing():
        for namespace in [EVERYWHERE] if EVERYWHERE in namespaces else sorted(namespaces):
            for type in sorted(list(counts)[-UnheardEvent.KEPT :]):
                UnheardEvent.add(namespace, type, counts[type], latest[type] or "", access.name, clock.now())


def _subscribed_to(topics: frozenset[str]) -> list[Trigger]:
    return _subscribers()(topics=topics)


@prepared
def _subscribers() -> QuerySet[Trigger]:
    ids = Subscription.objects.filter(topic__among=Param("topics")).values("trigger")
    return Trigger.objects.filter(pk__among=ids).only("namespace", "spec").order_by("pk")


def _events(access: Access, item: Published, listeners: dict[int, TriggerSettings], trace: Trace) -> list[Event]:
    fingerprint = fingerprint_of(item.payload, item.type) if item.id else ""
    return [
        Event(
            "event",
            id,
            id=item.id,
            payload=item.payload,
            fingerprint=fingerprint,
            actor=access.name,
            details={"type": item.type, **trace},
        )
        for id, settings in listeners.items()
        if settings.hears(item.type)
    ]
