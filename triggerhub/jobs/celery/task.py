"""One attempt's task: sending it, checking that a worker still has it, and revoking it."""

import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from typing import Any

from celery import Celery

from triggerhub.jobs.celery import endings
from triggerhub.jobs.celery.broker import Broker, Unconfirmed, Unreachable
from triggerhub.jobs.celery.endings import Ending
from triggerhub.jobs.celery.fleet import Fleet, fleet_of
from triggerhub.jobs.celery.survey import Survey, Worker
from triggerhub.jobs.run import LONGEST_WAIT, WAITS_FOR, Context, Outcome
from triggerhub.values.durations import format_duration
from triggerhub.values.statuses import Status

LOST_SECONDS = 20  # A task counts as lost when no worker or queue has had it for this long.
SURVEYS_AFTER_REVOKING = 3
# State that one check saves for the next. Times are seconds since the attempt began.
WORKER, MISSING_SINCE, ANSWERED = "$worker", "$missing_since", "$answered"


@dataclass
class Task:
    name: str
    queue: str
    broker: Broker
    backend: str
    every: timedelta
    context: Context

    @cached_property
    def id(self) -> str:
        return str(uuid.uuid5(uuid.UUID(self.context.execution_id), str(self.context.attempt)))

    @cached_property
    def _fleet(self) -> Fleet:
        assert self.context.inbox
        return fleet_of(self.broker, self.backend, self.context.inbox)

    @property
    def _age(self) -> float:
        return time.monotonic() - self.context.started

    def send(self, args: list[Any], kwargs: dict[str, Any] | None, priority: int | None, follow: bool) -> Outcome:
        options = self._following() if follow else {}
        headers, properties, body, _ = _application().amqp.as_task_v2(self.id, self.name, args, kwargs, **options)
        del headers["ignore_result"]  # It would override the task's own.
        headers |= self.context.trace
        try:
            self.broker.publish(self.queue, body, headers=headers, priority=priority, delivery_mode=2, **properties)
        except Unconfirmed as error:
            return self._end(endings.uncertain(str(error)))
        self.context.log.line(f"Sent {self.name} to queue {self.queue} as {self.id}")
        return self._wait({}) if follow else self._end(Ending(Outcome(Status.SUCCESS)))

    def _following(self) -> dict[str, Any]:
        listener, context = self._fleet.listener, self.context
        listener.wait_until_listening()
        self._fleet.ask_for_events()
        origin = {"execution": context.execution_id, "token": context.values["callback.token"], "task_id": self.id}
        # A worker that starts later misses the revocation, but it does discard an expired task.
        expires = datetime.now(UTC) + timedelta(seconds=context.seconds_left(LONGEST_WAIT))
        return listener.callbacks(origin) | {"expires": expires}

    def look(self) -> Outcome:
        state = dict(self.context.resume or {})
        if "task_id" in state and (ending := self._stored()):  # Sent without callbacks, before the hub was upgraded.
            return self._end(ending)
        timed_out = self.context.seconds_left(LONGEST_WAIT) <= 0
        try:
            self._fleet.listener.wait_until_listening()
            if timed_out:
                return self._end(self._time_out()) if self._fleet.listener.catch_up() else self._wait(state, 1)
            return self._check(state) if self.broker.can_broadcast else self._wait(state)
        except Unreachable as error:
            if timed_out:
                return self._end(self._stored() or endings.uncertain(f"{self._timed_out}, and not revoked. {error}"))
            self.context.log.line(str(error))
            return self._wait(state | {WAITS_FOR: "the Celery broker to be reachable again", MISSING_SINCE: None})

    def _check(self, state: dict[str, Any]) -> Outcome:
        if self._fleet.listener.note(self.id).revoked:
            return self._end(endings.failed(endings.REVOKED))
        self._fleet.ask_for_events()
        survey = self._fleet.recent_survey(self.queue, since=self.context.started)
        if survey is None:
            return self._wait(state, 1)
        state[ANSWERED] = state.get(ANSWERED) or self._fleet.has_answered or self.broker.driver == "amqp"
        unserved = not (survey.serving or survey.silent or self.id in survey.held) and survey.queued
        state[WAITS_FOR] = f"a Celery worker to serve the queue '{self.queue}'" if unserved else None
        if self.id in survey.held:
            worker = survey.running.get(self.id)
            state[WORKER] = worker and list(worker)
        if not self._is_missing(survey, state):
            return self._wait(state | {MISSING_SINCE: None})
        state[MISSING_SINCE] = state.get(MISSING_SINCE) or self._age
        if self._age - state[MISSING_SINCE] < LOST_SECONDS or not self._fleet.listener.catch_up():
            return self._wait(state)
        return self._end(self._fleet.listener.note(self.id).error or self._stored() or self._lost(survey, state))

    def _is_missing(self, survey: Survey, state: dict[str, Any]) -> bool:
        if self.id in survey.held:
            return False
        if state.get(WORKER) and not survey.still_has(Worker(*state[WORKER])):
            return True
        if survey.silent or not state[ANSWERED]:
            return False
        return bool(self._fleet.listener.note(self.id).worker or not survey.queued)

    def _lost(self, survey: Survey, state: dict[str, Any]) -> Ending:
        worker = Worker(*state[WORKER]).name if state.get(WORKER) else self._fleet.listener.note(self.id).worker
        if not worker and survey.serving and not any(self.name in known for known in survey.serving.values()):
            return endings.failed(f"The task {self.name} is not registered on the workers of queue '{self.queue}'.")
        gone = f"Its Celery worker, {worker}, no longer has the task" if worker else "No Celery worker has the task"
        return endings.uncertain(f"{gone}, and no end was reported")

    def _time_out(self) -> Ending:
        stored = self._stored()
        # The task expires at the timeout, which shows as revoked.
        if stored and stored.outcome.error != endings.REVOKED:
            return stored
        if cause := self._revoke():
            return endings.uncertain(f"{self._timed_out}, and {cause}")
        return endings.failed(f"{self._timed_out}.")

    def stop(self) -> None:
        if cause := self._revoke():
            self.context.log.line(f"The task was revoked, but {cause}.")

    def _revoke(self) -> str | None:
        """Revoke the task. Returns why it may still be running, or None if it has ended."""
        if not self.broker.can_broadcast:
            return "its broker cannot tell workers to end it"
        with self.broker.channel() as channel:
            self.broker.broadcast(channel, "revoke", {"task_id": self.id, "terminate": True, "signal": "SIGTERM"})
        for _ in range(SURVEYS_AFTER_REVOKING):
            survey, note = self._fleet.survey(self.queue), self._fleet.listener.note(self.id)
            unknown = survey.silent and not note.revoked and (note.worker or not survey.queued)
            if not (unknown or self.id in survey.running):
                return None
        return "its worker has not ended it, as the threads and solo pools cannot"

    @property
    def _timed_out(self) -> str:
        return f"Timed out after {format_duration(self.context.timeout or LONGEST_WAIT, ' ')}"

    def _stored(self) -> Ending | None:
        return endings.stored_in(self.backend, self.id)

    def _wait(self, state: dict[str, Any], seconds: float | None = None) -> Outcome:
        """Unlike `Context.wait`, this does not raise on a timeout, because the task must be revoked first."""
        seconds = seconds or max(0, min(self.every.total_seconds(), self.context.seconds_left(LONGEST_WAIT)))
        return Outcome(Status.WAITING, resume=state, resume_in=seconds)

    def _end(self, ending: Ending) -> Outcome:
        if ending.log:
            self.context.log.line(ending.log)
        ending.outcome.details["task_id"] = self.id
        return ending.outcome


@cache
def _application() -> Any:
    """A Celery app that is only used to build messages in Celery's format."""
    return Celery(set_as_current=False, fixups=[])
