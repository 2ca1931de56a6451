"""Calls functions for the hub, in the user's interpreter. It must run on Python 3.10, with nothing of ours installed.

Standard input is a socket, on which each request and each reply is a line of JSON. The first request brings the set-up,
and each later one a pipe for its output. An empty line tells the hub that the first function has been imported.
"""

import dataclasses
import datetime
import decimal
import enum
import faulthandler
import functools
import importlib
import inspect
import io
import json
import logging
import os
import site
import socket
import sys
import threading
import traceback
import uuid
import weakref
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

if sys.version_info < (3, 10):
    sys.exit(f"A python job needs Python 3.10 or later, and {sys.executable} is {sys.version.split()[0]}.")

Message = dict[str, Any]


def plain(value: Any) -> Any:
    """A returned value as JSON data."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {k if isinstance(k := plain(key), str) else json.dumps(k): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, decimal.Decimal | uuid.UUID | os.PathLike):
        return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return plain(value.model_dump())
    raise TypeError(f"a {type(value).__name__} is not JSON data")


def as_outputs(value: Any) -> Message:
    data = plain(value)
    return data if isinstance(data, dict) else {"result": data}


class Output(io.TextIOWrapper):
    """Standard output or error, without what threads print after the call that started them has ended."""

    left_behind: "weakref.WeakSet[threading.Thread]" = weakref.WeakSet()

    def __init__(self, descriptor: int) -> None:
        raw = io.FileIO(descriptor, "w", closefd=False)
        super().__init__(raw, "utf-8", "backslashreplace", write_through=True)

    def write(self, text: str) -> int:
        return len(text) if threading.current_thread() in self.left_behind else super().write(text)

    @classmethod
    def mute_threads(cls, earlier: list[threading.Thread]) -> None:
        """Mute the threads that this call started, except executor threads, which later calls reuse."""
        for thread in set(threading.enumerate()).difference(earlier):
            if getattr(getattr(thread, "_target", None), "__module__", "") != "concurrent.futures.thread":
                cls.left_behind.add(thread)


class LogHandler(logging.Handler):
    """Prints the records that the project's own handlers do not."""

    def emit(self, record: logging.LogRecord) -> None:
        logger: logging.Logger | None = logging.getLogger(record.name)
        while logger:
            for handler in logger.handlers:
                prints = getattr(handler, "stream", None) in (sys.stdout, sys.stderr)
                if prints and record.levelno >= handler.level and handler.filter(record):
                    return
            logger = logger.parent
        try:
            sys.stderr.write(f"{record.levelname} {record.name}: {self.format(record)}\n")
        except Exception:
            self.handleError(record)


class Code:
    """Notices edits to the modules that have been imported. Installed packages are judged by their folder."""

    def __init__(self, started_ns: int) -> None:
        self._started_ns = started_ns
        self._packages = [*site.getsitepackages(), site.getusersitepackages()]
        self._installed = tuple(f"{folder}/" for folder in (*self._packages, os.path.dirname(os.__file__)))
        self._versions = {folder: _version(folder) for folder in self._packages}
        # A link that is pointed at a new release changes no file, so the folders themselves are compared too.
        self._folders = {path: _inode(path) for path in sys.path if not f"{path}/".startswith(self._installed)}
        self._caches: dict[str, str] = {}
        self._module_count = 0

    def note_imports(self) -> None:
        if len(sys.modules) == self._module_count:
            return
        self._module_count = len(sys.modules)
        for module in list(sys.modules.values()):
            spec = inspect.getattr_static(module, "__spec__", None)  # A lazy module would load on plain access.
            path = spec.origin if spec and getattr(spec, "has_location", False) else None
            if path and path not in self._versions and not path.startswith(self._installed):
                version = _version(path)
                # A file that has changed since this process began may have changed after its import.
                self._versions[path] = version if not version or version[0] < self._started_ns else ()
                self._caches[path] = spec.cached or ""

    def was_edited(self) -> bool:
        edited = [path for path, version in self._versions.items() if _version(path) != version]
        for path in edited:
            if path.endswith(".py"):
                with suppress(OSError):  # After an edit within the same second, the stale bytecode would look current.
                    os.unlink(self._caches[path])
        return bool(edited) or any(_inode(path) != inode for path, inode in self._folders.items())


def _version(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_ino, status.st_size


def _inode(path: str) -> int | None:
    version = _version(path)
    return version[1] if version else None


def call(function: Any, arguments: Message) -> Any:
    if hasattr(function, "apply_async"):  # A Celery task.
        try:
            value = function.apply(kwargs=arguments, task_id=os.environ["TRIGGERHUB_EXECUTION_ID"], throw=True).result
        except sys.modules["celery.exceptions"].Retry as retry:  # The job's own `retry` decides.
            raise (retry.exc or retry) from None
    elif hasattr(function, "takes_context"):  # A django.tasks task.
        value = function.func(*([_task_context(function, arguments)] if function.takes_context else []), **arguments)
    else:
        value = function(**arguments)
    if not inspect.isawaitable(value):
        return value

    async def result() -> Any:
        return await value

    if "django.db" in sys.modules:  # Queries then run on this thread, whose connections are tidied.
        return importlib.import_module("asgiref.sync").async_to_sync(result)()
    return importlib.import_module("asyncio").run(result())


def _task_context(task: Any, arguments: Message) -> Any:
    tasks, now = sys.modules["django.tasks.base"], datetime.datetime.now(datetime.timezone.utc)
    result = tasks.TaskResult(
        task=task,
        id=os.environ["TRIGGERHUB_EXECUTION_ID"],
        status=tasks.TaskResultStatus.RUNNING,
        **dict.fromkeys(("enqueued_at", "started_at", "last_attempted_at"), now),
        finished_at=None,
        args=[],
        kwargs=arguments,
        backend=task.backend,
        errors=[],
        worker_ids=["triggerhub"] * int(os.environ["TRIGGERHUB_ATTEMPT"]),
    )
    return tasks.TaskContext(task_result=result)


def tidy_django() -> None:
    """Reset queries and close old connections, as Django does around a request."""
    if (db := sys.modules.get("django.db")) and sys.modules["django.conf"].settings.configured:
        db.reset_queries()
        db.close_old_connections()


def failure(error: BaseException) -> Message:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((__file__, importlib.__file__, "<frozen")):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
    if isinstance(error, SystemExit):
        return {"error": f"The function called sys.exit({error.code!r})."}
    return {"error": "".join(traceback.format_exception_only(type(error), error)).strip()}


class Runner:
    def __init__(self) -> None:
        self._hub = socket.socket(fileno=os.dup(0))
        self._nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(self._nothing, 0)
        self._pid = os.getpid()
        self._log_handler = LogHandler()
        self._variables: Message = {}
        self._loaded = False

    def serve(self) -> None:
        request = self._setup = self._receive()
        self._folder = request["cwd"] or os.getcwd()  # Not resolved, so a link to the current release is followed.
        os.environ.update(request["secrets"])
        sys.path[:] = [self._folder, *(path for path in sys.path if path != os.path.dirname(__file__))]
        self._code = Code(request["started_ns"])
        sys.stdout, sys.stderr = Output(1), Output(2)
        logging.root.setLevel(logging.INFO)
        faulthandler.enable()
        while True:
            self._reply(self._answer(request))
            self._code.note_imports()
            request = self._receive()
            if self._code.was_edited():
                return self._reply({"stale": True})

    def _receive(self) -> Message:
        data, pipes, _, _ = socket.recv_fds(self._hub, 65536, 1)
        for pipe in pipes:
            self._print_to(pipe)
            os.close(pipe)
        parts = [data]
        while not parts[-1].endswith(b"\n"):
            if not parts[-1]:
                sys.exit()
            parts.append(self._hub.recv(65536))
        request: Message = json.loads(b"".join(parts))
        return request

    def _print_to(self, descriptor: int) -> None:
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)

    def _reply(self, reply: Message) -> None:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        if os.getpid() != self._pid:  # The function forked, and this is the child.
            os._exit(0)
        self._print_to(self._nothing)
        line = json.dumps(reply).encode()
        if len(line) > self._setup["most_bytes"]:
            error = reply.get("error", f"The outputs are too large: {len(line) // 1024:,} KiB.")
            line = json.dumps({**reply, "outputs": None, "error": error[:10_000]}).encode()
        self._hub.sendall(line + b"\n")

    def _answer(self, request: Message) -> Message:
        for name in self._variables.keys() - request["variables"].keys():
            os.environ.pop(name, None)
        self._variables = request["variables"]
        os.environ.update(self._variables)
        try:
            function = self._load(request["function"])
        except BaseException as error:  # What has been imported in part cannot be trusted.
            return {**failure(error), "last": True}
        threads = threading.enumerate()
        try:
            tidy_django()
            try:
                value = call(function, request["arguments"])
            finally:
                Output.mute_threads(threads)
                tidy_django()
        except BaseException as error:
            return {**failure(error), "last": isinstance(error, MemoryError) or not isinstance(error, Exception)}
        try:
            return {"outputs": as_outputs(value), "returned": True}
        except Exception as error:
            return {"error": f"What the function returned cannot be its outputs: {error}.", "returned": True}

    def _load(self, name: str) -> Any:
        os.chdir(self._folder)
        if self._setup["django"] and not self._loaded:
            os.environ["DJANGO_SETTINGS_MODULE"] = self._setup["django"]
            importlib.import_module("django").setup()
        module, _, path = name.partition(":")
        function = functools.reduce(getattr, path.split("."), importlib.import_module(module))
        logging.root.addHandler(self._log_handler)  # After the import, which may configure logging.
        if not self._loaded:
            self._loaded = True
            self._hub.sendall(b"\n")
        return function


if __name__ == "__main__":
    Runner().serve()
