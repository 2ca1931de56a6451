"""Whether a trigger may fire now, and how long its cooldown is. Pure functions of its state and the time."""

from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta

from django.conf import settings

from triggerhub.engine.store.verdict import Verdict, held
from triggerhub.models import Job, Trigger, TriggerKey
from triggerhub.models.maintenance import UNTIL_RELEASED
from triggerhub.models.trigger_key import TriggerOrKey
from triggerhub.values.durations import format_duration
from triggerhub.values.limits import back_off
from triggerhub.values.statuses import Reason

LOOK_AGAIN = timedelta(seconds=5)
LEDGER_IS_FULL = "The ledger is full."


def obstacles(
    trigger: Trigger,
    job: Job,
    now: datetime,
    key: TriggerKey | None = None,
    *,
    max_parallel: int = 0,
    force: bool = False,
    ledger_full: bool = False,
    runs: int = 1,
) -> Iterator[tuple[str, Verdict | None]]:
    """Yield each check's name, with a verdict if it would hold an event."""
    owner = _owner(trigger, key)
    if trigger.settings.unreadable:
        yield "definition", held(Reason.UNAVAILABLE, trigger.settings.unreadable, now + LOOK_AGAIN)
    yield "enabled", None if trigger.enabled else held(Reason.DISABLED, "The trigger is paused.")
    if job.in_maintenance(now) and trigger.pk:  # A direct run has no trigger to hold it, so it stays queued.
        until = None if job.maintenance_until == UNTIL_RELEASED else job.maintenance_until
        yield "maintenance", held(Reason.MAINTENANCE, "Its job is held for maintenance.", until)
    yield "window", None if force else _window(trigger, now)
    yield "cooldown", None if force else _cooldown(owner, now)
    yield "running", _running(trigger, owner, max_parallel)
    yield "daily_limit", daily_limit(trigger, job, now, runs)
    yield "capacity", _capacity(trigger, owner, job, now, ledger_full)


def first(checks: Iterable[tuple[str, Verdict | None]]) -> Verdict | None:
    return next((verdict for _, verdict in checks if verdict), None)


def busy(trigger: Trigger, now: datetime) -> Verdict | None:
    owner = _owner(trigger, None)
    return _cooldown(owner, now) or _running(trigger, owner, max_parallel=0)


def _owner(trigger: Trigger, key: TriggerKey | None) -> TriggerOrKey:
    """The row whose cooldown and counts apply. With `per` and no key that is a blank key, which is never busy."""
    return key or (TriggerKey() if trigger.settings.per else trigger)


def _subject(owner: TriggerOrKey) -> str:
    return "The trigger" if isinstance(owner, Trigger) else "Its key"


def _window(trigger: Trigger, now: datetime) -> Verdict | None:
    window = trigger.settings.window
    if window and (opens := window.next_open(now)) > now:
        return held(Reason.WINDOW, "The trigger's window is closed.", opens)
    return None


def _cooldown(owner: TriggerOrKey, now: datetime) -> Verdict | None:
    if not owner.cooling_down(now):
        return None
    cause = {0: "its last execution", 1: "a failure"}.get(owner.failures, f"{owner.failures} failures in a row")
    return held(Reason.COOLDOWN, f"{_subject(owner)} is cooling down after {cause}.", owner.cooldown_until)


def _running(trigger: Trigger, owner: TriggerOrKey, max_parallel: int) -> Verdict | None:
    if (max_parallel or trigger.settings.busy_policy != "allow") and owner.unfinished >= max(max_parallel, 1):
        return held(Reason.RUNNING, f"An execution of this {owner._meta.verbose_name} is still unfinished.")
    return None


def daily_limit(trigger: Trigger, job: Job, now: datetime, runs: int = 1) -> Verdict | None:
    """A `for_each` group counts once for its trigger, and `runs` times for its job."""
    for noun, owner, more in (("trigger", trigger, 1), ("job", job, runs)):
        limit = owner.settings.limits.max_runs_per_day
        if limit and owner.runs_today(now) + min(more, limit) > limit:
            midnight = datetime.combine(now.date() + timedelta(days=1), time(0), now.tzinfo)
            state = "has had its" if owner.runs_today(now) >= limit else f"has no room for {more:,} items among its"
            return held(Reason.DAILY_LIMIT, f"The {noun} {state} {limit} runs for this UTC day.", midnight)
    return None


def _capacity(trigger: Trigger, owner: TriggerOrKey, job: Job, now: datetime, ledger_full: bool) -> Verdict | None:
    limit = trigger.settings.limits.max_concurrency
    if limit and owner.unfinished >= limit:
        return held(Reason.CAPACITY, f"{_subject(owner)} runs at most {limit} at a time.")
    if job.unfinished >= settings.HUB_MAX_BACKLOG:
        return held(Reason.CAPACITY, "The job's backlog is full.", now + LOOK_AGAIN)
    if ledger_full and not job.settings.urgent:
        return held(Reason.CAPACITY, LEDGER_IS_FULL, now + LOOK_AGAIN)
    return None


def delayed(trigger: Trigger, now: datetime) -> Verdict | None:
    if delay := trigger.settings.delay:
        return held(Reason.DELAY, f"Each event is held for {format_duration(delay, ' ')}.", now + delay)
    if debounce := trigger.settings.debounce:
        quiet = format_duration(debounce.quiet, " ")
        return held(Reason.DEBOUNCE, f"It runs when no event has come for {quiet}.", now + debounce.quiet)
    if batch := trigger.settings.batch:
        message = f"It is in a batch that runs with {batch.size:,} events or after {format_duration(batch.wait, ' ')}."
        return held(Reason.BATCH, message, now + batch.wait)
    return None


def cooldown_after(trigger: Trigger, owner: TriggerOrKey, failed: bool) -> timedelta:
    """The cooldown after an execution. `owner.failures` must already include that execution."""
    own = trigger.settings
    if not failed:
        return own.cooldown
    longest = timedelta(seconds=own.max_cooldown)
    return back_off(own.cooldown, owner.failures, longest) if own.cooldown_on_failure else timedelta(0)
