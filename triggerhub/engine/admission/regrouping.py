"""Reassigns held events and unfinished executions to keys and batches, after an edit or a discard."""

from triggerhub.engine.admission import gathering
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import GATHERING
from triggerhub.models import Decision, Execution, Trigger, TriggerKey, bulk
from triggerhub.triggers import TriggerSettings
from triggerhub.values.statuses import UNFINISHED


def redefined(unit: UnitOfWork, trigger: Trigger, old: TriggerSettings | None) -> None:
    """Regroup if `per` or `batch` has changed. `old` is None if the earlier definition could not be read."""
    new = trigger.settings
    other_keys = set(old.per) != set(new.per) if old else bool(new.per) or trigger.keys.exists()
    if other_keys:
        rekey(unit, trigger)
    if other_keys or old is None or old.batch != new.batch:
        rebatch(unit, trigger)


def rekey(unit: UnitOfWork, trigger: Trigger) -> None:
    """Derive all keys again. The old keys' cooldowns and failures are dropped, as they do not apply to the new ones."""
    job, held = unit.jobs[trigger.job_id], unit.held(trigger)
    unfinished = list(Execution.objects.filter(trigger=trigger, status__in=UNFINISHED))
    unfinished = [unit.groups.get(execution.id, execution) for execution in unfinished]
    trigger.keys.all().delete()
    unit.keys = {id: key for id, key in unit.keys.items() if key.trigger_id != trigger.pk}
    trigger.failing_keys, trigger.failures, trigger.cooldown_until = 0, 0, None

    def key_for(arguments: dict[str, object], backfill: object) -> TriggerKey:
        blank = TriggerKey.blank(trigger, job, arguments, backfill)
        return unit.keys.setdefault(blank.pk, blank)

    rows: list[Decision | Execution] = [*held, *unfinished]
    for row in rows:
        row.key_id = None
    if trigger.settings.per:
        for decision in held:
            key = key_for(decision.arguments, decision.backfill)
            key.held, decision.key_id = key.held + 1, key.pk
        for execution in unfinished:
            key = key_for(execution.arguments, execution.backfill_id)
            key.unfinished, execution.key_id = key.unfinished + 1, key.pk
    bulk.update(held, ("key_id",))
    bulk.update(unfinished, ("key_id",))


def rebatch(unit: UnitOfWork, trigger: Trigger) -> None:
    """Form the batches again, as if the held events had arrived under the present settings."""
    if not trigger.held:
        return
    settings = trigger.settings.batch
    held = sorted(unit.held(trigger, backfill=0), key=lambda decision: decision.id)
    for decision in held:
        if decision.details.pop("batch", None) or decision.batch_id or (settings and decision.reason in GATHERING):
            decision.batch_id, decision.open_batch, decision.ready_at = None, None, decision.created_at
        if settings:
            decision.arguments = settings.listed(decision.arguments)
        unit.touch(decision)
    for decision in held if settings else ():
        if not decision.force:
            gathering.add_to_batch(unit, trigger, decision)
