"""What a task's result or error means for its execution."""

from typing import Any, NamedTuple

from celery import Celery

from triggerhub.jobs.celery.broker import TIMEOUT_SECONDS, verified
from triggerhub.jobs.python.runner import as_outputs
from triggerhub.jobs.run import Outcome, check_outputs
from triggerhub.values.brief import last_line
from triggerhub.values.statuses import Status

# These keep results inside the user's own project, or send them to one client only.
UNREADABLE_BACKENDS = ("amqp", "pyamqp", "rpc", "django-", "disabled")
# The text of the traceback line in which Celery calls the task.
CALLS_THE_TASK = "retval = fun("
# The same for sending its callback, which happens only after it has returned. Older releases have the second.
SENDS_THE_CALLBACK = ("_dispatch_callbacks_and_chain(", "signature(callbacks[0]")
REVOKED = "The task was revoked."
NO_CAUSE = "The task failed. The cause is in its Celery worker's log."


class Ending(NamedTuple):
    outcome: Outcome
    log: str = ""


def returned(value: Any) -> Ending:
    try:
        return Ending(Outcome(Status.SUCCESS, check_outputs(as_outputs(value))))
    except (TypeError, ValueError, RecursionError) as error:
        return _without_outputs(str(error))


def _without_outputs(cause: str) -> Ending:
    """Succeed without outputs. The task has done its work, so it must not be run again."""
    return Ending(Outcome(Status.SUCCESS), f"The task succeeded, but its result is not kept as outputs: {cause}")


def raised(exception: str, traceback: str | None) -> Ending:
    """`exception` is its repr, as Celery's events have it."""
    if exception.startswith("ExceptionWithTraceback") and traceback:  # The pool's wrapper, whose repr says nothing.
        exception = last_line(traceback).removeprefix("billiard.exceptions.")
    if CALLS_THE_TASK not in (traceback or ""):
        if traceback and (exception.startswith("EncodeError") or any(line in traceback for line in SENDS_THE_CALLBACK)):
            return _without_outputs(exception)
        if exception.startswith("NotRegistered"):
            return failed(f"The task is not registered on the Celery worker that received it: {exception}")
        if exception.startswith("WorkerLostError"):
            return uncertain(f"The Celery worker's process died: {exception}")
    return Ending(Outcome(Status.FAILED, error=f"The task failed: {exception}"), traceback or "")


def failed(cause: str) -> Ending:
    return Ending(Outcome(Status.FAILED, error=cause))


def uncertain(cause: str) -> Ending:
    return Ending(Outcome(Status.UNCERTAIN, error=f"{cause.rstrip('.')}. The task may or may not have finished."))


def stored_in(backend: str, task_id: str) -> Ending | None:
    """The task's result from the backend, or None. A backend is optional, so an unreadable one is no error."""
    if backend.startswith(UNREADABLE_BACKENDS):
        return None
    try:
        with Celery(backend=verified(backend), set_as_current=False, fixups=[]) as app:
            app.conf.update(
                redis_socket_timeout=TIMEOUT_SECONDS,
                redis_socket_connect_timeout=TIMEOUT_SECONDS,
                result_backend_always_retry=False,
            )
            meta: Any = app.backend.get_task_meta(task_id)
    except Exception:  # Each backend has errors of its own.
        return None
    match meta["status"]:
        case "SUCCESS":
            return returned(meta["result"])
        case "FAILURE" if isinstance(meta["result"], BaseException):
            return raised(BaseException.__repr__(meta["result"]), meta.get("traceback"))
        case "REVOKED":
            return failed(REVOKED)
    return None
