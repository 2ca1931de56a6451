"""One sentence on what a trigger waits for, or what stopped it, with the action that would help."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal, NamedTuple

from monitoring.conditions import condition
from monitoring.health import Health, health
from monitoring.joins import MOST_SHOWN, OpenJoin, open_joins
from monitoring.keys import about_keys, next_held
from monitoring.pauses import Pauses
from monitoring.pools import wait_for_pool
from triggerhub.engine.admission import pacing, rules
from triggerhub.engine.timers import polls
from triggerhub.models import Decision, Execution, Maintenance, Poll, Tally, Trigger
from triggerhub.models.base import Share
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.joining import Joining
from triggerhub.triggers.polling import Polling
from triggerhub.triggers.schedule import Schedule
from triggerhub.values.brief import count
from triggerhub.values.durations import roughly
from triggerhub.values.statuses import FAILURES, IN_PROGRESS, UNFINISHED

MOST_NAMED = 5
Action = Literal["enable", "reset-cooldown", "evaluate", "fire", "edit", "see-execution", "see-workers", ""]


class Why(NamedTuple):
    sentence: str
    action: Action = ""
    execution: Execution | None = None
    """The execution that the sentence refers to."""


def why(trigger: Trigger, now: datetime) -> Why:
    hub, root = health(now), trigger.root or trigger
    found = next(_reasons(trigger, root, now, hub))
    if kept := Decision.objects.kept_by(trigger).count():
        found = found._replace(sentence=f"{found.sentence} It keeps {count(kept, 'event')} that came during a pause.")
    found = found._replace(sentence=found.sentence + about_keys(root, now))
    if root.overdue:
        sentence = f"It is overdue: no execution has succeeded in time. {found.sentence}"
        found = found._replace(sentence=sentence, action=found.action or "fire")
    if trigger.enabled and trigger.due_at and not hub.has("beat"):
        sentence = f"{found.sentence} No scheduler is running, so nothing that comes due is started."
        return Why(sentence, "see-workers", found.execution)
    return found


def _reasons(trigger: Trigger, root: Trigger, now: datetime, hub: Health) -> Iterator[Why]:
    """The most important first."""
    first = next_held(root, now)
    held = f" It holds {count(root.held, 'event')}.{first}" if root.held else ""
    runs, pauses = Execution.objects.filter(trigger=root).order_by("-id"), Pauses.load()
    # Runs that overlap may end in any order, so the newest need not be the one that set its status.
    last = runs.filter(Share(1, status=root.last_status)).first() if root.last_status else None
    cause = f": {last.failure}" if last and last.failure else "."
    if unreadable := trigger.settings.unreadable or root.settings.unreadable or root.job.settings.unreadable:
        yield Why(f"{unreadable}{held}", "edit")
    if root.pk in hub.full_trigger_ids:
        losing = f"It is losing events. {rules.FILLED_BY_WAITING}{held}"
        yield Why(losing) if root.enabled else Why(f"{losing} It is paused.", "enable")
    if trigger.enabled and root.job.in_maintenance(now):
        for hold in Maintenance.objects.in_force(now).covering(root.job.namespace).order_by("-ends_at"):
            # Whoever sees the trigger need not see its job's namespace.
            told = hold.sentence if hold.namespace in ("", root.namespace) else "Its job is held for maintenance."
            yield Why(f"{told}{held}")
    if not trigger.enabled:
        yield Why(f"It {trigger.pause_reason or 'is paused.'}{held}", "enable")
    if composite := pauses.around(trigger):
        yield Why(f"Its composite {composite} is paused.")
    if trigger.error:
        yield Why(
            f"It failed: {trigger.error.rstrip('.')}.", "evaluate" if isinstance(trigger.settings, Polling) else "edit"
        )
    if blocking := pauses.blocking(trigger):
        yield Why(f"It cannot fire by itself: {', and '.join(blocking[:MOST_NAMED])}.{held}")
    if isinstance(trigger.settings, Polling) and polls.backlog_is_full(root, root.job):
        yield Why(f"It checks for nothing new until its job's backlog is below the limit.{held}", "see-workers")
    if root.unfinished and (unfinished := runs.filter(Share(0.000001, status__in=UNFINISHED)).last()):
        yield _unfinished(unfinished, now, hub, held)
    ledger_full = hub.ledger_share >= 1 or root.job_id in hub.full_job_ids
    if obstacle := pacing.first(pacing.obstacles(root, root.job, now, ledger_full=ledger_full)):
        ends = (
            f", for another {roughly(obstacle.until - now)}" if obstacle.until and obstacle.reason != "capacity" else ""
        )
        if obstacle.reason == "cooldown":
            blame = f" The last one ended with{cause}" if root.failures and cause != "." else ""
            yield Why(f"{obstacle.message[:-1]}{ends}.{blame}{held}", "reset-cooldown", last)
        yield Why(f"{obstacle.message[:-1]}{ends}.{held}")
    if first:
        yield Why(held.strip())
    if root.held and root.release_at:
        yield Why(
            f"It holds {count(root.held, 'event')}, and the next is released in {roughly(root.release_at - now)}."
        )
    waiting = _waits_for(trigger, now, hub)
    if last and root.failed and last.status in FAILURES:
        ended = "failed" if last.status == "failed" else "is uncertain"
        which = "Its last execution" if last == runs.first() else "The execution that ended last"
        yield Why(f"{which} {ended}{cause} {waiting.sentence}", "see-execution", last)
    yield waiting


def _unfinished(execution: Execution, now: datetime, hub: Health, held: str) -> Why:
    if execution.status in IN_PROGRESS:
        state = f"has waited for {execution.waiting_for}" if execution.waiting_for else "has been running"
        sentence = f"Its execution {state} for {roughly(now - (execution.started_at or now))}"
        sentence += ", which is far longer than usual." if execution.overdue else "."
    elif place := wait_for_pool(execution, now):
        sentence = f"Its execution waits for {place}."
    elif not hub.serves(execution.queue):
        return Why(f"Its execution is queued, and no worker serves the queue '{execution.queue}'.{held}", "see-workers")
    elif execution.blocked:
        sentence = f"Its execution waits its turn: the job runs at most {execution.settings.concurrency} at a time."
    elif execution.attempts and execution.run_at:
        sentence = (
            f"Attempt {execution.attempts} of its execution failed; the next is in {roughly(execution.run_at - now)}."
        )
    else:
        sentence = "Its execution is queued for a worker."
    return Why(sentence + held, "see-execution", execution)


def _waits_for(trigger: Trigger, now: datetime, hub: Health) -> Why:
    settings = trigger.settings
    tree = [trigger, *Trigger.objects.below(trigger)] if (trigger.root or trigger).waiting else []
    if joins := open_joins(tree):
        return Why(_open_joins(joins))
    turned_away = _last_turned_away(trigger, now)
    if trigger.next_check_at:
        soon = roughly(trigger.next_check_at - now)
        if isinstance(settings, Polling):
            return _next_poll(trigger, settings, soon, hub)
        at, left_out = f"{trigger.next_check_at:%Y-%m-%d %H:%M:%S} UTC", _days_left_out(trigger, now)
        return Why(f"It waits for its next slot, at {at}, in {soon}.{left_out}{turned_away}")
    if trigger.type == "manual":
        return Why(f"It waits to be fired by hand.{turned_away}", "fire")
    return Why(f"It waits for {_awaited(settings)}.{turned_away}")


def _days_left_out(trigger: Trigger, now: datetime) -> str:
    """A sentence on the days that calendars leave out. It includes today, to explain why nothing ran this morning."""
    schedule, slot = trigger.settings, trigger.next_slot
    if not (isinstance(schedule, Schedule) and schedule.calendars and slot):
        return ""
    days = list(islice(schedule.left_out(now - timedelta(days=1), slot, slot), 4))
    listed = "; ".join(f"{day} ({occasion})" for day, occasion in days[:3])
    return f" It leaves out {listed}{' and more' * (len(days) > 3)}." if days else ""


def _next_poll(trigger: Trigger, settings: Polling, soon: str, hub: Health) -> Why:
    poll = Poll.objects.filter(trigger=trigger).first() or Poll()
    if poll.requested_at is None:
        return Why(f"It {settings.waits_at(poll.cursor)}, and checks again in {soon}.", "evaluate")
    if hub.processes and not hub.serves(poll.queue):
        return Why(f"Its check is due, and no worker serves the queue '{poll.queue}'.", "see-workers")
    return Why("A worker is checking its source.")


def _awaited(settings: TriggerSettings) -> str:
    if not isinstance(settings, Joining):
        return settings.awaited()
    same = f", for the same {' and '.join(settings.key)}" if settings.key and settings.join else ""
    return "".join(phrase.text for phrase in condition(settings)) + same


def _last_turned_away(trigger: Trigger, now: datetime) -> str:
    """A sentence on the latest event if it was refused or skipped. Otherwise empty."""
    last = Decision.objects.of(trigger).order_by("-id").first()
    for tally in Tally.objects.filter(trigger=trigger, kind="unauthorized"):
        at = datetime.fromisoformat(tally.latest[-1]["at"])
        if last is None or at > last.created_at:
            return f" The last request, {roughly(now - at)} ago, was refused: {tally.latest[-1]['message']}"
    if last and last.status in ("refused", "skipped") and last.reason not in ("merged", "replay"):
        return f" The last event, {roughly(now - last.created_at)} ago, was {last.status}: {last.message}"
    return ""


def _open_joins(joins: list[OpenJoin]) -> str:
    def described(join: OpenJoin) -> str:
        key = ", ".join(f"{name} {value}" for name, value in join.key.items())
        has = ", ".join(arrival.input for arrival in join.arrived)
        return f"It waits for {', '.join(join.missing)}{f' for {key}' if key else ''}; it has {has}."

    if len(joins) == 1:
        return described(joins[0])
    some = "at least " if sum(len(join.arrived) for join in joins) >= MOST_SHOWN else ""
    oldest = f"; these are the oldest {MOST_NAMED}" if len(joins) > MOST_NAMED else ""
    return " ".join([f"It has {some}{count(len(joins), 'open join')}{oldest}.", *map(described, joins[:MOST_NAMED])])
