"""Checks that every accepted event is accounted for, and that every definition can be read."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from triggerhub.ledger.snapshot import snapshot
from triggerhub.models import Calendar, Decision, Execution, Job, Pool, Source, Tally, Trigger, TriggerKey
from triggerhub.models.maintenance import UNTIL_RELEASED
from triggerhub.values.statuses import OPEN, UNFINISHED, Status

MOST_SHOWN = 20


def verify() -> dict[str, Any]:
    with snapshot():
        problems = [*_orphans(), *_miscounts(), *_keys(), *_stranded(), *_unreadable()]
        decisions, executions = _count(Decision.objects.all(), "status"), _count(Execution.objects.all(), "status")
    if waiting := executions.pop(Status.WAITING, 0):
        executions[Status.RUNNING] = executions.get(Status.RUNNING, 0) + waiting
    return {"ok": not problems, "problems": problems, "decisions": decisions, "executions": executions}


def _count(rows: QuerySet[Any], key: str) -> dict[Any, int]:
    return dict(rows.order_by().values_list(key).annotate(Count("pk")))


def _some(rows: QuerySet[Any]) -> list[Any]:
    return list(rows[:MOST_SHOWN])


def _orphans() -> Iterator[str]:
    has_execution = Exists(Execution.objects.filter(pk=OuterRef("execution"), decision=OuterRef("pk")))
    for decision in _some(Decision.objects.filter(~has_execution, status="queued")):
        yield f"Event {decision.event_id} of trigger {decision.trigger_name} was queued, but has no execution."
    has_decision = Exists(Decision.objects.filter(pk=OuterRef("decision"), execution=OuterRef("pk")))
    for execution in _some(Execution.objects.filter(~has_decision)):
        yield f"Execution {execution.id} has no decision."
    has_trigger = Exists(Trigger.objects.filter(pk=OuterRef("trigger")))
    for decision in _some(Decision.objects.filter(~has_trigger, status__in=OPEN)):
        yield f"Event {decision.event_id} is {decision.status}, but its trigger {decision.trigger_name} is gone."


def _miscounts() -> Iterator[str]:
    unfinished = Execution.objects.filter(status__in=UNFINISHED)
    found = {
        status: _count(Decision.objects.filter(status=status), "trigger") for status in ("queued", "held", "waiting")
    }
    found["unfinished"] = _count(unfinished, "trigger")
    archived = dict(Tally.objects.filter(kind="archived").values_list("trigger", "count"))
    for trigger in Trigger.objects.roots().only("namespace", "name", "counters", "held", "waiting", "unfinished"):
        queued = trigger.counters.get("queued", 0) - archived.get(trigger.pk, 0)
        for name, counts in found.items():
            expected = queued if name == "queued" else getattr(trigger, name)
            if expected != (actual := counts.get(trigger.pk, 0)):
                yield f"Trigger {trigger} counts {expected} {name}, but the ledger holds {actual}."
    for group in unfinished.filter(progress__isnull=False):
        items = group.item_counts or {}
        if not 0 < items["total"] - items["ended"] <= (actual := unfinished.filter(group=group).count()):
            yield f"Group {group.id} waits for {group.waiting_for}, but {actual} of its items are unfinished."
    unfinished = unfinished.filter(progress__isnull=True)
    found = {"unfinished": _count(unfinished, "job"), "active": _count(unfinished.filter(blocked=False), "job")}
    for job in Job.objects.all():
        for name, counts in found.items():
            if getattr(job, name) != (actual := counts.get(job.pk, 0)):
                yield f"Job {job} counts {getattr(job, name)} {name} executions, but there are {actual}."


def _keys() -> Iterator[str]:
    held = Decision.objects.filter(status="held")
    found = {
        "held": _count(held.exclude(key=None), "key"),
        "unfinished": _count(Execution.objects.filter(status__in=UNFINISHED).exclude(key=None), "key"),
    }
    for name, counts in found.items():
        expected = dict(TriggerKey.objects.filter(**{f"{name}__gt": 0}).values_list("pk", name))
        for id in sorted({id for id, _ in expected.items() ^ counts.items()})[:MOST_SHOWN]:
            yield f"Key {id} counts {expected.get(id, 0)} {name}, but the ledger holds {counts.get(id, 0)}."
    stuck = TriggerKey.objects.filter(held__gt=0, unfinished=0, due_at=None, trigger__enabled=True)
    for key in _some(stuck.exclude(trigger__job__maintenance_until=UNTIL_RELEASED)):
        yield f"Key {key.pk} of trigger {key.trigger} holds events, and nothing is due that would release them."
    for decision in _some(held.filter(~Exists(held.filter(pk=OuterRef("batch"))), batch__isnull=False)):
        yield f"Event {decision.event_id} of trigger {decision.trigger_name} waits for a batch that is gone."


def _stranded() -> Iterator[str]:
    in_a_line = Execution.objects.filter(status=Status.QUEUED, needs_place=True)
    for execution in _some(in_a_line.filter(~Exists(Pool.objects.filter(pk=OuterRef("pool"))))):
        yield f"Execution {execution.id} waits for a pool that is gone."
    for job in _some(Job.objects.filter(unfinished__gt=0, active=0)):
        yield f"Job {job} has executions waiting for their turn, and none that would make room."
    for trigger in _some(
        Trigger.objects.filter(Q(release_at=None) | Q(due_at=None), held__gt=0, enabled=True, unfinished=0).exclude(
            job__maintenance_until=UNTIL_RELEASED
        )
    ):
        yield f"Trigger {trigger} holds events, and nothing is due that would release them."


def _unreadable() -> Iterator[str]:
    for rows in (*(model.objects.all() for model in (Calendar, Source, Pool, Job)), Trigger.objects.roots()):
        for row in rows.iterator():
            if cause := row.settings.unreadable:
                yield f"{type(row).__name__} {row}: {cause}"
