"""Writing triggers: a row for each, and for each input of a composite."""

from collections import defaultdict
from dataclasses import dataclass

from triggerhub.config.calendars import with_calendars
from triggerhub.config.compatibility import check_fit, check_no_cycle
from triggerhub.config.definitions import Change, Definitions, Report, at
from triggerhub.config.references import Directory, stored
from triggerhub.config.removal import remove_triggers, retire_tokens, tokens_of
from triggerhub.config.secrets import generate_secrets
from triggerhub.config.waiting_events import check_no_argument_is_lost
from triggerhub.engine.admission import arming, kept
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Calendar, Job, Process, Secret, Source, Subscription, Trigger, bulk
from triggerhub.models.django_internals import new_row
from triggerhub.models.job import settings_of
from triggerhub.triggers import TriggerSettings
from triggerhub.values.errors import Invalid
from triggerhub.values.names import Address
from triggerhub.values.roles import ADMIN, OPERATOR, VIEWER, Access
from triggerhub.values.specs import spec_of

DEFINITION = ("type", "spec", "job_id", "source_id", "declared_enabled")


@dataclass
class Node:
    address: Address
    settings: TriggerSettings
    job: Job
    source_id: int | None


class TriggerWriter:
    def __init__(self, unit: UnitOfWork, access: Access, report: Report, definitions: Definitions) -> None:
        self._unit, self._access, self._report = unit, access, report
        self._given, self._by_hand = definitions.triggers, not definitions.namespaces
        self._sources, self._secrets = Directory(Source, access), Directory(Secret, access)
        self._calendars = Directory(Calendar, access)

    def write(
        self, wanted: dict[Address, TriggerSettings], existing: dict[Address, Trigger], versions_before: dict[int, str]
    ) -> None:
        """`existing` holds their rows and those of their inputs, all locked. `versions_before` is by job."""
        references = (Address.of(job, address.namespace) for address, own in wanted.items() for job in _jobs_of(own))
        self._jobs = Directory(Job, self._access, references)
        nodes: list[Node] = []
        for address, settings in wanted.items():
            with at("triggers", address):
                nodes += self._resolve_tree(address, settings)
        self._unit.lock(job_ids={node.job.pk for node in nodes})
        staying = {node.address: node for node in nodes}
        dropped = [row for address, row in existing.items() if address not in staying]
        for address, row in existing.items():
            new = staying.get(address)
            join, parameters = (new.settings.join, new.job.settings.parameters) if new else (None, {})
            arming.check_redefinable(self._unit, row, join, parameters)
            if new and not row.parent_id:
                check_no_argument_is_lost(row, settings_of(versions_before[row.job_id]), new.job.settings)
        remove_triggers(self._unit, dropped)
        tokens = tokens_of(row for address, row in existing.items() if address in staying)
        rows = existing | self._create([node for node in nodes if node.address not in existing], existing)
        for node in nodes:
            self._redefine(rows[node.address], node, new=node.address not in existing)
        written = [rows[node.address] for node in nodes]
        bulk.update([existing[node.address] for node in nodes if node.address in existing], DEFINITION)
        self._subscribe(written)
        retire_tokens(tokens - tokens_of(written))
        generate_secrets(written, self._report, self._unit.now)
        if any(node.settings.upstream_jobs() for node in nodes):
            check_no_cycle()

    def _resolve_tree(self, address: Address, settings: TriggerSettings) -> list[Node]:
        self._access.require(ADMIN, address.namespace)
        if settings.job is None:
            raise Invalid({"job": "is required"})
        job = self._jobs.find("job", settings.job, address.namespace, OPERATOR)
        check_fit(settings, job.settings)
        settings = with_calendars(settings, address.namespace, self._calendars)
        return self._resolve(address, settings, job, job.source_id)

    def _resolve(self, address: Address, settings: TriggerSettings, job: Job, source_id: int | None) -> list[Node]:
        namespace = address.namespace
        if settings.reads_as_worker:
            self._access.require(ADMIN)
        if settings.source:
            source_id = self._sources.find("source", settings.source, namespace).pk
        elif settings.uses_source and source_id is None:
            raise Invalid({"source": "is required, since the job has none"})
        for index, upstream in enumerate(settings.upstream_jobs()):
            self._jobs.find(f"upstreams.{index}.job", upstream, namespace)
        for name in settings.secret_names:
            self._secrets.find("", name, namespace)
        for other in settings.foreign_namespaces():
            self._access.require(VIEWER, other.replace("*", ""))
        if settings.unauthenticated and self._listens_beyond_loopback():
            raise Invalid({"auth.scheme": "cannot be none while the hub listens beyond loopback"})
        self._report.warnings += [f"triggers.{address}: {text}" for text in settings.warnings(self._unit.now)]
        nodes = [Node(address, settings, job, source_id)]
        for name, child in settings.children.items():
            with at("triggers", name):
                nodes += self._resolve(Address(namespace, f"{address.name}.{name}"), child, job, source_id)
        return nodes

    def _listens_beyond_loopback(self) -> bool:
        exposed = Process.objects.alive(self._unit.now).filter(details__local_only=False)
        return any(process.exists_still for process in exposed)

    def _create(self, nodes: list[Node], existing: dict[Address, Trigger]) -> dict[Address, Trigger]:
        levels = defaultdict(list)
        for node in nodes:
            levels[node.address.name.count(".")].append(node)
        rows = dict(existing)
        for _, level in sorted(levels.items()):  # Parents first, for their ids.
            new = [self._new_row(node, rows) for node in level]
            bulk.insert(new)
            created = stored(Trigger, [node.address for node in level])
            self._unit.triggers |= {row.pk: row for row in created.values()}
            rows |= created
        return rows

    def _new_row(self, node: Node, rows: dict[Address, Trigger]) -> Trigger:
        namespace, name = node.address
        parent = rows.get(Address(namespace, name.rpartition(".")[0]))
        return new_row(
            Trigger,
            namespace=namespace,
            name=name,
            type=node.settings.type,
            spec=spec_of(node.settings),
            job_id=node.job.pk,
            source_id=node.source_id,
            parent_id=parent.pk if parent else None,
            root_id=parent.root_id or parent.pk if parent else None,
            enabled=node.settings.enabled,
            declared_enabled=node.settings.enabled,
            created_at=self._unit.now,
        )

    def _redefine(self, row: Trigger, node: Node, new: bool) -> None:
        unit, settings = self._unit, node.settings
        if new:
            row.define(row.spec, settings)
            arming.arm(unit, row)
            arming.expect(unit, row)
            return
        enabled = self._enabled(row, settings)
        if enabled != row.enabled:
            self._report.changes.append(Change("enable" if enabled else "disable", "trigger", node.address))
            if enabled and (reminder := kept.reminder(row)):
                self._report.warnings.append(f"triggers.{node.address}: {reminder}")
        old, old_source_id = row.settings, row.source_id
        was_unreadable = old.unreadable and row.type == settings.type
        row.define(spec_of(settings), settings)
        row.job_id, row.source_id = node.job.pk, node.source_id
        # The old definition was unreadable. Treat it as unchanged, which keeps its cursor and its due slots.
        if was_unreadable:
            old = settings
            arming.readable_again(unit, row)
        arming.redefined(unit, row, old, old_source_id, enabled)

    def _enabled(self, row: Trigger, settings: TriggerSettings) -> bool:
        """Whether the trigger is enabled after saving. A pause stays unless a person or the manifest changes it."""
        if Address(row.namespace, row.name.partition(".")[0]) not in self._given:  # It is only checked against its job.
            return row.enabled
        if self._by_hand and "enabled" in settings.model_fields_set:
            if row.parent_id and settings.enabled != row.enabled:
                row.declared_enabled = settings.enabled
            return settings.enabled
        if (row.parent_id or not self._by_hand) and settings.enabled != row.declared_enabled:
            row.declared_enabled = settings.enabled
            return settings.enabled
        return row.enabled

    def _subscribe(self, rows: list[Trigger]) -> None:
        Subscription.objects.filter(trigger__among=[row.pk for row in rows]).delete()
        topics = [(row, topic) for row in rows for topic in row.settings.topics(row.namespace)]
        bulk.insert([Subscription(topic=topic.name, trigger_id=row.pk) for row, topic in topics])
        owners = {topic.name: row for row, topic in topics if topic.exclusive}
        for topic, trigger_id in Subscription.objects.filter(topic__among=owners).values_list("topic", "trigger"):
            if trigger_id != owners[topic].pk:
                raise Invalid({f"triggers.{owners[topic]}": f"another trigger has the {topic}"})


def _jobs_of(settings: TriggerSettings) -> list[str]:
    return [*filter(None, [settings.job]), *(job for _, node in settings.tree("") for job in node.upstream_jobs())]
