"""Failures and cooldowns of a trigger with `per`, which are counted for each key.

The trigger shows as failed while any key has failures, and as cooling down until the last key's cooldown ends.
"""

from datetime import datetime

from triggerhub.engine.admission import pacing
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Execution, Trigger, TriggerKey
from triggerhub.values.statuses import FAILURES, Status


def of_result(unit: UnitOfWork, trigger: Trigger, execution: Execution, late: bool) -> TriggerKey | None:
    """Return the key of a finished execution, and lower its count of unfinished ones.

    A late result replaces an uncertain one, so it takes back the failure that was counted then.
    """
    if not trigger.settings.per:
        return None
    if late:  # The key's row may have been removed since, so it is derived again.
        key = unit.key(TriggerKey.blank(trigger, unit.jobs[trigger.job_id], execution.arguments, execution.backfill_id))
        set_failures(trigger, key, max(0, key.failures - 1))
        return key
    if stored := unit.key_of(execution):
        stored.unfinished -= 1
    return stored


def count_result(trigger: Trigger, key: TriggerKey, status: str, now: datetime) -> None:
    set_failures(trigger, key, 0 if status == Status.SUCCESS else key.failures + (status in FAILURES))
    if status in FAILURES:  # Failures are forgotten some time after this, even if they start no cooldown.
        key.cooldown_until = max(key.cooldown_until or now, now)


def set_failures(trigger: Trigger, key: TriggerKey, failures: int) -> None:
    trigger.failing_keys += bool(failures) - bool(key.failures)
    key.failures = failures


def cool_until(unit: UnitOfWork, trigger: Trigger, key: TriggerKey, until: datetime) -> None:
    was_last, key.cooldown_until = key.cooldown_until == trigger.cooldown_until, until
    if trigger.cooldown_until is None or trigger.cooldown_until <= until:
        trigger.cooldown_until = until
    elif was_last:
        trigger.cooldown_until = unit.last_cooldown(trigger)


def reset(unit: UnitOfWork, trigger: Trigger, key: TriggerKey) -> None:
    set_failures(trigger, key, 0)
    cool_until(unit, trigger, key, unit.now)


def reset_all(unit: UnitOfWork, trigger: Trigger) -> None:
    """Reset every key in one query. The unit of work must have loaded none, or it would write their old state back."""
    trigger.keys.update(failures=0, cooldown_until=unit.now, due_at=unit.now)
    trigger.failing_keys = 0


def rewind(unit: UnitOfWork, trigger: Trigger) -> None:
    """Shorten the keys' cooldowns after the clock was set back, so that none is longer than a full cooldown."""
    cooling = {key.pk: key for key in trigger.keys.filter(cooldown_until__gt=unit.now)}
    unit.keys = cooling | unit.keys
    for key in map(unit.keys.__getitem__, cooling):
        latest = unit.now + pacing.cooldown_after(trigger, key, bool(key.failures))
        key.cooldown_until = min(key.cooldown_until or latest, latest)
    trigger.cooldown_until = unit.last_cooldown(trigger)
