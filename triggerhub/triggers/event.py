from typing import Annotated, Literal

from pydantic import Field

from triggerhub.triggers.base import TriggerSettings
from triggerhub.triggers.topics import Heard, Topic, pattern_topic
from triggerhub.values.events import EventPatterns, Notice, any_match
from triggerhub.values.names import Name
from triggerhub.values.roles import EVERYWHERE


class EventTrigger(TriggerSettings):
    color = "cyan"
    may_loop = True

    type: Literal["event"] = "event"
    events: Annotated[EventPatterns, Field(min_length=1)]
    """The names of the events that it hears; * stands for any text."""
    namespaces: list[Literal["*"] | Name] = []
    """Other namespaces whose executions, triggers and sources it hears about; * for all."""

    def topics(self, namespace: str) -> list[Topic]:
        return [Topic(name) for name in set(map(pattern_topic, self.events))]

    def foreign_namespaces(self) -> set[str]:
        return set(self.namespaces)

    def hears(self, name: str) -> bool:
        return any_match(self.events, name)

    def hear(self, notice: Notice, namespace: str) -> Heard | None:
        heard = {namespace, EVERYWHERE, *self.namespaces}
        if not self.hears(notice.type) or heard.isdisjoint((notice.namespace, "*")):
            return None
        known = {key: value for key, value in notice.payload.items() if value is not None}
        return Heard({**known, "type": notice.type, "namespace": notice.namespace, "url": notice.url()})

    def awaited(self) -> str:
        return f"an event named {' or '.join(self.events)}"

    def summary(self) -> str:
        return f"On {', '.join(self.events)}"
