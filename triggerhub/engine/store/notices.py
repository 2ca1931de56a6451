"""The events that the hub emits about its own work."""

from functools import partial
from typing import Any

from django.db.models import QuerySet

from triggerhub.engine.store.subscriptions import subscribers, topics_of
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Execution, Job, Source, Trigger
from triggerhub.models.links import link
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.events import EVENT_OF_STATUS, GROUP_EVENTS, Notice
from triggerhub.values.masked_outputs import marked
from triggerhub.values.roles import EVERYWHERE
from triggerhub.values.statuses import Status

PHRASES: dict[str, str] = {
    Status.SUCCESS: "succeeded",
    Status.FAILED: "failed",
    Status.STOPPED: "was stopped",
    Status.UNCERTAIN: "is uncertain",
}


def of_end(unit: UnitOfWork, execution: Execution) -> Notice[Execution]:
    failure = execution.failure
    message = f"Job {execution.job_name} {PHRASES[execution.status]}{f': {failure}' if failure else '.'}"
    if not execution.is_group:
        return _of_execution(EVENT_OF_STATUS[execution.status], execution, message)
    notice = _of_execution(GROUP_EVENTS[execution.status], execution, message)
    if subscribers(unit, topics_of(notice.type, execution.job_address)):
        unit.flush()
        latest = {row[0]: row for row in _items()(groups=[execution.id])}
        notice.payload["items"] = [
            {"index": index, "execution_id": str(id), "status": status, "arguments": arguments}
            | {"outputs": marked(outputs, details)}
            for index, id, status, arguments, outputs, details in latest.values()
        ]
    return notice


@prepared
def _items() -> QuerySet[Execution, Any]:
    items = Execution.objects.filter(group__among=Param("groups")).order_by("item", "id")
    return items.values_list("item", "id", "status", "arguments", "outputs", "details")


def about_execution(unit: UnitOfWork, type: str, execution: Execution, message: str) -> None:
    unit.notices.append(_of_execution(type, execution, message))


def _of_execution(type: str, execution: Execution, message: str) -> Notice[Execution]:
    payload = {
        "message": message,
        "job": execution.job_name,
        "trigger": execution.trigger_name or None,
        "source": execution.details.get("source"),
        "execution_id": str(execution.id),
        "status": execution.status,
        "arguments": execution.arguments,
        "outputs": marked(execution.outputs, execution.details),
        "error": execution.details.get("error"),
        "last_line": execution.details.get("last_line"),
    }
    url = partial(link, f"executions/{execution.id}/")
    return Notice(type, execution.namespace, payload, url, execution.trigger_id, execution, execution.depth + 1)


def about_trigger(unit: UnitOfWork, type: str, trigger: Trigger, message: str, depth: int = 0, **more: Any) -> None:
    job = unit.jobs[trigger.job_id]
    payload = {"message": message, "trigger": trigger.name, "job": job.name, **more}
    url = partial(link, f"triggers/{trigger.pk}/")
    unit.notices.append(Notice(type, trigger.namespace, payload, url, trigger.root_id or trigger.pk, depth=depth + 1))


def about_job(unit: UnitOfWork, type: str, job: Job, message: str) -> None:
    unit.notices.append(
        Notice(type, job.namespace, {"message": message, "job": job.name}, partial(link, f"jobs/{job.pk}/"))
    )


def about_source(unit: UnitOfWork, type: str, source: Source, message: str, **more: Any) -> None:
    payload = {"message": message, "source": source.name, **more}
    unit.notices.append(Notice(type, source.namespace, payload, partial(link, f"sources/{source.pk}/")))


def about_hub(unit: UnitOfWork, type: str, message: str) -> None:
    unit.notices.append(Notice(type, EVERYWHERE, {"message": message}, partial(link, "executions/")))


def trigger_broke(
    unit: UnitOfWork, trigger: Trigger, cause: str, depth: int = 0, quietly: bool = False, **more: Any
) -> None:
    """Mark the trigger and its enclosing composites as failed, until it next works."""
    for broken in unit.lineage(trigger):
        broken.error = cause
    if not quietly:
        about_trigger(unit, "trigger.failed", trigger, f"Trigger {trigger.name} failed: {cause}", depth, **more)


def trigger_works(unit: UnitOfWork, trigger: Trigger, depth: int = 0) -> None:
    if trigger.error:
        forget_error(unit, trigger)
        about_trigger(unit, "trigger.recovered", trigger, f"Trigger {trigger.name} works again.", depth)


def forget_error(unit: UnitOfWork, trigger: Trigger) -> None:
    cause = trigger.error
    for node in unit.lineage(trigger):
        node.error = "" if node.error == cause else node.error
