"""Removing definitions. History stays, and nothing is removed that accepted events or other definitions need."""

from collections.abc import Iterable

from django.db.models import Model, Q

from triggerhub.config.definitions import Definitions
from triggerhub.config.references import stored, users_of
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Job, Secret, Source, Trigger
from triggerhub.models.base import Named
from triggerhub.triggers.topics import job_topic
from triggerhub.values.errors import Conflict
from triggerhub.values.names import Address


def left_out(definitions: Definitions) -> list[Named]:
    """What the manifest's namespaces hold and the manifest does not. Of secrets, only those that came from one."""
    here = Q(namespace__in=definitions.namespaces)
    return [
        *(row for row in Trigger.objects.roots().filter(here) if row.address not in definitions.triggers),
        *(row for row in Job.objects.filter(here) if row.address not in definitions.jobs),
        *(row for row in Source.objects.filter(here) if row.address not in definitions.sources),
        *(row for row in Secret.objects.filter(here).exclude(env="") if row.address not in definitions.secrets),
    ]


def remove_triggers(unit: UnitOfWork, triggers: list[Trigger]) -> None:
    """Locked ones, each with its inputs."""
    if not triggers:
        return
    for trigger in triggers:
        if waiting := trigger.held + trigger.waiting:
            raise Conflict(f"Trigger '{trigger}' has {waiting} accepted events waiting; let them run, or discard them.")
    names = (Address(row.namespace, name) for row in triggers if (name := row.settings.generated_secret(row.name)))
    Secret.objects.filter(pk__among=[secret.pk for secret in stored(Secret, names).values()]).delete()
    Trigger.objects.filter(pk__among=[unit.triggers.pop(trigger.pk).pk for trigger in triggers]).delete()


def remove_others(unit: UnitOfWork, rows: list[Named]) -> None:
    """Jobs, then sources, then secrets, since each may use the next."""
    jobs = [unit.jobs.pop(row.pk) for row in rows if isinstance(row, Job)]
    by_topic = {job_topic(job.address): job for job in jobs}
    for job in jobs:
        if job.unfinished > job.active:
            raise Conflict(f"Job '{job}' has executions waiting for their turn; let them run, or stop them.")
    if jobs:
        users = Trigger.objects.filter(Q(job__among=[job.pk for job in jobs]) | Q(subscriptions__topic__among=by_topic))
        for job in jobs if users.exists() else []:
            _refuse_if_used(job, users.filter(Q(job=job) | Q(subscriptions__topic=job_topic(job.address))).distinct())
        Job.objects.filter(pk__among=[job.pk for job in jobs]).delete()
    for source in (row for row in rows if isinstance(row, Source)):
        _refuse_if_used(source, [*source.jobs.all(), *source.triggers.all()])
        Source.objects.filter(pk=source.pk).delete()
    for secret in (row for row in rows if isinstance(row, Secret)):
        if secret.generated:
            raise Conflict(f"Secret '{secret}' belongs to a trigger, and goes when that does.")
        _refuse_if_used(secret, users_of(secret))
        Secret.objects.filter(pk=secret.pk).delete()


def _refuse_if_used(row: Named, users: Iterable[Model]) -> None:
    if names := [f"{user._meta.verbose_name} '{user}'" for user in users]:
        listed = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
        raise Conflict(f"The {row._meta.verbose_name} '{row}' cannot be removed; it is needed by {listed}.")
