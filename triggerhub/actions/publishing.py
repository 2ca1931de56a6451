"""Events from outside, for the event triggers that hear them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from triggerhub.engine import admission
from triggerhub.models import Decision, Trigger
from triggerhub.triggers.event import EventTrigger, event_topics
from triggerhub.values.errors import Forbidden
from triggerhub.values.events import HUB_EVENTS, Event, fingerprint_of
from triggerhub.values.roles import OPERATOR, Access


class Published(NamedTuple):
    type: str
    id: str | None
    payload: Any


def publish(access: Access, published: Sequence[Published]) -> list[Decision]:
    """For each event, a decision by every trigger that hears it in a namespace where the caller is an operator."""
    if not access.namespaces(OPERATOR):
        raise Forbidden("This takes the operator role.")
    types = {item.type for item in published}
    for type in types.intersection(HUB_EVENTS):
        raise Forbidden(f"Only the hub itself emits {type}.")
    topics = {topic for type in types for topic in event_topics(type)}
    candidates = Trigger.objects.visible_to(access, OPERATOR).filter(subscriptions__topic__among=topics)
    listeners = {trigger.pk: trigger.settings for trigger in candidates.only("spec").order_by("pk")}
    events = [event for item in published for event in _events(access, item, listeners)]
    decisions = admission.submit(events) if events else []
    return [decision for decision in decisions if decision.reason != "unknown_trigger"]  # Removed meanwhile.


def _events(access: Access, item: Published, listeners: dict[int, Any]) -> list[Event]:
    fingerprint = fingerprint_of(item.payload, item.type) if item.id else ""
    return [
        Event(
            "event",
            id,
            id=item.id,
            payload=item.payload,
            fingerprint=fingerprint,
            actor=access.name,
            details={"type": item.type},
        )
        for id, settings in listeners.items()
        if isinstance(settings, EventTrigger) and settings.hears(item.type)
    ]
