"""The topics that triggers subscribe to, so that an event finds its listeners through an index."""

from typing import Any, NamedTuple

from triggerhub.values.names import Address

JOB_TOPIC = "job "
TOPIC_SEGMENTS = 4


class Topic(NamedTuple):
    """What a trigger listens to, as a text that the database can look up."""

    name: str
    exclusive: bool = False


class Heard(NamedTuple):
    """A trigger's response to one of the hub's own events."""

    payload: dict[str, Any]
    input: str = ""
    filtered: str = ""
    """Why it does not count, if it does not."""
    asked_for: bool = False
    """True if the trigger follows this job's success by name. Then an alert may follow another alert."""


def job_topic(job: Address) -> str:
    """The topic for this job's finished executions."""
    return f"{JOB_TOPIC}{job}"


def pattern_topic(pattern: str) -> str:
    """The topic for an event pattern: a plain name itself, or the whole segments before the first *."""
    literal, star, _ = pattern.partition("*")
    return f"event {'.'.join([*literal.split('.')[:-1][:TOPIC_SEGMENTS], star]) if star else literal}"


def event_topics(name: str) -> list[str]:
    """Every topic that a trigger listening for this event name could have subscribed to."""
    segments = name.split(".")[:-1][:TOPIC_SEGMENTS]
    return [f"event {name}", *(f"event {'.'.join([*segments[:end], '*'])}" for end in range(len(segments) + 1))]
