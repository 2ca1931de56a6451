from typing import Annotated, Literal

from pydantic import Field

from triggerhub.triggers.base import Topic, TriggerSettings
from triggerhub.values.events import EventPatterns, any_match
from triggerhub.values.names import Name

TOPIC_SEGMENTS = 4


class EventTrigger(TriggerSettings):
    color = "cyan"

    type: Literal["event"] = "event"
    events: Annotated[EventPatterns, Field(min_length=1)]
    """The names of the events that it hears; * stands for any text."""
    namespaces: list[Literal["*"] | Name] = []
    """Other namespaces whose executions, triggers and sources it hears about; * for all."""

    def topics(self, namespace: str) -> list[Topic]:
        stems = {_stem(pattern) for pattern in self.events}
        return [Topic(f"event {stem}") for stem in stems]

    def foreign_namespaces(self) -> set[str]:
        return set(self.namespaces)

    def hears(self, name: str) -> bool:
        return any_match(self.events, name)

    def awaited(self) -> str:
        return f"an event named {' or '.join(self.events)}"

    def summary(self) -> str:
        return f"On {', '.join(self.events)}"


def _stem(pattern: str) -> str:
    """A plain name, or else the whole segments before its first *."""
    literal, star, _ = pattern.partition("*")
    return ".".join([*literal.split(".")[:-1][:TOPIC_SEGMENTS], star]) if star else literal


def event_topics(name: str) -> list[str]:
    """Every topic under which a trigger that hears this name can be filed."""
    segments = name.split(".")[:-1][:TOPIC_SEGMENTS]
    return [f"event {name}", *(f"event {'.'.join([*segments[:end], '*'])}" for end in range(len(segments) + 1))]
