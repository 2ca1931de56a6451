"""Passes the start or end of maintenance on to the jobs that it covers, and to their triggers."""

from functools import cache, partial

from django.db.models import Q

from triggerhub.engine.admission import arming, holding, joins
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Job, Maintenance, Trigger


def lock(unit: UnitOfWork, namespace: str) -> None:
    """Lock the namespace's jobs. The caller must hold the lock on definitions, so that no job is added meanwhile."""
    jobs = Job.objects.filter(namespace=namespace) if namespace else Job.objects.all()
    unit.lock(job_ids=jobs.values_list("pk", flat=True))


def changed(unit: UnitOfWork) -> None:
    """Copy the end of maintenance to the locked jobs, move their deadlines, and release the events that may run now."""
    end_for = cache(partial(Maintenance.end_for, now=unit.now))
    affected = []
    for job in unit.jobs.values():
        end = end_for(job.namespace)
        if end != job.maintenance_until and (end or job.in_maintenance(unit.now)):
            job.maintenance_until = end or unit.now
            affected.append(job.pk)
            if job.overdue_at:
                arming.expect(unit, job)
            if job.unfinished:
                unit.queues_with_work.add(job.settings.worker_queue)
    waits = Q(held__gt=0) | Q(waiting__gt=0) | Q(overdue_at__isnull=False)
    ids = list(Trigger.objects.roots().filter(waits, job__among=affected).values_list("pk", flat=True))
    unit.lock(ids)
    for trigger in map(unit.triggers.__getitem__, ids):
        if trigger.overdue_at:
            arming.expect(unit, trigger)
        _move_join_deadlines(unit, trigger)
        holding.release(unit, trigger)


def _move_join_deadlines(unit: UnitOfWork, root: Trigger) -> None:
    """Count a join's time from the end of maintenance, because its missing inputs may be held until then."""
    for decision in joins.waiting(unit, trigger_id=root.pk, until__isnull=False) if root.waiting else ():
        if decision.join_id and (join := unit.trigger(decision.join_id).settings.join):
            joins.set_deadline(unit, join, decision)
            unit.touch(decision)
