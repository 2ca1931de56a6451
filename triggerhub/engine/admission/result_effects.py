"""What an execution's final status means for its job and trigger, and the events that it raises."""

import logging

from django.db import Error as DatabaseError

from triggerhub.engine.admission import arming, holding, keys, pacing
from triggerhub.engine.runs import groups
from triggerhub.engine.store import audit, cursors, notices
from triggerhub.engine.store.unit_of_work import Ended, UnitOfWork
from triggerhub.jobs.run import Outcome
from triggerhub.models import Execution, Job, Poll, Trigger, TriggerKey
from triggerhub.triggers.polling import Polling
from triggerhub.values.roles import HUB
from triggerhub.values.statuses import FAILURES, LETTERS, Status

logger = logging.getLogger(__name__)


def apply(unit: UnitOfWork) -> None:
    unit.load_keys_of(ended.execution for ended in unit.ended)
    while unit.ended:
        _apply(unit, unit.ended.popleft())


def _apply(unit: UnitOfWork, ended: Ended) -> None:
    execution, outcome, earlier_status = ended
    job, trigger = unit.jobs.get(execution.job_id), unit.triggers.get(execution.trigger_id or 0)
    if job and execution.status in FAILURES and earlier_status not in FAILURES:
        job.total_failures += 1
    if earlier_status:  # A late result must not change the state of a job or trigger that has run again since.
        ended_later = Execution.objects.filter(pk__gt=execution.id, finished_at__isnull=False)
        job = None if job and ended_later.filter(job=job).exists() else job
        trigger = None if trigger and ended_later.filter(trigger=trigger).exists() else trigger
    if trigger and earlier_status:
        trigger.failures = max(0, trigger.failures - 1)
        trigger.recent = "".join(trigger.recent.rsplit(LETTERS[earlier_status], 1))
    elif trigger:
        trigger.unfinished -= 1
    key = keys.of_result(unit, trigger, execution, late=bool(earlier_status)) if trigger else None
    if not groups.fails_again(execution):
        unit.notices.append(notices.of_end(unit, execution))
    if execution.group_id:
        groups.item_ended(unit, execution)
    for type, message in outcome.events.items():
        notices.about_execution(unit, type, execution, message)
    if job and not execution.group_id:
        _note_result(unit, job, execution)
    if trigger:
        try:
            _pace(unit, trigger, key, execution)
            _return_marks(unit, execution, outcome)
        except DatabaseError:
            raise
        except Exception as error:  # A broken trigger must not keep the result from being stored.
            logger.exception("Trigger %s could not take a result", trigger)
            notices.trigger_broke(unit, trigger, f"It could not take a result: {error}")


def _note_result(unit: UnitOfWork, owner: Job | Trigger, execution: Execution) -> None:
    owner.last_status = execution.status
    if execution.status == Status.SUCCESS:
        owner.last_success_at = unit.now
        arming.expect(unit, owner)


def _pace(unit: UnitOfWork, trigger: Trigger, key: TriggerKey | None, execution: Execution) -> None:
    """Count the result, start the cooldown, and go on with what is held."""
    failed = execution.status in FAILURES
    if execution.status == Status.SUCCESS:
        _note_success(unit, trigger, key, execution)
    if key:
        keys.count_result(trigger, key, execution.status, unit.now)
    trigger.failures, trigger.failure_accepted = trigger.failures + failed, False
    trigger.recent = (trigger.recent + LETTERS[execution.status])[-20:]
    _note_result(unit, trigger, execution)
    cooldown = pacing.cooldown_after(trigger, key or trigger, failed)
    if cooldown and (failed or not holding.backlog_goes_on(unit, key or trigger)):
        if key:
            keys.cool_until(unit, trigger, key, unit.now + cooldown)
        else:
            trigger.cooldown_until = unit.now + cooldown
    limit = trigger.settings.pause_after_failures
    if failed and limit and trigger.failures >= limit and trigger.enabled:
        arming.set_enabled(unit, trigger, False)
        audit.note(unit, HUB.name, "disable", trigger, failures=trigger.failures)
        streak = f"{trigger.failures} failures in a row" if trigger.failures > 1 else "a failure"
        trigger.pause_reason = f"paused itself after {streak}{f': {execution.failure}' if execution.failure else '.'}"
        message = f"Trigger {trigger.name} {trigger.pause_reason}"
        notices.about_trigger(unit, "trigger.failed", trigger, message, execution.depth)
    holding.release_held(unit, trigger, unit.key(key) if key else trigger)


def _note_success(unit: UnitOfWork, trigger: Trigger, key: TriggerKey | None, execution: Execution) -> None:
    if trigger.overdue or (key.failures and trigger.failing_keys == 1 if key else trigger.failures):
        message = f"Trigger {trigger.name} has recovered."
        notices.about_trigger(unit, "trigger.recovered", trigger, message, execution.depth)
    trigger.failures = 0
    if execution.slot:
        trigger.last_success_slot = max(trigger.last_success_slot or execution.slot, execution.slot)


def _return_marks(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    """Tell each polling trigger that produced the execution's event how the execution ended."""
    if not execution.marks:
        return
    unit.lock(map(int, execution.marks))
    may_repeat = outcome.status == Status.FAILED and outcome.may_repeat
    for id, mark in execution.marks.items():
        trigger = unit.triggers.get(int(id))
        if trigger and isinstance(trigger.settings, Polling):
            before = Poll.cursor_of(trigger)
            after = trigger.settings.after_run(before, mark, outcome.status == Status.SUCCESS, may_repeat)
            if after != before:
                cursors.replace(unit, trigger, after)
                if may_repeat and trigger.next_check_at and (root := unit.root(trigger)).cooling_down(unit.now):
                    trigger.next_check_at = root.cooldown_until
