"""Open joins, as operators see them."""

from datetime import datetime
from typing import Any

from triggerhub.ledger.records import Record
from triggerhub.models import Decision, Trigger

MOST_SHOWN = 100


class Arrival(Record):
    input: str
    event_id: str
    at: datetime
    arguments: dict[str, Any]
    execution_id: str | None
    """The upstream execution, if one brought it."""


class OpenJoin(Record):
    id: str
    trigger: str
    trigger_id: int
    key: dict[str, Any]
    arrived: list[Arrival]
    missing: list[str]
    opened_at: datetime
    expires_at: datetime | None


def open_joins(tree: list[Trigger], most: int = MOST_SHOWN) -> list[OpenJoin]:
    """The oldest open joins of these triggers."""
    nodes = {node.pk: node for node in tree if node.settings.join}
    if not nodes:
        return []
    waiting = Decision.objects.filter(status="waiting", join__in=list(nodes))
    oldest = waiting.filter(trigger=tree[0].root_id or tree[0].pk).order_by("id").values_list("join_key", flat=True)
    groups: dict[tuple[Any, str], list[Decision]] = {}
    for decision in waiting.filter(join_key__among=set(oldest[:most])).order_by("id"):
        groups.setdefault((decision.join_id, decision.join_key), []).append(decision)
    return [_describe(nodes[id], decisions) for (id, _), decisions in groups.items()]


def _describe(trigger: Trigger, decisions: list[Decision]) -> OpenJoin:
    join, first = trigger.settings.join, decisions[0]
    assert join
    arrived = [
        Arrival(
            input=decision.join_input,
            event_id=decision.event_id,
            at=decision.created_at,
            arguments=decision.arguments,
            execution_id=str(decision.caused_by_id) if decision.caused_by_id else None,
        )
        for decision in decisions
    ]
    return OpenJoin(
        id=first.join_key,
        trigger=trigger.name,
        trigger_id=trigger.pk,
        key={name: first.arguments.get(name) for name in join.key},
        arrived=arrived,
        missing=[name for name in join.inputs if all(arrival.input != name for arrival in arrived)],
        opened_at=first.created_at,
        expires_at=first.until if join.within else None,
    )
