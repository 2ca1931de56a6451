import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
lazy from celery import Celery

from triggerhub.jobs.base import DEFAULT_QUEUE, JobSettings
from triggerhub.jobs.run import Context, JobError, Outcome
from triggerhub.values.durations import Duration
from triggerhub.values.placeholders import fill, fill_data
from triggerhub.values.settings import Misplaced
from triggerhub.values.statuses import Status

SOCKET_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 5}


class CeleryJob(JobSettings):
    templated = ("broker", "backend", "args", "kwargs")

    kind: Literal["celery"] = "celery"
    task: str
    """The task's name in your Celery application."""
    broker: str | None = None
    """Its broker's URL; left out, the hub's own broker."""
    backend: str | Literal[False] | None = None
    """Its result backend's URL; left out, the broker's. With false, the job succeeds once the task is sent."""
    queue: Annotated[str, Field(min_length=1, max_length=200)] = "celery"
    """The queue of your application that it is sent to."""
    args: list[Any] = []
    """Positional arguments."""
    kwargs: dict[str, Any] | None = None
    """Keyword arguments; left out with `args`, the job's own arguments."""
    every: Annotated[Duration, Field(ge=timedelta(milliseconds=100))] = timedelta(seconds=1)
    """The time between looks at the result."""

    @model_validator(mode="after")
    def _check_hosts(self) -> Self:
        for key in ("broker", "backend"):
            for name in self.free_text_in(getattr(self, key)):
                raise Misplaced(key, f"'{name}' would let a caller choose the host; give it an enum")
        return self

    @property
    def waits(self) -> bool:
        return True

    @property
    def waits_for(self) -> str:
        return "its task to end"

    @property
    def worker_queue(self) -> str:
        return DEFAULT_QUEUE

    def run(self, context: Context) -> Outcome:
        return self._send(context) if context.resume is None else self._follow(context, context.resume["task_id"])

    def cancel(self, context: Context) -> None:
        with self._application(context) as app:
            app.control.revoke((context.resume or {})["task_id"], terminate=True)

    def _send(self, context: Context) -> Outcome:
        task_id = str(uuid.uuid5(uuid.UUID(context.execution_id), str(context.attempt)))
        args, kwargs = fill_data([self.args, self.kwargs], context.values)
        kwargs = context.arguments if kwargs is None and not args else kwargs
        with self._application(context) as app, app.connection_for_write() as connection:
            # Without a backend of its own, sending subscribes to no result and so cannot hang on it.
            app.amqp.send_task_message(
                app.amqp.Producer(connection),
                self.task,
                app.amqp.create_task_message(task_id, self.task, args, kwargs),
                queue=self.queue,
                retry=False,
            )
        context.log.line(f"Sent {self.task} to queue {self.queue} as {task_id}")
        if self.backend is False:
            return Outcome(Status.SUCCESS, details={"task_id": task_id})
        return context.wait({"task_id": task_id}, self.every)

    def _follow(self, context: Context, task_id: str) -> Outcome:
        try:
            with self._application(context) as app:
                meta = app.backend.get_task_meta(task_id)
        except JobError as error:  # The task itself may be going well.
            context.log.line(str(error))
            return context.wait({"task_id": task_id}, self.every)
        result, details = meta.get("result"), {"task_id": task_id}
        if meta["status"] == "SUCCESS":
            return Outcome(Status.SUCCESS, result if isinstance(result, dict) else {"result": result}, details=details)
        if meta["status"] in ("FAILURE", "REVOKED"):
            context.log.line(meta.get("traceback") or meta["status"])
            return Outcome(Status.FAILED, error=f"The task ended as {meta['status']}: {result!r}", details=details)
        return context.wait(details, self.every)

    @contextmanager
    def _application(self, context: Context) -> Iterator[Any]:
        broker = fill(self.broker, context.values) if self.broker else os.environ.get("TRIGGERHUB_BROKER_URL")
        if not broker:
            raise JobError("Give this job a `broker`: the hub has none that your workers could share.")
        backend = fill(self.backend, context.values) if isinstance(self.backend, str) else broker
        with Celery(broker=broker, backend=backend, set_as_current=False, fixups=[]) as app:
            app.conf.update(
                broker_write_url=broker,  # Celery prefers a CELERY_BROKER_URL in the environment to `broker`.
                broker_transport_options={**SOCKET_TIMEOUTS, "max_retries": 0},
                **{f"redis_{name}": seconds for name, seconds in SOCKET_TIMEOUTS.items()},
            )
            try:
                yield app
            except Exception as error:  # Each transport and backend has errors of its own.
                raise JobError(f"Cannot reach the Celery application: {type(error).__name__}: {error}") from None
