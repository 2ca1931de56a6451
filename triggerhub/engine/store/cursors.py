"""Changes to a polling trigger's cursor from outside a poll. The trigger must be locked."""

from django.db.models import F

from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Poll, PollNote, RefusedFind, Trigger
from triggerhub.triggers.polling import Cursor


def start_over(unit: UnitOfWork, trigger: Trigger) -> None:
    """Reset the cursor, because the trigger now reads different data."""
    replace(unit, trigger, {})
    Poll.objects.filter(trigger=trigger).update(started_at=unit.now)
    PollNote.objects.filter(trigger=trigger).delete()
    RefusedFind.objects.filter(trigger=trigger).delete()


def after_edit(unit: UnitOfWork, trigger: Trigger) -> None:
    """After an edit of the trigger or its job, restart the poll and retry the events that were refused."""
    restart_poll(unit, trigger)
    RefusedFind.objects.filter(trigger=trigger, due=False).update(due=True)


def replace(unit: UnitOfWork, trigger: Trigger, cursor: Cursor) -> None:
    Poll.objects.update_or_create(trigger_id=trigger.pk, defaults={"cursor": cursor})
    restart_poll(unit, trigger)


def restart_poll(unit: UnitOfWork, trigger: Trigger) -> None:
    """A poll that is under way began with the old cursor or settings, so its result must not count."""
    under_way = Poll.objects.filter(trigger=trigger, requested_at__isnull=False)
    under_way.update(claims=F("claims") + 1, claimable_at=unit.now)
