"""Moves finished history to an archive: copy, verify, and only then remove."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple
from uuid import NIL, UUID

from django.db.models import Count, Exists, F, IntegerField, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.jobs import KINDS
from triggerhub.ledger.archive_file import Entry, create_archive, open_archive
from triggerhub.ledger.batches import batches
from triggerhub.ledger.dead_letter_logs import log_length, shorten_log, with_long_logs
from triggerhub.ledger.records import DecisionRecord, ExecutionRecord
from triggerhub.ledger.run_slots import note_archived
from triggerhub.ledger.trace import steps_of
from triggerhub.models import ConsumedId, Decision, Execution, JobVersion, LogPart, Tally, Trigger
from triggerhub.values.specs import shape_in
from triggerhub.values.statuses import OPEN

BATCH = 250


class Item(NamedTuple):
    decision: Decision
    execution: Execution | None
    entry: Entry

    @property
    def size(self) -> int:
        return self.decision.size + (self.execution.size if self.execution else 0)


def archivable(before: datetime) -> QuerySet[Decision]:
    """Decisions that will not change again. An execution goes with the decision that queued it."""
    staying = Q(finished_at=None) | Q(finished_at__gte=before) | Q(dead_letter=True)
    # A group and its items go together, since redriving one item needs the others.
    groups = Execution.objects.filter(progress__isnull=False, pk=OuterRef("group")).filter(staying)
    letters = Execution.objects.filter(dead_letter=True, group__isnull=False).values("group")
    staying |= Exists(groups) | Q(pk__in=letters) | Q(group__isnull=False, group__in=letters)
    execution_stays = Exists(Execution.objects.filter(staying, pk=OuterRef("execution")))
    return Decision.objects.filter(~execution_stays, ~_can_be_run(), decided_at__lt=before).exclude(status__in=OPEN)


def _can_be_run() -> Q:
    """Matches kept events whose trigger still exists, because an operator may still run them."""
    return Q(Exists(Trigger.objects.filter(pk=OuterRef("trigger"))), kept=True)


def preview(before: datetime) -> dict[str, int]:
    totals = {"count": Count("pk"), "size": Sum("size", default=0)}
    decisions = archivable(before).aggregate(**totals)
    executions = Execution.objects.filter(decision__in=archivable(before)).aggregate(**totals)
    return {
        "decisions": decisions["count"],
        "executions": executions["count"],
        "bytes": decisions["size"] + executions["size"],
    }


def archive(
    before: datetime,
    path: Path,
    most_bytes: float = float("inf"),
    advance: Callable[[int], object] = lambda count: None,
    dead_letter_logs: bool = False,
) -> dict[str, int]:
    """Archive old history and return what was removed.

    `advance` is called twice for each decision: when it is copied, and when it is removed. With `dead_letter_logs`, the
    logs of dead letters are archived too if finished history does not make up `most_bytes`.
    """
    groups = [archivable(before)]
    if dead_letter_logs:
        groups.append(Decision.objects.filter(pk__in=with_long_logs(before).values("decision")))
    with create_archive(path) as file:
        for items in _oldest_first(groups, most_bytes):
            ids = {item.execution.version_id for item in items if item.execution}
            versions = JobVersion.objects.filter(pk__among=ids)
            shapes = ((version.id, json.dumps(shape_in(version.spec, KINDS))) for version in versions)
            file.add((item.entry for item in items), shapes)
            advance(len(items))
    removed: Counter[str] = Counter(decisions=0, executions=0, bytes=0)
    with open_archive(path) as file:
        for copies in batches(file.entries(), BATCH, lambda copy: len(copy.decision) + len(copy.execution or "")):
            removed.update(_remove_verified(copies, path))
            advance(len(copies))
    return dict(removed)


def _oldest_first(groups: list[QuerySet[Decision]], most_bytes: float) -> Iterator[list[Item]]:
    for batch in (batch for rows in groups for batch in batches(_ids_and_sizes(rows), BATCH, itemgetter(1))):
        items = []
        for item in _items(list(Decision.objects.filter(pk__among=[id for id, _ in batch]).order_by("id"))):
            if most_bytes > 0:
                items.append(item)
                most_bytes -= item.size
        yield items
        if most_bytes <= 0:
            return


def _ids_and_sizes(decisions: QuerySet[Decision]) -> Iterator[tuple[UUID, int]]:
    """Measures the log too, because `size` omits the log of an attempt whose result was never stored."""
    own = Execution.objects.filter(pk=OuterRef("execution"), decision=OuterRef("pk"))
    weighed = decisions.annotate(
        weight=F("size") + Coalesce(Subquery(own.values(all=F("size") + log_length())), 0, output_field=IntegerField())
    )
    after = NIL
    while page := list(weighed.filter(id__gt=after).order_by("id").values_list("id", "weight")[:BATCH]):
        yield from page
        after = page[-1][0]


def _items(decisions: list[Decision]) -> list[Item]:
    # Replays and a join's inputs point at an execution too, and must not load its log.
    ids = {decision.execution_id for decision in decisions if decision.execution_id}
    own = {decision.id for decision in decisions}
    executions = {run.decision_id: run for run in Execution.objects.filter(pk__among=ids) if run.decision_id in own}
    logs = defaultdict(list)
    for part in LogPart.objects.filter(execution__among=[run.id for run in executions.values()]).order_by(
        "attempt", "resumed"
    ):
        logs[part.execution_id].append(part)
    items = []
    for decision in decisions:
        execution, stored = executions.get(decision.id), None
        if execution:
            steps = [step.dump() for step in steps_of(execution, decision)]
            more = {"job_version": execution.version_id, "steps": steps, "log": execution.log(logs[execution.id])}
            stored = json.dumps(ExecutionRecord.of(execution).dump() | more)
        record = DecisionRecord.of(decision).model_dump_json()
        items.append(
            Item(
                decision, execution, Entry(str(decision.id), decision.namespace, decision.trigger_name, record, stored)
            )
        )
    return items


@restartable
def _remove_verified(copies: list[Entry], path: Path) -> dict[str, int]:
    """Remove only the entries that, read back from the file, are identical to the database's."""
    rows = Decision.objects.filter(pk__among=[UUID(copy.id) for copy in copies])
    with unit_of_work() as unit:
        allow_pauses(30)
        owners = list(rows.values_list("trigger_id", "job_id").distinct())
        unit.lock([trigger_id for trigger_id, _ in owners], [job_id for _, job_id in owners])
        held = set(copies)
        items, freed = [], 0
        for item in _items(list(rows.select_for_update())):
            if item.entry in held and item.execution and item.execution.dead_letter:
                freed += shorten_log(unit, item.execution, path)
            elif item.entry in held:
                items.append(item)
        execution_ids = [item.execution.id for item in items if item.execution]
        _keep_summaries_of(unit, [item.decision for item in items])
        LogPart.objects.filter(execution__among=execution_ids).delete()
        Execution.objects.filter(pk__among=execution_ids).delete()
        Decision.objects.filter(pk__among=[item.decision.id for item in items]).delete()
        unit.grown_bytes -= (size := sum(item.size for item in items))
    return {"decisions": len(items), "executions": len(execution_ids), "bytes": size + freed}


def _keep_summaries_of(unit: UnitOfWork, decisions: list[Decision]) -> None:
    """Keep what is needed after archiving: queued counts, the slots that ran, and execution ids for replays."""
    queued = Counter(decision.trigger_id for decision in decisions if decision.status == "queued")
    for trigger_id in sorted(unit.triggers.keys() & queued.keys()):
        Tally.add(trigger_id, "archived", queued[trigger_id], [])
    slots = defaultdict(set)
    ran = Decision.objects.run_slots().filter(pk__among=[decision.id for decision in decisions if decision.slot])
    for decision in ran.filter(trigger__among=list(unit.triggers)).only("trigger", "slot"):
        if decision.trigger_id and decision.slot:
            slots[decision.trigger_id].add(decision.slot)
    for id, its_slots in slots.items():
        note_archived(id, its_slots)
    for decision in decisions:
        if decision.execution_id and ("held" in decision.details or decision.join_id):
            scope = ConsumedId.scope_of(decision.origin_id or decision.trigger_id, decision.job_id)
            used = ConsumedId.objects.filter(scope=scope, event_id=decision.event_id, decision=decision.id)
            used.update(execution=decision.execution_id)
