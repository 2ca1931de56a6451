"""A firing with `for_each` is a group: an execution that runs nothing, and waits for one execution per item.

The group counts for its trigger, as one firing. The items count for the job, and belong to no trigger.
"""

from typing import Any
from uuid import UUID

from pydantic_core import to_json

from triggerhub.engine.runs import backfills, queueing
from triggerhub.engine.store.unit_of_work import Ended, UnitOfWork
from triggerhub.engine.store.verdict import QUEUED
from triggerhub.jobs import JobSettings
from triggerhub.jobs.run import Outcome
from triggerhub.models import Decision, Execution, Job, Trigger, TriggerKey
from triggerhub.models.django_internals import copied_row
from triggerhub.models.execution import ALONE, PENDING
from triggerhub.values.brief import count
from triggerhub.values.fan_out import MAX_GROUP_BYTES, item_error
from triggerhub.values.parameters import ArgumentError, accept_values
from triggerhub.values.statuses import LETTERS, Status
from triggerhub.values.tracing import TRACEPARENT

ITEM = "item"  # The kind of an item's decision.


def arguments_of(job: JobSettings, shared: dict[str, Any], items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the complete arguments of each item. Raises ArgumentError if any item does not fit the job."""
    if len(to_json(shared)) * len(items) + len(to_json(items)) > MAX_GROUP_BYTES:
        raise ArgumentError(f"The arguments of all items come to more than {MAX_GROUP_BYTES >> 20} MiB.")
    if (limit := job.limits.max_runs_per_day) and len(items) > limit:
        raise ArgumentError(f"It has {len(items):,} items, and the job takes {limit:,} runs a day.")
    complete = []
    for index, item in enumerate(items):
        try:
            complete.append(job.complete_arguments(shared | accept_values(job.parameters, item)))
        except ArgumentError as error:
            raise item_error(index, error) from None
    return complete


def queue(unit: UnitOfWork, decision: Decision, trigger: Trigger, job: Job) -> None:
    """Queue the decision's work: one execution, a group, or a redrive of one item of a group."""
    if decision.items is not None:
        _open(unit, decision, trigger, job, decision.items)
        return
    execution = queueing.queue(unit, decision, trigger, job)
    if place := decision.details.get("item_of"):
        _replace_item(unit, execution, UUID(place[0]), place[1])


def _open(unit: UnitOfWork, decision: Decision, trigger: Trigger, job: Job, items: list[dict[str, Any]]) -> None:
    arguments = arguments_of(job.settings, decision.arguments, items)
    group = queueing.execution_for(unit, decision, trigger, job)
    from_items = {*trigger.settings.item_map, *(name for item in items for name in item)}
    group.arguments = {
        name: decision.arguments.get(name, parameter.default)
        for name, parameter in job.settings.parameters.items()
        if name in decision.arguments or name not in from_items
    }
    group.status, group.started_at, group.progress = Status.WAITING, unit.now, {"items": PENDING * len(items)}
    unit.groups[group.id], decision.execution_id = group, group.id
    unit.record(group)
    queueing.count_for_trigger(unit, decision, trigger, group)
    _queue_items(unit, decision, trigger, job, arguments)
    _end_if_whole(unit, group)


def _queue_items(
    unit: UnitOfWork, firing: Decision, trigger: Trigger, job: Job, arguments: list[dict[str, Any]]
) -> None:
    """Queue an execution for each item. Each gets a decision too, because the ledger stores executions under those."""
    decided = Decision(
        namespace=firing.namespace,
        job_id=job.pk,
        trigger_name=firing.trigger_name,
        kind=ITEM,
        details={key: firing.details[key] for key in (ALONE, TRACEPARENT) if key in firing.details},
        caused_by_id=firing.caused_by_id,
        depth=firing.depth,
        ready_at=unit.now,
        created_at=unit.now,
        decided_at=unit.now,
        **QUEUED._asdict(),
    )
    queued = queueing.execution_for(unit, decided, trigger, job)
    queued.trigger_id, queued.group_id, queued.recurs = None, firing.execution_id, False
    for index, values in enumerate(arguments):
        own = {"event_id": f"{firing.event_id}#{index}", "arguments": values}
        decision = copied_row(decided, id=unit.new_id(unit.now), execution_id=unit.new_id(unit.now), **own)
        item = copied_row(queued, id=decision.execution_id, decision_id=decision.id, item=index, **own)
        item.details, item.steps = dict(queued.details), []
        unit.record(decision)
        queueing.enqueue(unit, item, job)


def _replace_item(unit: UnitOfWork, execution: Execution, group_id: UUID, index: int) -> None:
    if (group := unit.group(group_id)) is None:  # The group has been archived, so the item runs alone.
        return
    assert group.progress is not None
    execution.group_id, execution.item = group.id, index
    execution.trigger_name, execution.trigger_type = group.trigger_name, group.trigger_type
    unit.lock([group.trigger_id])
    trigger = unit.triggers.get(group.trigger_id or 0)
    execution.timeout_ms = (trigger and trigger.settings.limits.timeout_ms) or execution.timeout_ms
    group.progress.setdefault("redriven", {})[str(index)] = str(execution.id)
    if ALONE not in execution.details:
        group.details.pop(ALONE, None)
    elif group.finished:
        group.details[ALONE] = True
    _mark(unit, group, index, PENDING)


def item_ended(unit: UnitOfWork, execution: Execution) -> None:
    """Record an item's status in its group, also if the result came late. Only the item's latest redrive counts."""
    assert execution.group_id and execution.item is not None
    group = unit.group(execution.group_id)
    if group and group.progress is not None:
        latest = group.progress.get("redriven", {}).get(str(execution.item), str(execution.id))
        if latest == str(execution.id):
            _mark(unit, group, execution.item, LETTERS[execution.status])


def _mark(unit: UnitOfWork, group: Execution, index: int, letter: str) -> None:
    assert group.progress is not None
    letters = group.progress["items"]
    if letters[index] == letter:
        return
    group.progress["items"] = letters[:index] + letter + letters[index + 1 :]
    unit.touch(group)
    if group.finished:
        _reopen(unit, group)
    _end_if_whole(unit, group)


def _reopen(unit: UnitOfWork, group: Execution) -> None:
    assert group.progress is not None
    backfills.count_result(group.backfill_id, group.status, -1)
    group.progress["ended_as"] = group.status
    group.status, group.finished_at, group.stop_requested = Status.WAITING, None, False
    group.details.pop("error", None)
    unit.lock([group.trigger_id])
    if trigger := unit.triggers.get(group.trigger_id or 0):
        trigger.unfinished += 1
        group.key_id = None
        if trigger.settings.per:  # Its key's row may have been removed since.
            key = unit.key(TriggerKey.blank(trigger, unit.jobs[trigger.job_id], group.arguments, group.backfill_id))
            key.unfinished, group.key_id = key.unfinished + 1, key.pk


def _end_if_whole(unit: UnitOfWork, group: Execution) -> None:
    assert group.progress is not None
    letters = group.progress["items"]
    if PENDING in letters:
        return
    others = len(letters) - letters.count(LETTERS[Status.SUCCESS])
    group.status, group.finished_at = Status.FAILED if others else Status.SUCCESS, unit.now
    if others:
        group.details["error"] = f"{others:,} of {count(len(letters), 'item')} did not succeed."
    backfills.count_result(group.backfill_id, group.status)
    unit.lock([group.trigger_id])
    unit.ended.append(Ended(group, Outcome(Status(group.status))))


def fails_again(group: Execution) -> bool:
    """Whether a group has failed again after a redrive.

    Its listeners were told the first time, and are not told again.
    """
    return group.progress is not None and group.status == group.progress.get("ended_as") == Status.FAILED
