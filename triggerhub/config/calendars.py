"""Saving calendars, and keeping the copies that their users store up to date."""

from collections.abc import Iterable
from datetime import datetime

from triggerhub.config.definitions import Report
from triggerhub.config.references import Directory, stored
from triggerhub.engine.admission import arming
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Calendar, Job, JobVersion, Trigger, bulk
from triggerhub.values.calendars import CalendarSettings, using_calendars
from triggerhub.values.errors import Invalid
from triggerhub.values.names import Address
from triggerhub.values.roles import ADMIN, Access
from triggerhub.values.settings import Settings, without_policy
from triggerhub.values.specs import CALENDARS_KEY, spec_of


def save_calendars(
    wanted: dict[Address, CalendarSettings], access: Access, report: Report, now: datetime
) -> list[Calendar]:
    """Save calendars, and return the existing ones that have changed."""
    existing, changed = stored(Calendar, wanted), []
    for address, settings in wanted.items():
        access.require(ADMIN, address.namespace)
        calendar = existing.get(address) or Calendar(**address._asdict(), created_at=now)
        if report.note("calendar", address, calendar.spec or None, spec := spec_of(settings)):
            calendar.spec = spec
            calendar.save()
            changed += [calendar] * (address in existing)
    return changed


def with_calendars[S: Settings](settings: S, namespace: str, directory: Directory[Calendar]) -> S:
    """A copy of the settings that carries the current version of each calendar that they name."""
    if not (names := settings.calendar_names):
        return settings
    calendars = {name: directory.find("except", name, namespace).settings for name in names}
    for cause in filter(None, (calendar.unreadable for calendar in calendars.values())):
        raise Invalid({"except": cause})
    with using_calendars(calendars), without_policy():
        return settings.parse(settings.dump())


def users_of_calendar(calendar: Calendar) -> list[Job | Trigger]:
    candidates: list[Job | Trigger] = [
        *Job.objects.filter(namespace=calendar.namespace, version__spec__contains=CALENDARS_KEY),
        *Trigger.objects.filter(namespace=calendar.namespace, spec__contains=CALENDARS_KEY),
    ]
    return [row for row in candidates if calendar.name in row.settings.calendar_names]


def update_users(unit: UnitOfWork, calendars: Iterable[Calendar], directory: Directory[Calendar]) -> None:
    users = {row for calendar in calendars for row in users_of_calendar(calendar)}
    trigger_ids, job_ids = ([row.pk for row in users if isinstance(row, model)] for model in (Trigger, Job))
    unit.lock(trigger_ids, job_ids)
    triggers, jobs = [unit.triggers[id] for id in trigger_ids], [unit.jobs[id] for id in job_ids]
    for trigger in triggers:
        settings = with_calendars(trigger.settings, trigger.namespace, directory)
        trigger.define(spec_of(settings), settings)
        arming.calendars_changed(unit, trigger)
    for job in jobs:
        version = JobVersion.of(spec_of(with_calendars(job.settings, job.namespace, directory)))
        JobVersion.objects.bulk_create([version], ignore_conflicts=True)
        job.version_id = version.id
        if not job.overdue:
            arming.expect(unit, job)
    bulk.update(triggers, ("spec",))
    bulk.update(jobs, ("version_id",))
