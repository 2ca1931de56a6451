"""The gate's rules: a pure function of a trigger, its state, an event and the time."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings

from triggerhub.engine.admission import pacing
from triggerhub.engine.admission.case import Case, Filtered
from triggerhub.engine.store.verdict import BUSY, QUEUED, Verdict
from triggerhub.values.events import Sender
from triggerhub.values.parameters import ArgumentError

MAX_DEPTH = 100
BY_HAND = ("manual", "redrive", "report")
SKIPS = ("filtered", "loop", "missed")
RETRY_AFTER = timedelta(seconds=10)

Checks = Iterator[tuple[str, Verdict | None]]


def judge(case: Case) -> Verdict:
    """The first check that drops the event, or else the first that holds it."""
    held = None
    for _, verdict in checks(case):
        if verdict and verdict.status != "held":
            return verdict
        held = held or verdict
    return held or QUEUED


def checks(case: Case) -> Checks:
    """Each check by name, with its objection if it has one."""
    reason, message = case.event.verdict or ("", "")
    yield "event", Verdict("refused", reason, message) if reason and reason not in SKIPS else None
    yield "source", _source(case)
    yield "replay", _replay(case)
    yield "wanted", Verdict("skipped", reason, message) if reason in SKIPS else None
    yield "enabled", _disabled(case)
    yield "loop", _loop(case)
    yield from _arguments(case)
    yield "backlog", _full(case)
    if case.open_join:
        yield "join", Verdict("waiting", "join", f"Waiting for {', '.join(case.open_join.missing)}.")
    else:
        yield from _pacing(case)


def _source(case: Case) -> Verdict | None:
    kind, type = case.event.kind, case.lineage[0].type
    if kind != type and kind not in BY_HAND:
        return Verdict("refused", "source_mismatch", f"A trigger of type {type} takes no event of kind {kind}.")
    return None


def _replay(case: Case) -> Verdict | None:
    if case.consumed is None:
        return None
    if case.consumed.fingerprint and case.event.fingerprint not in ("", case.consumed.fingerprint):
        return Verdict("refused", "replay_conflict", "This event id was used before, with other content.")
    return Verdict("refused", "replay", "This event was accepted before.")


def _disabled(case: Case) -> Verdict | None:
    holds = case.root.settings.when_disabled == "hold" or case.event.kind == "redrive"
    for trigger in case.lineage[:-1] if holds else case.lineage:
        if not trigger.enabled:
            return Verdict("refused", "disabled", f"Trigger '{trigger}' is disabled.")
    return None


def _loop(case: Case) -> Verdict | None:
    if case.event.depth >= MAX_DEPTH:
        return Verdict("skipped", "loop", f"This is the {MAX_DEPTH}th link of one chain, so it is taken for a loop.")
    return None


def _arguments(case: Case) -> Checks:
    filtered = refused = None
    try:
        case.climb()
    except Filtered as error:
        filtered = Verdict("skipped", "filtered", str(error))
    except ArgumentError as error:
        refused = Verdict("refused", error.reason, str(error))
    yield "filter", filtered
    yield "arguments", refused


def _full(case: Case) -> Verdict | None:
    if case.event.sender is Sender.HUB:
        return None
    if case.ledger_full and case.job.kind != "notify":
        return Verdict("refused", "ledger_full", "The ledger is full.", case.now + RETRY_AFTER)
    if case.job.unfinished + case.root.held + case.root.waiting >= settings.HUB_MAX_BACKLOG and not case.joined:
        message = f"{settings.HUB_MAX_BACKLOG:,} events and executions are waiting already."
        return Verdict("refused", "backlog_full", message, case.now + RETRY_AFTER)
    return None


def _pacing(case: Case) -> Checks:
    event, trigger = case.event, case.root
    comes_again = event.sender is not Sender.HUB and not case.joined
    skips = trigger.settings.busy_policy == "skip" and not event.max_parallel
    yield "delay", None if event.force or event.backfill_id else pacing.delayed(trigger, case.now)
    for name, verdict in pacing.obstacles(
        trigger, case.job, case.now, max_parallel=event.max_parallel, force=event.force, ledger_full=case.ledger_full
    ):
        if verdict and name == "daily_limit" and comes_again:
            yield name, verdict._replace(status="refused")
        elif event.kind == "redrive" and name == "enabled":
            continue  # Somebody asked for this very run.
        elif verdict and name in BUSY and skips:
            yield name, verdict._replace(status="skipped", until=None)
        elif verdict or name != "enabled":
            yield name, verdict
