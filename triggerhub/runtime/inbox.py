"""Stores results that a job kind receives in the background, for executions that are waiting."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from uuid import UUID

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import QuerySet

from triggerhub.engine.runs import completion
from triggerhub.engine.runs.completion import Result
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store.transactions import release_connection, together_or_singly
from triggerhub.jobs.log import Log
from triggerhub.jobs.run import MAX_ERROR_LENGTH, Call, Inbox
from triggerhub.models import Execution, LogPart
from triggerhub.models.cache import until_definitions_change
from triggerhub.models.prepared import Param, prepared
from triggerhub.models.secret import secret_values
from triggerhub.values.masked_outputs import mask_outputs
from triggerhub.values.masking import Masker
from triggerhub.values.statuses import IN_PROGRESS, Status


@cache
def inbox() -> Inbox:
    """The hub's inbox. Its name is a hash of the database's creation time, so it differs between hubs."""
    made = MigrationRecorder(connection).migration_qs.filter(app="triggerhub").earliest("id").applied
    return Inbox(hashlib.sha256(made.isoformat().encode()).hexdigest()[:12], _deliver)


def _deliver(calls: Sequence[Call]) -> None:
    """Store results. Raises during an outage. A repeated result, or one for an earlier attempt, changes nothing."""
    try:
        together_or_singly(_store, calls, lambda *_: None)
    finally:
        release_connection()


@prepared
def _called() -> QuerySet[Execution]:
    return Execution.objects.filter(pk__among=Param("ids"))


def _store(calls: Sequence[Call]) -> list[None]:
    known = {execution.id: execution for execution in _called()(ids=[UUID(call.execution_id) for call in calls])}
    results = [
        _masked(execution, call)
        for call in calls
        if (execution := known.get(UUID(call.execution_id))) and execution.takes_callback(call.token)
    ]
    with unit_of_work() as unit:
        current = completion.lock_executions(unit, results)
        for result in results:
            execution = current.get(result.execution.id)
            if not execution or execution.attempts != result.execution.attempts:
                continue
            if execution.status in IN_PROGRESS and not execution.stop_requested:
                completion.end_attempt(unit, execution, result.outcome)
            elif execution.awaits_late_result and result.outcome.status != Status.UNCERTAIN:
                completion.settle_late(unit, execution, result.outcome)
            else:
                continue
            if result.log:
                result.execution.resume = {}  # So that this log is stored after the log from the start of the attempt.
                LogPart.store([(result.execution, result.log)])
                unit.grow(execution, len(result.log))
    return []


def _masked(execution: Execution, call: Call) -> Result:
    masker = _masker(execution.namespace, frozenset(execution.settings.secret_names))
    outputs, noted = mask_outputs(masker, call.outcome.outputs)
    error, details = masker.mask(call.outcome.error)[:MAX_ERROR_LENGTH], call.outcome.details | noted
    log = Log(masker)
    if call.log:
        log.line(call.log)
        log.close()
    return Result(execution, replace(call.outcome, outputs=outputs, error=error, details=details), log.text())


@until_definitions_change
def _masker(namespace: str, names: frozenset[str]) -> Masker:
    return Masker(secret_values(namespace, names).values())
