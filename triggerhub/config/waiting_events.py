"""Accepted events keep their arguments through an edit, or the edit is refused."""

from triggerhub.jobs import JobSettings
from triggerhub.models import Decision, Trigger
from triggerhub.values.errors import Conflict
from triggerhub.values.statuses import OPEN


def check_no_argument_is_lost(trigger: Trigger, old: JobSettings, new: JobSettings) -> None:
    """Refuse an edit that drops an argument of a waiting event. The trigger must be locked."""
    removed = old.parameters.keys() - new.parameters.keys()
    if not (trigger.held or trigger.waiting) or not (removed or old.unreadable):
        return
    waiting = Decision.objects.filter(trigger=trigger, status__in=OPEN).values_list("arguments", flat=True)
    for arguments in waiting.iterator(100):
        for name in arguments.keys() - new.parameters.keys():
            if name in removed or old.unreadable:  # Other names are read only by a join or a filter.
                raise Conflict(
                    f"Trigger '{trigger}' has accepted events waiting with the argument '{name}', which its job "
                    "would no longer take; let them run, or discard them."
                )
