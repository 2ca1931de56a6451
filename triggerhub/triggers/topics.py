"""The names under which triggers are filed, so that an event finds its listeners by an index."""

from triggerhub.values.names import Address

JOB_TOPIC = "job "
TOPIC_SEGMENTS = 4


def job_topic(job: Address) -> str:
    """For the ends of this job's executions."""
    return f"{JOB_TOPIC}{job}"


def pattern_topic(pattern: str) -> str:
    """For a plain event name that name; for a pattern, the whole segments before its first *."""
    literal, star, _ = pattern.partition("*")
    return f"event {'.'.join([*literal.split('.')[:-1][:TOPIC_SEGMENTS], star]) if star else literal}"


def event_topics(name: str) -> list[str]:
    """Every topic under which a trigger that hears this name can be filed."""
    segments = name.split(".")[:-1][:TOPIC_SEGMENTS]
    return [f"event {name}", *(f"event {'.'.join([*segments[:end], '*'])}" for end in range(len(segments) + 1))]
