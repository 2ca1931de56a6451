"""Events of a poll that did not fit their trigger or job. Their source gives them only once, so they are kept."""

import json

from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import RefusedFind, Trigger
from triggerhub.triggers.polling import Found

MOST_AT_ONCE = 2000


def keep(unit: UnitOfWork, trigger: Trigger, found: Found) -> None:
    content = json.dumps([found.id, found.payload, found.details])
    unit.add(RefusedFind(trigger_id=trigger.pk, content=content, cause=trigger.error))


def take_due(trigger: Trigger) -> list[Found]:
    """Remove and return the refused events whose trigger or job has been edited since."""
    rows = list(RefusedFind.objects.filter(trigger=trigger, due=True).order_by("pk")[:MOST_AT_ONCE])
    if rows:
        RefusedFind.objects.filter(pk__among=[row.pk for row in rows]).delete()
    return [Found(*json.loads(row.content)) for row in rows]


def caused_error(trigger: Trigger) -> bool:
    """Whether the trigger's error came from a refused event. If so, an empty check does not clear it."""
    return bool(trigger.error) and RefusedFind.objects.filter(trigger=trigger, cause=trigger.error).exists()
