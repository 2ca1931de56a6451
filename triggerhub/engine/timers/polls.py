"""A polling trigger's reads: requesting one, a worker's claim and lease, and committing what it found."""

from collections import deque
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings as site
from django.db.models import Q, QuerySet

from triggerhub.engine.admission import gate, pacing
from triggerhub.engine.runs.claims import LEASE
from triggerhub.engine.store import notices
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.timers import refused_finds
from triggerhub.models import Job, Poll, PollNotes, Tally, Trigger, clock
from triggerhub.models.prepared import prepared
from triggerhub.triggers.polling import Cursor, Found, Polled, Polling
from triggerhub.values.clock import rfc3339
from triggerhub.values.events import Event, Sender
from triggerhub.values.statuses import DecisionStatus

SOON = timedelta(seconds=2)


class PollResult(NamedTuple):
    """A worker's result. If both `polled` and `error` are empty, the source was not ready and is tried again soon."""

    claim: Poll
    polled: Polled | None = None
    error: str = ""
    source_name: str | None = None


def request(unit: UnitOfWork, trigger: Trigger, afresh: bool = False) -> bool:
    """Request a poll from a worker. Returns whether one is now under way."""
    settings = trigger.settings
    assert isinstance(settings, Polling)
    poll = Poll.objects.filter(trigger=trigger)
    if poll.filter(requested_at__isnull=False).exists():
        trigger.next_check_at = unit.now + min(SOON, settings.every)
        return True
    if _postpone_if_busy(unit, trigger, settings):
        return False
    queue = unit.jobs[trigger.job_id].settings.worker_queue
    columns = {"queue": queue, "requested_at": unit.now, "claimable_at": unit.now, "afresh": afresh}
    if not poll.update(**columns):
        Poll.objects.create(trigger_id=trigger.pk, **columns)
    trigger.next_check_at = unit.now + settings.every
    return True


def _postpone_if_busy(unit: UnitOfWork, trigger: Trigger, settings: Polling) -> bool:
    """Postpone the poll while the trigger runs or cools down, or holds an event that it found earlier."""
    root = unit.root(trigger)
    if backlog_is_full(root, unit.jobs[root.job_id]):  # Unread items stay in the source, so nothing is lost.
        trigger.next_check_at = unit.now + min(SOON, settings.every)
        return True
    if settings.polls_while_busy:
        return False
    if busy := pacing.busy(root, unit.now):
        trigger.next_check_at = busy.until or unit.now + min(SOON, settings.every)
    elif root.held:
        trigger.next_check_at = unit.now + settings.every
    return bool(busy or root.held)


def backlog_is_full(root: Trigger, job: Job) -> bool:
    return bool(job.unfinished + root.held >= site.HUB_MAX_BACKLOG)


def any_claimable(wanted: Q) -> bool:
    return any(at and at <= clock.now() for (at,) in _soonest(wanted)())


@prepared
def _soonest(wanted: Q) -> QuerySet[Poll, tuple[datetime | None]]:
    requested = Poll.objects.filter(wanted, claimable_at__isnull=False)
    return requested.order_by("claimable_at").values_list("claimable_at")[:1]


def claim(wanted: Q, most: int, now: datetime) -> list[Poll]:
    """Claim due polls, within a transaction. A poll whose worker has vanished is due again when its lease ends."""
    due = Poll.objects.filter(wanted, claimable_at__lte=now).order_by("claimable_at")
    claimed = list(due.select_for_update(skip_locked=True)[:most])
    for poll in claimed:
        poll.claims, poll.claimable_at = poll.claims + 1, now + LEASE
    Poll.objects.bulk_update(claimed, ["claims", "claimable_at"])
    return claimed


def renew(claims: Collection[Poll]) -> set[tuple[int, int]]:
    """Renew leases within a transaction. Returns the trigger id and claim number of each outdated claim."""
    ours = {(poll.pk, poll.claims) for poll in claims}
    requested = Poll.objects.filter(pk__among=[id for id, _ in ours], requested_at__isnull=False)
    free = ours & set(requested.select_for_update(skip_locked=True).values_list("pk", "claims"))
    Poll.objects.filter(pk__among=[id for id, _ in free]).update(claimable_at=clock.now() + LEASE)
    return ours - set(requested.values_list("pk", "claims"))


def conclude(unit: UnitOfWork, result: PollResult) -> None:
    """Admit a poll's events and store its cursor. A result from an outdated claim changes nothing."""
    unit.lock([result.claim.pk])
    poll = Poll.objects.filter(pk=result.claim.pk)
    if not poll.filter(claims=result.claim.claims, requested_at__isnull=False).update(
        requested_at=None, claimable_at=None
    ):
        return
    trigger = unit.triggers[result.claim.pk]
    settings = trigger.settings
    if not isinstance(settings, Polling) or trigger.next_check_at is None:  # It was paused meanwhile.
        return
    for node in unit.lineage(trigger):
        node.last_evaluation_at = unit.now
    if result.error:
        _count(unit, trigger, "failed_checks", result.error)
        repeated = trigger.error == result.error
        notices.trigger_broke(unit, trigger, result.error, quietly=repeated, source=result.source_name)
    elif result.polled is None:
        trigger.next_check_at = min(trigger.next_check_at, unit.now + SOON)
    elif not (result.polled.found and _postpone_if_busy(unit, trigger, settings)):
        polled, earlier = result.polled, refused_finds.take_due(trigger)
        if (cursor := _admit(unit, trigger, settings, polled, [*earlier, *polled.found])) != result.claim.cursor:
            poll.update(cursor=cursor)
        PollNotes(trigger.pk).change(polled.notes)
        trigger.next_check_at = min(trigger.next_check_at, polled.again_at or trigger.next_check_at)
        if polled.more or len(earlier) == refused_finds.MOST_AT_ONCE:
            request(unit, trigger)


def _admit(unit: UnitOfWork, trigger: Trigger, settings: Polling, polled: Polled, finds: list[Found]) -> Cursor:
    cursor = polled.cursor
    if all(found.skip for found in finds) and not refused_finds.caused_error(trigger):
        notices.trigger_works(unit, trigger)
    if not finds:
        _count(unit, trigger, "unchanged", polled.message)
    for found in finds:
        marks = None if found.mark is None else {str(trigger.pk): found.mark}
        event = Event(
            trigger.type,
            trigger.pk,
            id=found.id,
            sender=Sender.HUB,
            payload=found.payload,
            details=found.details,
            marks=marks,
            verdict=found.skip,
        )
        if gate.decide(unit, event).status != DecisionStatus.REFUSED:
            continue
        if marks:
            cursor = settings.after_run(cursor, found.mark, succeeded=False, may_repeat=True)
        else:
            refused_finds.keep(unit, trigger, found)
    _announce_once(unit)
    return cursor


def _announce_once(unit: UnitOfWork) -> None:
    """Keep only the last failure and recovery notice, so that one poll's many refusals raise one alert."""
    health = ("trigger.failed", "trigger.recovered")
    last = {notice.type: notice for notice in unit.notices if notice.type in health}
    unit.notices = deque(notice for notice in unit.notices if last.get(notice.type, notice) is notice)


def _count(unit: UnitOfWork, trigger: Trigger, kind: str, message: str) -> None:
    Tally.add(trigger.pk, kind, 1, [{"at": rfc3339(unit.now), "message": message}])
