"""A task on the user's own Celery workers. Its end comes back through their broker, as Celery's own callbacks."""

import os
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from triggerhub.jobs.base import DEFAULT_QUEUE, JobSettings
from triggerhub.jobs.run import Context, JobError, Outcome
from triggerhub.values.durations import Duration
from triggerhub.values.placeholders import fill, fill_data, names_in
from triggerhub.values.settings import Misplaced, policy
lazy from triggerhub.jobs.celery.broker import broker_at, check_url
lazy from triggerhub.jobs.celery.task import Task


class CeleryJob(JobSettings):
    templated = ("broker", "backend", "transport_options", "args", "kwargs")

    kind: Literal["celery"] = "celery"
    task: str
    """The task's name in your Celery application."""
    broker: str | None = None
    """Its broker's URL; left out, the hub's own broker."""
    backend: str | Literal[False] | None = None
    """A result backend to read errors from; none is needed. With false, the job succeeds once the task is sent."""
    transport_options: dict[str, Any] = {}
    """Your broker_transport_options, such as global_keyprefix or master_name."""
    queue: Annotated[str, Field(min_length=1, max_length=200)] = "celery"
    """The queue of your application that it is sent to."""
    priority: Annotated[int, Field(ge=0, le=255)] | None = None
    """The message's priority, as your broker understands it."""
    args: list[Any] = []
    """Positional arguments."""
    kwargs: dict[str, Any] | None = None
    """Keyword arguments; left out with `args`, the job's own arguments."""
    every: Annotated[Duration, Field(ge=timedelta(milliseconds=100))] = timedelta(seconds=10)
    """The time between checks that a worker still has the task. Its end is heard at once."""

    @model_validator(mode="after")
    @policy
    def _check_hosts(self) -> Self:
        for key in ("broker", "backend", "transport_options"):
            for name in self.free_text_in(getattr(self, key)):
                raise Misplaced(key, f"'{name}' would let a caller choose the host; give it an enum")
        if self.broker and not any(names_in(self.broker)):
            try:
                check_url(self.broker)
            except JobError as error:
                raise Misplaced("broker", str(error)) from None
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
        task = self._task(context)
        if context.resume is not None:
            return task.look()
        args, kwargs = fill_data([self.args, self.kwargs], context.values)
        kwargs = context.arguments if kwargs is None and not args else kwargs
        return task.send(args, kwargs, self.priority, follow=self.backend is not False)

    def cancel(self, context: Context) -> None:
        self._task(context).stop()

    def _task(self, context: Context) -> Task:
        url = fill(self.broker, context.values) if self.broker else os.environ.get("TRIGGERHUB_BROKER_URL")
        if not url:
            raise JobError("Give this job a `broker`: the hub has none that your workers could share.")
        broker = broker_at(url, fill_data(self.transport_options, context.values))
        backend = fill(self.backend, context.values) if isinstance(self.backend, str) else url
        return Task(self.task, self.queue, broker, backend, self.every, context)
