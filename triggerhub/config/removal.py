"""Removing definitions. History stays, and nothing is removed that accepted events or other definitions need."""

from collections.abc import Iterable, Iterator

from django.db.models import Model, Q, QuerySet

from triggerhub.config.calendars import users_of_calendar
from triggerhub.config.definitions import Definitions
from triggerhub.config.references import stored, users_of
from triggerhub.engine.runs import completion
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Calendar, Execution, Job, Pool, RemovedCounts, Secret, Source, Trigger
from triggerhub.models.base import Named
from triggerhub.triggers.base import generated_name
from triggerhub.triggers.topics import job_topic
from triggerhub.values.errors import Conflict
from triggerhub.values.names import Address
from triggerhub.values.statuses import UNFINISHED


def left_out(definitions: Definitions) -> list[Named]:
    """What the manifest's namespaces hold and the manifest does not."""
    here = Q(namespace__in=definitions.namespaces)
    return [
        *(row for row in Trigger.objects.roots().filter(here) if row.address not in definitions.triggers),
        *(row for row in Job.objects.filter(here) if row.address not in definitions.jobs),
        *(row for row in Calendar.objects.filter(here) if row.address not in definitions.calendars),
        *(row for row in Pool.objects.filter(here) if row.address not in definitions.pools),
        *(row for row in Source.objects.filter(here) if row.address not in definitions.sources),
        *(row for row in Secret.objects.filter(here).filter(generated=False) if row.address not in definitions.secrets),
    ]


def obstacles(row: Calendar | Job | Pool | Secret | Source | Trigger) -> list[str]:
    """Why it cannot be removed now."""
    if isinstance(row, Trigger) and row.parent_id:
        return [f"'{row}' is part of the composite '{row.name.partition('.')[0]}'; edit that."]
    return [*_waiting(row), *_needed(row)]


def remove_triggers(unit: UnitOfWork, triggers: list[Trigger]) -> None:
    """Delete locked triggers, with their sub-triggers."""
    if not triggers:
        return
    for trigger in triggers:
        _refuse(_waiting(trigger))
    retire_tokens(tokens_of(triggers))
    RemovedCounts.keep(Trigger.objects.filter(pk__among=[trigger.pk for trigger in triggers]))
    Trigger.objects.filter(pk__among=[unit.triggers.pop(trigger.pk).pk for trigger in triggers]).delete()


def tokens_of(triggers: Iterable[Trigger]) -> set[Address]:
    """The generated secrets that they use, or may use."""
    users = (row for row in triggers if row.settings.generated_secret(row.name) or row.settings.unreadable)
    return {Address(row.namespace, generated_name(row.name)) for row in users}


def retire_tokens(addresses: set[Address]) -> None:
    """Delete generated tokens. One that was left would work again for a new trigger with the same name."""
    if addresses:
        Secret.objects.filter(pk__among=[secret.pk for secret in stored(Secret, addresses).values()]).delete()


def remove_others(unit: UnitOfWork, rows: list[Named]) -> None:
    """Jobs, then pools and sources, then secrets, since each may use the next."""
    jobs = [unit.jobs[row.pk] for row in rows if isinstance(row, Job)]
    for job in jobs:
        _refuse(_waiting(job))
    if jobs:
        completion.give_up_retries(unit, [job.pk for job in jobs])
        for job in jobs:
            del unit.jobs[job.pk]
        for job in jobs if _triggers_needing(jobs).exists() else []:  # One query, when none is needed.
            _refuse(_needed(job))
        Job.objects.filter(pk__among=[job.pk for job in jobs]).delete()
    for model in (Calendar, Pool, Source, Secret):
        for row in (row for row in rows if isinstance(row, model)):
            _refuse(_needed(row))
            model.objects.filter(pk=row.pk).delete()


def _waiting(row: Named) -> Iterator[str]:
    if isinstance(row, Trigger) and (waiting := row.held + row.waiting):
        yield f"Trigger '{row}' has {waiting} accepted events waiting; let them run, or discard them."
    if isinstance(row, Job) and row.unfinished > row.active:
        yield f"Job '{row}' has executions waiting for their turn; let them run, or stop them."


def _needed(row: Named) -> Iterator[str]:
    users: Iterable[Model] = ()
    match row:
        case Job():
            users = _triggers_needing([row]).distinct()
        case Calendar():
            users = users_of_calendar(row)
        case Pool():
            unfinished = Execution.objects.filter(pool=row, status__in=UNFINISHED)
            users = list(row.jobs.all()) or unfinished[:1000]
        case Source():
            users = [*row.jobs.all(), *row.triggers.all()]
        case Secret(generated=True):
            yield f"Secret '{row}' belongs to a trigger, and goes when that does."
        case Secret():
            users = users_of(row)
    if names := [f"{user._meta.verbose_name} '{user}'" for user in users]:
        listed = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
        yield f"The {row._meta.verbose_name} '{row}' cannot be removed; it is needed by {listed}."


def _triggers_needing(jobs: list[Job]) -> QuerySet[Trigger]:
    topics = [job_topic(job.address) for job in jobs]
    return Trigger.objects.filter(Q(job__among=[job.pk for job in jobs]) | Q(subscriptions__topic__among=topics))


def _refuse(obstacles: Iterable[str]) -> None:
    for obstacle in obstacles:
        raise Conflict(obstacle)
