"""The one way in. Every event is judged by the same rules, and its decision is recorded before anything runs."""

from collections.abc import Sequence

from django.db.models import QuerySet

from triggerhub.engine.admission import holding, joins, rules
from triggerhub.engine.admission.case import Case
from triggerhub.engine.runs import dispatch
from triggerhub.engine.store import audit, notices
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import Verdict
from triggerhub.models import ConsumedId, Decision, Trigger, bulk
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.clock import rfc3339
from triggerhub.values.events import Event, Sender
from triggerhub.values.ids import new_id

MISFITS = ("missing_argument", "invalid_argument", "invalid_payload")


def refusal(reason: str, message: str) -> Decision:
    """An answer that is not on record."""
    return Decision(status="refused", reason=reason, message=message)


def prepare(unit: UnitOfWork, events: Sequence[Event]) -> None:
    """Load what these events need, in a few queries for all of them."""
    unit.lock([event.trigger_id for event in events], [event.job_id for event in events])
    if keys := {key for event in events if (key := _consumed_key(event))} - unit.consumed.keys():
        scopes, ids = zip(*keys, strict=True)
        found = _consumed()(scopes=set(scopes), ids=set(ids))
        unit.consumed = dict.fromkeys(keys) | {(used.scope, used.event_id): used for used in found} | unit.consumed


@prepared
def _consumed() -> QuerySet[ConsumedId]:
    return ConsumedId.objects.filter(scope__among=Param("scopes"), event_id__among=Param("ids"))


def _consumed_key(event: Event) -> tuple[str, str] | None:
    """Only callers repeat themselves: the hub's own events are decided in the transaction that makes them."""
    if event.id and event.sender is Sender.CALLER:
        return ConsumedId.scope_of(event.trigger_id, event.job_id), event.id
    return None


def open_case(unit: UnitOfWork, event: Event) -> Case | None:
    if event.trigger_id in unit.triggers:
        lineage = unit.lineage(unit.triggers[event.trigger_id])
    elif event.job_id in unit.jobs:
        job = unit.jobs[event.job_id]
        lineage = [Trigger(namespace=job.namespace, type="manual", spec='{"type": "manual"}', job_id=job.pk)]
    else:
        return None
    root = lineage[-1]
    # The scheduler may be a moment behind; what came earlier still goes first.
    joins.pass_deadlines(unit, root)
    if root.release_at and root.release_at <= unit.now:
        holding.release(unit, root)
    key = _consumed_key(event)
    consumed = unit.consumed[key] if key else None
    full = unit.ledger_full and event.kind != "redrive"  # Dead letters may be what fills it.
    return Case(event, lineage, unit.jobs[root.job_id], unit.now, consumed, full, unit.waiting_at)


def decide(unit: UnitOfWork, event: Event) -> Decision:
    """For an event that has been prepared."""
    case = open_case(unit, event)
    if case is None:
        return refusal("unknown_trigger", "The trigger has been removed.")
    verdict = rules.judge(case)
    decision = _new_decision(case, verdict)
    unit.rule(decision, verdict)
    for trigger in case.lineage:
        trigger.last_evaluation_at = unit.now
    if verdict.status == "refused":
        _refuse(unit, case, decision)
    else:
        _accept(unit, case, decision)
    return decision


def _new_decision(case: Case, verdict: Verdict) -> Decision:
    event, leaf, root = case.event, case.lineage[0], case.root
    id = new_id(case.now)
    details = dict(event.details)
    if event.actor:
        details["actor"] = event.actor
    if event.force:
        details["force"] = True
    if event.received_at:
        details["received_at"] = rfc3339(min(event.received_at, case.now))
    return bulk.new(
        Decision,
        id=id,
        namespace=root.namespace,
        job_id=root.job_id,
        trigger_id=root.pk,
        origin_id=None if leaf is root else leaf.pk,
        trigger_name=leaf.name,
        kind=event.kind,
        event_id=event.id or str(id),
        arguments={} if verdict.reason in (*MISFITS, "filtered") else case.values,
        details=details,
        caused_by_id=event.caused_by,
        depth=event.depth,
        ready_at=verdict.until if verdict.reason == "delay" and verdict.until else case.now,
        max_parallel=event.max_parallel,
        backfill=event.backfill_id or 0,
        is_ping=event.sender is Sender.CALLER
        and not (event.id or event.max_parallel or case.joined)
        and case.values == leaf.settings.arguments,
        created_at=case.now,
    )


def _refuse(unit: UnitOfWork, case: Case, decision: Decision) -> None:
    event = case.event
    if case.consumed and decision.reason.startswith("replay"):
        first = unit.decisions(pk=case.consumed.decision_id).values_list("execution_id", flat=True)
        decision.execution_id = case.consumed.execution_id or first.first()
    if event.sender is not Sender.CALLER and decision.reason in MISFITS:
        # Nobody hears this refusal otherwise. One about such a failure stays quiet, or two triggers could echo.
        echo = decision.event_id.startswith("trigger.failed")
        notices.trigger_broke(unit, case.lineage[0], decision.message, event.depth, quietly=echo)
    _record(unit, case, decision)


def _accept(unit: UnitOfWork, case: Case, decision: Decision) -> None:
    event = case.event
    joins.carry_inputs(case, decision)
    if decision.status != "skipped" and (event.sender is not Sender.CALLER or event.kind == case.lineage[0].type):
        notices.trigger_works(unit, case.lineage[0], event.depth)
    if decision.status == "queued" and case.joined:
        holding.start(unit, decision, case.root, case.job)
    elif decision.status == "queued":
        dispatch.queue(unit, decision, case.root, case.job)
    elif case.open_join:
        joins.wait(unit, case.open_join, decision)
    joins.use_up(unit, case, decision)
    if key := _consumed_key(event):
        used = unit.consumed[key] = bulk.new(
            ConsumedId,
            scope=key[0],
            event_id=key[1],
            fingerprint=event.fingerprint,
            decision_id=decision.id,
            execution_id=decision.execution_id,
        )
        unit.add(used)
    if event.actor and event.direct:
        subject = case.lineage[0] if event.trigger_id else case.job
        audit.note(
            unit, event.actor, "fire" if event.kind == "manual" else event.kind, subject, event_id=decision.event_id
        )
    _record(unit, case, decision)
    if decision.status == "held":
        holding.hold(unit, case.root, decision)


def _record(unit: UnitOfWork, case: Case, decision: Decision) -> None:
    if case.ledger_full and decision.status in ("refused", "skipped") and not case.joined:
        decision.pk = None  # Only counted.
    else:
        unit.record(decision)
