"""What people are told about the events that a paused trigger keeps."""

from triggerhub.models import Decision, Trigger
from triggerhub.values.brief import count

NOTE = "The event is kept, and can be run later."
REPEAT = "An earlier delivery of this event is kept."


def closing_note(what_happened: str) -> str:
    """The sentence that replaces `NOTE` once the event has been run or discarded."""
    return f"The event was kept, and {what_happened}."


def reminder(trigger: Trigger) -> str | None:
    """A sentence on the events that a resumed trigger kept, or None if it kept none."""
    kept = Decision.objects.kept_by(trigger).count()
    return f"It kept {count(kept, 'event')} during the pause, which you can run or discard." if kept else None
