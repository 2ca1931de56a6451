"""What an execution's final status means for its job and trigger."""

from datetime import datetime

from triggerhub.engine.admission import arming, holding, pacing
from triggerhub.engine.store import audit, notices
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Execution, Job, Trigger
from triggerhub.models.trigger import FAILURES
from triggerhub.values.roles import HUB

LETTERS = {"success": "s", "failed": "f", "stopped": "x", "uncertain": "u"}


def note_result(unit: UnitOfWork, owner: Job | Trigger, execution: Execution) -> None:
    owner.last_status = execution.status
    if execution.status == "success":
        owner.last_success_at = unit.now
        arming.expect(unit, owner)


def pace(unit: UnitOfWork, trigger: Trigger, execution: Execution) -> None:
    """Count the result, start the cooldown, and go on with what is held."""
    failed = execution.status in FAILURES
    if execution.status == "success":
        _note_success(unit, trigger, execution)
    trigger.failures += failed
    trigger.recent = (trigger.recent + LETTERS[execution.status])[-20:]
    note_result(unit, trigger, execution)
    rest = pacing.rest_after(trigger, failed)
    if rest and (failed or not holding.batch_goes_on(unit, trigger)):
        trigger.cooldown_until = unit.now + rest
    limit = trigger.settings.pause_after_failures
    if failed and limit and trigger.failures >= limit and trigger.enabled:
        arming.set_enabled(unit, trigger, False)
        audit.note(unit, HUB.name, "disable", trigger, failures=trigger.failures)
        message = f"Trigger {trigger.name} paused itself after {trigger.failures} failures in a row."
        notices.about_trigger(unit, "trigger.failed", trigger, message, execution.depth)
    holding.release(unit, trigger)


def _note_success(unit: UnitOfWork, trigger: Trigger, execution: Execution) -> None:
    if trigger.overdue or trigger.failures:
        message = f"Trigger {trigger.name} has recovered."
        notices.about_trigger(unit, "trigger.recovered", trigger, message, execution.depth)
    trigger.failures = 0
    if "slot" in execution.details:
        slot = datetime.fromisoformat(execution.details["slot"])
        trigger.last_success_slot = max(trigger.last_success_slot or slot, slot)
