"""A source's stored profiles, as a poll sees them. Triggers on one source share what any of them has read."""

import json
import threading
from collections import defaultdict
from datetime import datetime, timedelta

from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import notices
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import release_connection
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Poll, Profile, Source, clock
from triggerhub.sources import errors, profiles
from triggerhub.sources.comparison import compare
from triggerhub.sources.settings import Thresholds
from triggerhub.triggers.polling import Polling
lazy from triggerhub.sources import access

KEPT_PROFILES = 100
SOURCE_EVENTS = {"schema": "source.schema_changed", "distribution": "source.drifted", "null_rate": "source.drifted"}

_reading: dict[int, threading.Lock] = defaultdict(threading.Lock)


class SourceProfiles:
    def __init__(self, source: Source | None, secrets: dict[str, str], stop: threading.Event, afresh: bool) -> None:
        self._source, self._secrets, self._stop, self._afresh = source, secrets, stop, afresh
        self._asked_at = clock.now()

    def get(self, id: int | None) -> Profile | None:
        return Profile.objects.filter(pk=id, source=self._source).first() if id else None

    def current(self, reuse_for: timedelta) -> Profile:
        """Files are read again when they have changed, and a table when its last profile is too old."""
        if self._source is None:
            raise errors.SourceError("The trigger has no source.")
        release_connection()
        with _reading[self._source.pk]:  # A second thread waits here, and then reuses the first one's profile.
            return self._read(self._source, self._asked_at if self._afresh else self._asked_at - reuse_for)

    def _read(self, source: Source, since: datetime) -> Profile:
        settings = source.settings
        files = access.fingerprint(settings, self._secrets, self._stop)
        fingerprint = files or source.spec
        latest = source.profiles.order_by("id").last()
        if latest and latest.fingerprint == fingerprint and (files or latest.checked_at >= since):
            return latest
        release_connection()
        value = access.profile(settings, self._secrets, self._stop)
        if access.fingerprint(settings, self._secrets, self._stop) != files:
            raise errors.NotReady("It changed while it was being read.")
        return _keep(source, fingerprint, value)


@restartable
def _keep(source: Source, fingerprint: str, value: profiles.Profile) -> Profile:
    with unit_of_work() as unit:
        return _store(unit, source, fingerprint, value)


def _store(unit: UnitOfWork, source: Source, fingerprint: str, value: profiles.Profile) -> Profile:
    if not Source.objects.filter(pk=source.pk).select_for_update(no_key=True).first():
        raise errors.Stopped("The source has been removed.")
    unit.lock()
    latest = source.profiles.order_by("id").last()
    data = json.dumps(value.dump())
    if latest and latest.digest == value.digest:
        source.profiles.filter(pk=latest.pk).update(fingerprint=fingerprint, checked_at=unit.now)
        return latest
    profile = source.profiles.create(
        fingerprint=fingerprint,
        digest=value.digest,
        row_count=value.row_count,
        data=data,
        taken_at=unit.now,
        checked_at=unit.now,
    )
    if latest:
        _announce(unit, source, latest.value, value)
    _forget_oldest(source)
    return profile


def _announce(unit: UnitOfWork, source: Source, before: profiles.Profile, now: profiles.Profile) -> None:
    changes = defaultdict(list)
    for measure in compare(before, now, Thresholds()):
        if measure.exceeded and measure.metric in SOURCE_EVENTS:
            changes[SOURCE_EVENTS[measure.metric]].append(measure)
    for type, measures in changes.items():
        message = f"Source {source.name} changed. {' '.join(measure.message for measure in measures[:5])}"
        notices.about_source(unit, type, source, message, changes=[measure.dump() for measure in measures[:50]])


def _forget_oldest(source: Source) -> None:
    old = set(source.profiles.order_by("-id").values_list("id", flat=True)[KEPT_PROFILES:])
    for poll in Poll.objects.filter(trigger__source=source).select_related("trigger") if old else []:
        if isinstance(settings := poll.trigger.settings, Polling):
            old -= settings.profiles_in(poll.cursor)
    Profile.objects.filter(pk__in=old).delete()
