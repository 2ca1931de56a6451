"""An execution's steps, from its event's arrival to its end."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from triggerhub.ledger.records import ExecutionRecord, Record
from triggerhub.models import Decision, Execution
from triggerhub.values.brief import count
from triggerhub.values.statuses import IN_PROGRESS

FORMAT = 1


class Step(Record):
    model_config = ConfigDict(extra="allow")

    step: str
    """received, held, accepted, started, attempt_ended or completed."""
    at: datetime
    message: str


class Trace(Record):
    execution: ExecutionRecord
    steps: list[Step]


def trace_of(execution: Execution) -> Trace:
    decision = Decision.objects.filter(pk=execution.decision_id).first() if execution.decision_id else None
    return Trace(execution=ExecutionRecord.of(execution), steps=steps_of(execution, decision))


def steps_of(execution: Execution, decision: Decision | None) -> list[Step]:
    steps = [*(_arrival(decision) if decision else []), *_run(execution)]
    return [Step.model_validate({"step": step, "at": at, "message": text, **more}) for step, at, text, more in steps]


Raw = Iterator[tuple[str, object, str, dict[str, Any]]]


def _arrival(decision: Decision) -> Raw:
    details = decision.shown_details
    facts: dict[str, Any] = {key: details[key] for key in ("sha256", "size", "type", "actor", "slot") if key in details}
    message = f"Event {decision.event_id} arrived" + (f" from {details['actor']}." if "actor" in details else ".")
    yield "received", details.get("received_at", decision.created_at), message, {"kind": decision.kind, **facts}
    if reason := details.get("held"):
        yield "held", decision.created_at, f"Held: {reason.replace('_', ' ')}.", {"reason": reason}


def _run(execution: Execution) -> Raw:
    each = f" for {count(items['total'], 'item')}" if (items := execution.item_counts) else ""
    yield "accepted", execution.created_at, f"Job {execution.job_name} was queued{each}.", {}
    for index, attempt in enumerate(execution.steps, 1):
        yield _started(attempt["started_at"], attempt["attempt"], attempt["worker"])
        if index < len(execution.steps) or not execution.finished or attempt["status"] != execution.status:
            message = f"Attempt {attempt['attempt']} ended as {attempt['status']}. {attempt['error']}".strip()
            yield "attempt_ended", attempt["finished_at"], message, {"status": attempt["status"]}
    if execution.status in IN_PROGRESS and not execution.is_group:
        yield _started(execution.attempt_started_at, execution.attempts, execution.worker)
    elif execution.finished:
        if execution.started_at and not (execution.steps or execution.is_group):
            yield "started", execution.started_at, "Another system ran it.", {}
        message = f"Ended as {execution.status}. {execution.details.get('error', '')}".strip()
        yield "completed", execution.finished_at, message, {"status": execution.status}


def _started(at: object, attempt: int, worker: str) -> tuple[str, object, str, dict[str, Any]]:
    return "started", at, f"Attempt {attempt} started on {worker}.", {"attempt": attempt, "worker": worker}


def write_traces(path: Path, executions: list[Execution]) -> None:
    traces = [trace_of(execution).dump() for execution in executions]
    path.write_text(json.dumps({"triggerhub_trace": FORMAT, "traces": traces}, indent=2) + "\n")
