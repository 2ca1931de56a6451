"""A worker's look at a source. Triggers on one source share what it finds."""

import json
import threading
import time
from collections import defaultdict
from datetime import timedelta

from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import notices
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import OUTAGE, release_connection
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.jobs.run import Context, Outcome, Stopped
from triggerhub.models import Profile, Source, Trigger, clock
from triggerhub.sources import errors, profiles
from triggerhub.sources.comparison import compare
from triggerhub.sources.settings import Thresholds
lazy from triggerhub.sources import access

KEPT_PROFILES = 100
SOURCE_EVENTS = {"schema": "source.schema_changed", "distribution": "source.drifted", "null_rate": "source.drifted"}

_reading: dict[int, threading.Lock] = defaultdict(threading.Lock)


def check_source(source: Source | None, context: Context) -> Outcome:
    if source is None:
        raise Stopped
    try:
        with _reading[source.pk]:  # Whoever comes second finds the profile ready.
            return Outcome("success", {"profile": _profile_id(source, context)})
    except (errors.NotReady, errors.Stopped, *OUTAGE):
        raise Stopped from None
    finally:
        release_connection()


def _profile_id(source: Source, context: Context) -> int:
    settings = source.settings
    files = access.fingerprint(settings)
    fingerprint = files or source.spec
    asked_at = clock.now() - timedelta(seconds=time.monotonic() - context.started + context.details["fresh_seconds"])
    latest = source.profiles.defer("data").order_by("id").last()
    if latest and latest.fingerprint == fingerprint and (files or latest.checked_at >= asked_at):
        return latest.pk
    release_connection()
    value = access.profile(settings, context.source_secrets, context.stop)
    if access.fingerprint(settings) != files:
        raise Stopped  # It changed under our hands.
    return _keep(source, fingerprint, value)


@restartable
def _keep(source: Source, fingerprint: str, value: profiles.Profile) -> int:
    with unit_of_work() as unit:
        return _store(unit, source, fingerprint, value)


def _store(unit: UnitOfWork, source: Source, fingerprint: str, value: profiles.Profile) -> int:
    if not Source.objects.filter(pk=source.pk).select_for_update(no_key=True).first():
        raise Stopped
    unit.lock()
    latest = source.profiles.order_by("id").last()
    data = json.dumps(value.dump())
    if latest and latest.digest == value.digest:
        source.profiles.filter(pk=latest.pk).update(fingerprint=fingerprint, checked_at=unit.now)
        return latest.pk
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
    return profile.pk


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
    in_use = Trigger.objects.filter(source=source).values_list("baseline_id", "fired_id") if old else []
    Profile.objects.filter(pk__in=old - {id for ids in in_use for id in ids}).delete()
