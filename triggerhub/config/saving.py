"""Saves definitions, all or nothing."""

from django.db import transaction
from django.db.models import Q

from triggerhub.config import origins
from triggerhub.config.calendars import save_calendars, update_users, with_calendars
from triggerhub.config.definitions import READERS, Change, Definitions, Report, at, editing_scope
from triggerhub.config.join_keys import check_joins_have_keys
from triggerhub.config.references import Directory, stored
from triggerhub.config.removal import left_out, remove_others, remove_triggers
from triggerhub.config.secrets import save_secrets
from triggerhub.config.triggers import TriggerWriter
from triggerhub.engine.admission import arming
from triggerhub.engine.runs import pools
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses, changing_definitions
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import (
    AuditEntry,
    Calendar,
    Job,
    JobVersion,
    Maintenance,
    Pool,
    Secret,
    Source,
    Trigger,
    bulk,
    clock,
)
from triggerhub.triggers import TriggerSettings
from triggerhub.values.names import Address
from triggerhub.values.roles import ADMIN, Access
from triggerhub.values.specs import shape_in, spec_of


@restartable
def save(definitions: Definitions, access: Access, *, prune: bool = False, dry_run: bool = False) -> Report:
    with changing_definitions():
        with unit_of_work() as unit:
            allow_pauses(120)
            if prune:
                definitions.removals = origins.own(definitions, left_out(definitions))
            report = Saving(unit, definitions, access).run()
            if definitions.origins or definitions.removals:
                origins.remember(definitions, report)
        transaction.set_rollback(dry_run)
    if dry_run:
        report.tokens.clear()
    return report


class Saving:
    def __init__(self, unit: UnitOfWork, definitions: Definitions, access: Access) -> None:
        self.unit, self.definitions, self.access = unit, definitions, access
        self.report = Report()
        self.now = clock.now()
        self.secrets, self.calendars = Directory(Secret, access), Directory(Calendar, access)

    def run(self) -> Report:
        unit, removals = self.unit, self.definitions.removals
        for row in removals:
            self.access.require(ADMIN, editing_scope(type(row), row.namespace))
        save_secrets(self.definitions.secrets, self.access, self.report, self.now)
        self._save_sources()
        changed_pools = self._changed_pools()
        calendars = save_calendars(self.definitions.calendars, self.access, self.report, self.now)
        jobs = self._changed_jobs()
        triggers = self._changed_triggers([job.pk for job in jobs if job.pk])
        removed_ids = {row.pk for row in removals if isinstance(row, Trigger)}
        roots = [row.pk for row in stored(Trigger, triggers).values()] + list(removed_ids)
        inputs = Trigger.objects.filter(root__among=roots).values_list("pk", flat=True)
        started = stored(Job, (Address.of(own.job or "", address.namespace) for address, own in triggers.items()))
        touched = [row.pk for row in (*jobs, *removals, *started.values()) if isinstance(row, Job)]
        unit.lock([*roots, *inputs], touched)  # Locking all at once avoids a restart.
        versions_before = {pk: job.version_id for pk, job in unit.jobs.items()}
        self._save_jobs(jobs)
        bulk.update(changed_pools, ("spec",))  # Their rows are locked after jobs, as in a claim.
        remove_triggers(unit, [row for row in unit.triggers.values() if (row.root_id or row.pk) in removed_ids])
        existing = {row.address: row for row in unit.triggers.values()}
        writer = TriggerWriter(unit, self.access, self.report, self.definitions)
        writer.write(triggers, existing, versions_before)
        check_joins_have_keys(triggers, jobs)
        update_users(unit, calendars, self.calendars)
        remove_others(unit, removals)
        self.report.changes += [Change("delete", str(row._meta.verbose_name), row.address) for row in removals]
        self._audit()
        return self.report

    def _save_sources(self) -> None:
        existing = stored(Source, self.definitions.sources)
        for address, settings in self.definitions.sources.items():
            self.access.require(ADMIN)
            with at("sources", address):
                self._check_secrets(settings.secret_names, address)
            source = existing.get(address) or Source(**address._asdict(), created_at=self.now)
            if self.report.note("source", address, source.spec or None, spec := spec_of(settings)):
                source.spec, source.test_error = spec, ""
                source.save()

    def _changed_pools(self) -> list[Pool]:
        """Insert the new pools. Returns the changed ones, which the caller writes after it has locked the jobs."""
        existing, changed = stored(Pool, self.definitions.pools), []
        for address, settings in self.definitions.pools.items():
            self.access.require(ADMIN)
            pool = existing.get(address) or Pool(**address._asdict(), created_at=self.now)
            if self.report.note("pool", address, pool.spec or None, spec := spec_of(settings)):
                pool.spec = spec
                changed.append(pool)
        bulk.insert([pool for pool in changed if not pool.pk])
        return [pool for pool in changed if pool.pk]

    def _changed_jobs(self) -> list[Job]:
        """Return the new and changed jobs, without writing them."""
        existing, sources = stored(Job, self.definitions.jobs), Directory(Source, self.access)
        specs = dict(JobVersion.objects.filter(pk__among=[job.version_id for job in existing.values()]).values_list())
        changed, versions, known_pools = [], [], Directory(Pool, self.access)
        for address, settings in self.definitions.jobs.items():
            self.access.require(ADMIN)
            job = existing.get(address) or Job(**address._asdict(), created_at=self.now)
            if self.report.note("job", address, specs.get(job.version_id), spec_of(settings)):
                with at("jobs", address):
                    self._check_secrets(settings.secret_names, address)
                    source = sources.find("source", settings.source, address.namespace) if settings.source else None
                    with at("expect_by"):
                        spec = spec_of(with_calendars(settings, address.namespace, self.calendars))
                    pool = known_pools.find("pool", settings.pool, address.namespace) if settings.pool else None
                job.pool_id = pool.pk if pool else None
                versions.append(JobVersion.of(spec))
                job.kind, job.version_id, job.source_id = settings.kind, versions[-1].id, source.pk if source else None
                changed.append(job)
        JobVersion.objects.bulk_create(versions, ignore_conflicts=True)
        return changed

    def _save_jobs(self, changed: list[Job]) -> None:
        new = [job for job in changed if not job.pk]
        ends = {namespace: Maintenance.end_for(namespace, self.now) for namespace in {job.namespace for job in new}}
        for job in new:
            job.maintenance_until = ends[job.namespace]
            own = self.definitions.jobs[job.address]
            job.overdue_at = with_calendars(own, job.namespace, self.calendars).overdue_at(
                job.after_maintenance(self.now), None
            )
        bulk.insert(new)
        bulk.update([job for job in changed if job.pk], ("kind", "version_id", "source_id", "pool_id"))
        for job in (job for job in changed if job.pk):
            locked = self.unit.jobs[job.pk]
            expected = locked.settings.expect_every, locked.settings.expect_by
            locked.kind, locked.version_id, locked.source_id = job.kind, job.version_id, job.source_id
            if locked.pool_id != job.pool_id:
                locked.pool_id = job.pool_id
                pools.move(locked)
            if (locked.settings.expect_every, locked.settings.expect_by) != expected:
                arming.expect(self.unit, locked)

    def _changed_triggers(self, changed_job_ids: list[int]) -> dict[Address, TriggerSettings]:
        """The triggers to write: those that have changed, and those that must be checked against a changed job."""
        wanted = self.definitions.triggers
        candidates = Q(
            namespace__in={address.namespace for address in wanted}, name__among=[name for _, name in wanted]
        )
        columns = ("namespace", "name", "spec", "declared_enabled", "job_id")
        rows = Trigger.objects.roots().filter(candidates).values_list(*columns)
        existing = {Address(namespace, name): rest for namespace, name, *rest in rows}
        by_hand, job_ids = not self.definitions.namespaces, set(changed_job_ids)
        changed = {}
        for address, settings in wanted.items():
            spec, enabled, job_id = existing.get(address, (None, None, None))
            differs = self.report.note("trigger", address, spec, spec_of(settings))
            if differs or by_hand or enabled != settings.enabled or job_id in job_ids:
                changed[address] = settings
        gone = [row.pk for row in self.definitions.removals if isinstance(row, Trigger)]
        for row in Trigger.objects.roots().filter(job__among=job_ids).exclude(pk__among=gone):
            if row.address not in wanted and not row.settings.unreadable:
                changed[row.address] = row.settings
        return changed

    def _check_secrets(self, names: set[str], user: Address) -> None:
        for name in sorted(names):
            self.secrets.find("", name, user.namespace)

    def _audit(self) -> None:
        removed = {(str(row._meta.verbose_name), row.address): row for row in self.definitions.removals}
        for change in self.report.changes:
            entry = change.dump()
            details = entry.pop("fields")
            if change.action == "delete":  # The id is needed to find its history later.
                row = removed[change.kind, change.address]
                details = {"id": row.pk}
                if isinstance(row, Calendar | Job | Pool | Source | Trigger):
                    details["definition"] = shape_in(row.spec, READERS[change.kind])
            elif change.action == "create" and change.kind != "secret":
                details = {"definition": getattr(self.definitions, f"{change.kind}s")[change.address].dump()}
            self.unit.add(AuditEntry(**entry, at=self.now, actor=self.access.name, details=details))
