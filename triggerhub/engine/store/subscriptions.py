"""Finds the triggers that listen to one of the hub's own events."""

from collections.abc import Iterable
from functools import lru_cache

from django.db.models import QuerySet

from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Subscription
from triggerhub.models.prepared import Param, prepared
from triggerhub.triggers.topics import event_topics, job_topic
from triggerhub.values.events import FINAL_EVENTS, GROUP_EVENTS
from triggerhub.values.names import Address


@lru_cache(maxsize=4096)
def topics_of(type: str, job: Address | None) -> tuple[str, ...]:
    return (*event_topics(type), *([job_topic(job)] if job and type in (*FINAL_EVENTS, *GROUP_EVENTS.values()) else []))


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
