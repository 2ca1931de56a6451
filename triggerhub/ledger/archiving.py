"""Moves finished history to an archive: copy, verify, and only then remove."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum

from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import notices
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.ledger.archive_file import Entry, create_archive, open_archive
from triggerhub.ledger.records import DecisionRecord, ExecutionRecord
from triggerhub.ledger.size import share_used
from triggerhub.ledger.trace import steps_of
from triggerhub.models import ConsumedId, Decision, Execution, JobVersion, LedgerWarning, LogPart, Tally, clock
from triggerhub.values.statuses import OPEN

BATCH = 250
NEARLY_FULL, AFTER_ARCHIVING = 0.8, 0.5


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
    execution_stays = Exists(Execution.objects.filter(staying, pk=OuterRef("execution")))
    return Decision.objects.filter(~execution_stays, decided_at__lt=before).exclude(status__in=OPEN)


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
) -> dict[str, int]:
    """Gives what was removed. `advance` hears of each decision twice: when it is copied, and when it is removed."""
    with create_archive(path) as file:
        for items in _oldest_first(before, most_bytes):
            versions = JobVersion.objects.filter(
                pk__among={item.execution.version_id for item in items if item.execution}
            )
            file.add((item.entry for item in items), versions.values_list("id", "spec"))
            advance(len(items))
    removed: Counter[str] = Counter(decisions=0, executions=0, bytes=0)
    with open_archive(path) as file:
        after = ""
        while copies := file.entries(BATCH, after):
            removed.update(_remove_verified(copies))
            advance(len(copies))
            after = copies[-1].id
    return dict(removed)


def _oldest_first(before: datetime, most_bytes: float) -> Iterator[list[Item]]:
    rows, after = archivable(before).order_by("id"), UUID(int=0)
    while most_bytes > 0 and (decisions := list(rows.filter(id__gt=after)[:BATCH])):
        items = []
        for item in _items(decisions):
            if most_bytes > 0:
                items.append(item)
                most_bytes -= item.size
        yield items
        after = decisions[-1].id


def _items(decisions: list[Decision]) -> list[Item]:
    ids = {decision.execution_id for decision in decisions if decision.execution_id}
    executions = {execution.decision_id: execution for execution in Execution.objects.filter(pk__among=ids)}
    logs = defaultdict(list)
    for part in LogPart.objects.filter(execution__among=ids).order_by("attempt", "resumed"):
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
def _remove_verified(copies: list[Entry]) -> dict[str, int]:
    """Only what the file, read back, holds exactly as the database does."""
    rows = Decision.objects.filter(pk__among=[UUID(copy.id) for copy in copies])
    with unit_of_work() as unit:
        allow_pauses(30)
        owners = list(rows.values_list("trigger_id", "job_id").distinct())
        unit.lock([trigger_id for trigger_id, _ in owners], [job_id for _, job_id in owners])
        held = set(copies)
        items = [item for item in _items(list(rows.select_for_update())) if item.entry in held]
        execution_ids = [item.execution.id for item in items if item.execution]
        _keep_traces_of(unit, [item.decision for item in items])
        LogPart.objects.filter(execution__among=execution_ids).delete()
        Execution.objects.filter(pk__among=execution_ids).delete()
        Decision.objects.filter(pk__among=[item.decision.id for item in items]).delete()
        unit.grown_bytes -= (size := sum(item.size for item in items))
    return {"decisions": len(items), "executions": len(execution_ids), "bytes": size}


def _keep_traces_of(unit: UnitOfWork, decisions: list[Decision]) -> None:
    """What stays behind: the count of what was queued, and the execution that a replay is answered with."""
    queued = Counter(decision.trigger_id for decision in decisions if decision.status == "queued")
    for trigger_id in sorted(unit.triggers.keys() & queued.keys()):
        Tally.add(trigger_id, "archived", queued[trigger_id], [])
    for decision in decisions:
        if decision.execution_id and ("held" in decision.details or decision.join_id):
            scope = ConsumedId.scope_of(decision.origin_id or decision.trigger_id, decision.job_id)
            used = ConsumedId.objects.filter(scope=scope, event_id=decision.event_id, decision=decision.id)
            used.update(execution=decision.execution_id)


def archive_if_nearly_full() -> dict[str, Any] | None:
    """Housekeeping. It says once, each time that the ledger gets there, that it is nearly full."""
    share, now, removed = share_used(), clock.now(), None
    if share >= NEARLY_FULL and archivable(now).exists():
        folder = settings.HUB_HOME / "archives"
        folder.mkdir(mode=0o700, exist_ok=True)
        excess = (share - AFTER_ARCHIVING) * settings.HUB_LEDGER_MAX_BYTES
        removed = archive(now, folder / f"ledger-{now:%Y%m%d-%H%M%S-%f}.sqlite3", excess)
    warned = LedgerWarning.objects.exists()
    if share >= NEARLY_FULL or warned:
        _warn_once(share, warned)
    return removed


@restartable
def _warn_once(share: float, warned: bool) -> None:
    with unit_of_work() as unit:
        left = share_used()
        if not warned:
            message = f"The ledger was {share:.0%} full; after archiving what has finished it is {left:.0%} full."
            notices.about_hub(unit, "ledger.nearly_full", message)
        if left >= NEARLY_FULL:
            LedgerWarning.put()
        else:
            LedgerWarning.objects.all().delete()
