"""The entry point for events. Each is judged by the same rules, and its decision recorded before anything runs."""

from collections.abc import Sequence
from functools import partial

from triggerhub.engine.admission import holding, joins, kept, rules
from triggerhub.engine.admission.arguments import Derived, derive, derive_own
from triggerhub.engine.admission.rules import Case
from triggerhub.engine.runs import groups
from triggerhub.engine.store import audit, notices
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import QUEUED, TIMED, Verdict
from triggerhub.models import ConsumedId, Decision, Trigger, TriggerKey
from triggerhub.models.django_internals import new_row
from triggerhub.values.clock import rfc3339
from triggerhub.values.events import Event, Sender
from triggerhub.values.ids import new_id
from triggerhub.values.statuses import DecisionStatus, Reason

BAD_CONTENT = (Reason.MISSING_ARGUMENT, Reason.INVALID_ARGUMENT, Reason.INVALID_PAYLOAD)
# Refusals of a request that does not meet the trigger's requirements.
BAD_REQUEST = (Reason.CONTENT_TYPE, Reason.PAYLOAD_TOO_LARGE, Reason.MISSING_EVENT_ID)
NO_ROOM = (Reason.BACKLOG_FULL, Reason.LEDGER_FULL)


def refusal(reason: str, message: str) -> Decision:
    """A refusal that is not stored in the ledger."""
    return Decision(status=DecisionStatus.REFUSED, reason=reason, message=message)


def prepare(unit: UnitOfWork, events: Sequence[Event]) -> None:
    """Load what these events need, in a few queries for all of them."""
    unit.lock([event.trigger_id for event in events], [event.job_id for event in events])
    if keys := {key for event in events if (key := _consumed_key(event))} - unit.consumed.keys():
        found = ConsumedId.with_keys(keys)
        unit.consumed = dict.fromkeys(keys) | {(used.scope, used.event_id): used for used in found} | unit.consumed
    unit.load_keys(filter(None, (_likely_key(unit, event) for event in events)))


def _likely_key(unit: UnitOfWork, event: Event) -> TriggerKey | None:
    """Guess the event's key, so that the keys of many events load in one query. A join's key is loaded later."""
    trigger = unit.triggers.get(event.trigger_id or 0)
    if not (trigger and trigger.settings.per) or trigger.settings.join or event.verdict:
        return None
    job = unit.jobs[trigger.job_id]
    return TriggerKey.blank(trigger, job, derive(event, [trigger], job.settings, lambda *_: []).values)


def _consumed_key(event: Event) -> tuple[str, str] | None:
    """The key for detecting a replay. Only outside senders repeat events; the hub's own are decided once."""
    if event.id and event.sender.is_outside:
        return ConsumedId.scope_of(event.trigger_id, event.job_id), event.id
    return None


def open_case(unit: UnitOfWork, event: Event) -> Case | None:
    if event.trigger_id in unit.triggers:
        lineage = unit.lineage(unit.triggers[event.trigger_id])
        catch_up(unit, lineage[-1])
    elif event.job_id in unit.jobs:
        lineage = [Trigger.for_direct_run(unit.jobs[event.job_id])]
    else:
        return None
    key = _consumed_key(event)
    consumed = unit.consumed[key] if key else None
    # A redrive is allowed on a full ledger, because dead letters may be what fills it.
    full = unit.ledger_full(lineage[-1].job_id) and event.kind != "redrive"
    keeps_no_more = full and event.sender is Sender.HUB and unit.may_keep_no_more(lineage[-1])
    return Case(event, lineage, unit.jobs[lineage[-1].job_id], unit.now, consumed, full, keeps_no_more)


def catch_up(unit: UnitOfWork, root: Trigger) -> None:
    """Expire joins and release held events that are due. The scheduler may be late, and earlier events go first."""
    if cause := root.settings.unreadable:
        notices.trigger_broke(unit, root, cause, quietly=root.error == cause)
        return
    joins.pass_deadlines(unit, root)
    if root.release_at and root.release_at <= unit.now:
        holding.release_due(unit, root)


def derived_for(unit: UnitOfWork, case: Case) -> Derived:
    derived = derive(case.event, case.lineage, case.job.settings, partial(joins.waiting_at, unit))
    if not case.root.settings.per or derived.problem or derived.open_join:
        return derived
    key = unit.key(TriggerKey.blank(case.root, case.job, derived.values, case.event.backfill_id))
    if key.release_at and key.release_at <= unit.now:  # The scheduler may be late, and earlier events go first.
        holding.release_held(unit, case.root, key)
    return derived._replace(key=key)


def decide(unit: UnitOfWork, event: Event) -> Decision:
    """Judge an event and record the decision. Call `prepare` for it first."""
    case = open_case(unit, event)
    if case is None:
        return refusal(Reason.UNKNOWN_TRIGGER, "The trigger has been removed.")
    verdict, derived = judge(unit, case)
    bytes_before = unit.grown_bytes
    decision = _new_decision(case, derived, verdict)
    unit.rule(decision, verdict)
    for trigger in case.lineage:
        trigger.last_evaluation_at = unit.now
    if verdict.status == DecisionStatus.REFUSED:
        _refuse(unit, case, decision)
    else:
        _accept(unit, case, derived, decision)
    dropped = verdict.status in (DecisionStatus.REFUSED, DecisionStatus.SKIPPED) and not (
        derived.joined or derived.kept
    )
    if dropped and case.ledger_full:
        decision.pk = None  # The decision is counted, but not stored.
    else:
        unit.record(decision)
    case.job.recent_bytes += unit.grown_bytes - bytes_before
    if decision.status == DecisionStatus.HELD:
        holding.hold(unit, case.root, decision)
    return decision


def judge(unit: UnitOfWork, case: Case) -> tuple[Verdict, Derived]:
    """The verdict and arguments for an event. It records nothing about that event."""
    if verdict := rules.objection(rules.event_checks(case)):
        keeps = verdict.reason == Reason.DISABLED and not case.event.sender.sends_again
        return _keep(unit, case, verdict) if keeps else (verdict, Derived())
    derived = derived_for(unit, case)
    return rules.objection(rules.run_checks(case, derived)) or QUEUED, derived


def _keep(unit: UnitOfWork, case: Case, refusal: Verdict) -> tuple[Verdict, Derived]:
    """Keep the arguments of an event that a paused trigger refuses, because its sender will not send it again."""
    own = derive_own(case.event, case.lineage, case.job.settings)
    if own.problem is None:
        if _is_kept(unit, case):
            return refusal._replace(message=f"{refusal.message} {kept.REPEAT}"), own
        if no_room := rules.full(case, own):
            return no_room, own
        return refusal._replace(message=f"{refusal.message} {kept.NOTE}"), own._replace(kept=True)
    if own.problem.reason == Reason.FILTERED:
        return own.problem, own
    return refusal._replace(message=f"{refusal.message} {own.problem.message}"), own


def _is_kept(unit: UnitOfWork, case: Case) -> bool:
    """Whether an earlier delivery of this event is kept. Its id is consumed only when it runs."""
    if not _consumed_key(case.event):
        return False
    namesakes = unit.decisions(event_id=case.event.id)  # By this column alone, so that its index is the one used.
    return any(other.kept and (other.origin_id or other.trigger_id) == case.event.trigger_id for other in namesakes)


def _new_decision(case: Case, derived: Derived, verdict: Verdict) -> Decision:
    event, leaf, root = case.event, case.lineage[0], case.root
    id = new_id(case.now)
    details = dict(event.details)
    if event.actor:
        details["actor"] = event.actor
    if derived.kept and event.input:
        details["input"] = event.input
    if event.received_at:
        details["received_at"] = rfc3339(min(event.received_at, case.now))
    has_own_content = event.id or event.max_parallel or derived.joined or derived.values != leaf.settings.arguments
    return new_row(
        Decision,
        id=id,
        namespace=root.namespace,
        job_id=root.job_id,
        trigger_id=root.pk,
        origin_id=None if leaf is root else leaf.pk,
        trigger_name=leaf.name,
        kind=event.kind,
        event_id=event.id or str(id),
        arguments={} if derived.problem else dict(derived.values),
        items=derived.items,
        details=details,
        caused_by_id=event.caused_by,
        depth=event.depth,
        slot=event.slot,
        marks=event.marks,
        ready_at=verdict.until if verdict.reason in TIMED and verdict.until else case.now,
        kept=derived.kept,
        key_id=derived.key.pk if derived.key else None,
        force=event.force,
        max_parallel=event.max_parallel,
        backfill=event.backfill_id or 0,
        is_ping=event.sender.is_outside and not has_own_content and derived.items is None,
        created_at=case.now,
    )


def _refuse(unit: UnitOfWork, case: Case, decision: Decision) -> None:
    event = case.event
    if case.consumed and decision.reason in (Reason.REPLAY, Reason.REPLAY_CONFLICT):
        decision.execution_id = case.consumed.execution_id or next(
            (first.execution_id for first in unit.decisions(pk=case.consumed.decision_id)), None
        )
    if event.sender is not Sender.CALLER and decision.reason in (*BAD_CONTENT, *BAD_REQUEST):
        # No caller sees this refusal, so mark the trigger as failed. If the event was itself `trigger.failed`, emit no
        # new one, or two triggers could set each other off for ever.
        echo = decision.event_id.startswith("trigger.failed")
        notices.trigger_broke(unit, case.lineage[0], decision.message, event.depth, quietly=echo)
    elif event.sender in (Sender.SERVICE, Sender.HUB) and decision.reason in NO_ROOM:
        cause = f"It is losing {'events' if event.sender is Sender.HUB else 'deliveries'}. {decision.message}"
        notices.trigger_broke(unit, case.lineage[0], cause, event.depth, quietly=case.lineage[0].error == cause)


def _accept(unit: UnitOfWork, case: Case, derived: Derived, decision: Decision) -> None:
    event, leaf = case.event, case.lineage[0]
    if event.input or leaf is not case.root:
        joins.carry_inputs(decision, event.input, derived.joined)
    if decision.status != DecisionStatus.SKIPPED and (event.sender is not Sender.CALLER or event.kind == leaf.type):
        notices.trigger_works(unit, leaf, event.depth)
    if decision.status == DecisionStatus.QUEUED and derived.joined:
        holding.start(unit, decision, case.root, case.job)
    elif decision.status == DecisionStatus.QUEUED:
        groups.queue(unit, decision, case.root, case.job)
    elif derived.open_join:
        joins.wait(unit, derived.open_join, decision)
    joins.use_up(unit, derived, decision)
    if decision.reason == Reason.MISSED:
        message = f"Trigger {leaf.name}: {decision.message}"
        notices.about_trigger(unit, "trigger.missed", leaf, message, **event.details)
    if key := _consumed_key(event):
        used = unit.consumed[key] = new_row(
            ConsumedId,
            scope=key[0],
            event_id=key[1],
            fingerprint=event.fingerprint,
            decision_id=decision.id,
            execution_id=decision.execution_id,
        )
        unit.add(used)
    if event.actor and event.direct:
        action = "fire" if event.kind == "manual" else event.kind
        audit.note(unit, event.actor, action, leaf if event.trigger_id else case.job, event_id=decision.event_id)
