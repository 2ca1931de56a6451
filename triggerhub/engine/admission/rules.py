"""The gate's rules. They are pure functions of a case and its derived arguments: they neither query nor change."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings

from triggerhub.engine.admission import pacing
from triggerhub.engine.admission.arguments import Derived
from triggerhub.engine.store.verdict import BUSY, Verdict, refused, skipped
from triggerhub.models import ConsumedId, Job, Trigger
from triggerhub.values.events import Event, Sender
from triggerhub.values.statuses import DecisionStatus, Reason

MAX_DEPTH = 100
BY_HAND = ("manual", "redrive", "report")
SKIPS = (Reason.FILTERED, Reason.LOOP, Reason.MISSED, Reason.EXISTING)
RETRY_AFTER = timedelta(seconds=10)
# How far a service's deliveries are held past a limit: a multiple of the backlog, and a share of the ledger.
SERVICE_BACKLOGS, SERVICE_SHARE = 2, 0.05
FILLED_BY_WAITING = "The events that wait at this trigger fill the ledger. Let them run, or discard them."

type Check = tuple[str, Verdict | None]
"""A check's name, and its verdict if the check fails."""


class Case(NamedTuple):
    """An event, with all that the rules need to know."""

    event: Event
    lineage: list[Trigger]
    """From the trigger that the event came to, up to the one that starts the job."""
    job: Job
    now: datetime
    consumed: ConsumedId | None
    ledger_full: bool
    keeps_no_more: bool
    """The trigger's waiting events would take the last room in the ledger."""

    @property
    def root(self) -> Trigger:
        return self.lineage[-1]


def objection(checks: Iterable[Check]) -> Verdict | None:
    """The first verdict that refuses, skips or defers the event to a join; failing that, the first that holds it."""
    holding = None
    for _, verdict in checks:
        if verdict and verdict.status != DecisionStatus.HELD:
            return verdict
        holding = holding or verdict
    return holding


def event_checks(case: Case) -> Iterator[Check]:
    """The checks that need no arguments. They run first, so that no work is spent on an event that fails one."""
    settled = case.event.verdict
    yield "event", refused(*settled) if settled and settled[0] not in SKIPS else None
    yield "source", _source(case)
    yield "replay", _replay(case)
    yield "wanted", skipped(*settled) if settled and settled[0] in SKIPS else None
    if cause := next(filter(None, (trigger.settings.unreadable for trigger in case.lineage)), None):
        yield "definition", refused(Reason.UNAVAILABLE, cause, case.now + RETRY_AFTER)
    yield "enabled", _disabled(case)
    yield "loop", _loop(case)


def run_checks(case: Case, derived: Derived) -> Iterator[Check]:
    """The checks on the event's arguments, and on whether it can run now."""
    filtered = derived.problem and derived.problem.reason == Reason.FILTERED
    yield "filter", derived.problem if filtered else None
    yield "arguments", None if filtered else derived.problem
    yield "backlog", full(case, derived)
    if derived.open_join:
        yield (
            "join",
            Verdict(DecisionStatus.WAITING, Reason.JOIN, f"Waiting for {', '.join(derived.open_join.missing)}."),
        )
    else:
        yield from _pacing(case, derived)


def _source(case: Case) -> Verdict | None:
    kind, type = case.event.kind, case.lineage[0].type
    if kind != type and kind not in BY_HAND:
        return refused(Reason.SOURCE_MISMATCH, f"A trigger of type {type} takes no event of kind {kind}.")
    return None


def _replay(case: Case) -> Verdict | None:
    if case.consumed is None:
        return None
    if case.consumed.fingerprint and case.event.fingerprint not in ("", case.consumed.fingerprint):
        return refused(Reason.REPLAY_CONFLICT, "This event id was used before, with other content.")
    return refused(Reason.REPLAY, "This event was accepted before.")


def _disabled(case: Case) -> Verdict | None:
    holds = case.root.settings.when_disabled == "hold" or case.event.kind == "redrive"
    for trigger in case.lineage[:-1] if holds else case.lineage:
        if not trigger.enabled:
            return refused(Reason.DISABLED, f"Trigger '{trigger}' is paused.")
    return None


def _loop(case: Case) -> Verdict | None:
    if case.event.depth >= MAX_DEPTH:
        return skipped(Reason.LOOP, f"This is the {MAX_DEPTH}th link of one chain, so it is taken for a loop.")
    return None


def full(case: Case, derived: Derived) -> Verdict | None:
    """A service may not send its event again, so it is refused only well past a limit.

    The hub's own events are refused last of all, when keeping them would stop every other job.
    """
    if case.event.sender is Sender.HUB:
        return refused(Reason.LEDGER_FULL, FILLED_BY_WAITING) if case.keeps_no_more and not derived.joined else None
    ledger_full, most = case.ledger_full and not case.job.settings.urgent, settings.HUB_MAX_BACKLOG
    if case.event.sender is Sender.SERVICE:
        ledger_full &= case.job.recent_bytes >= SERVICE_SHARE * settings.HUB_LEDGER_MAX_BYTES
        most *= SERVICE_BACKLOGS
    if ledger_full:
        return refused(Reason.LEDGER_FULL, pacing.LEDGER_IS_FULL, case.now + RETRY_AFTER)
    if case.job.unfinished + case.root.held + case.root.waiting + derived.runs > most and not derived.joined:
        message = f"{most:,} events and executions are waiting already."
        return refused(Reason.BACKLOG_FULL, message, case.now + RETRY_AFTER)
    return None


def _pacing(case: Case, derived: Derived) -> Iterator[Check]:
    event, trigger = case.event, case.root
    comes_again = event.sender.sends_again and not derived.joined
    skips = trigger.settings.busy_policy == "skip" and not event.max_parallel and not case.job.in_maintenance(case.now)
    yield "delay", None if event.force or event.backfill_id else pacing.delayed(trigger, case.now)
    for name, verdict in pacing.obstacles(
        trigger,
        case.job,
        case.now,
        derived.key,
        max_parallel=event.max_parallel,
        force=event.force,
        ledger_full=case.ledger_full,
        runs=derived.runs,
    ):
        if verdict and verdict.reason == Reason.DAILY_LIMIT and comes_again:
            yield name, refused(verdict.reason, verdict.message, verdict.until)
        elif event.kind == "redrive" and name == "enabled":
            continue  # A redrive ignores a pause.
        elif verdict and verdict.reason in BUSY and skips:
            yield name, skipped(verdict.reason, verdict.message)
        elif verdict or name != "enabled":
            yield name, verdict
