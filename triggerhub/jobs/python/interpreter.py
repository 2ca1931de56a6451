"""One warm process, which runs runner.py and calls one function at a time."""

import io
import json
import os
import select
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from triggerhub.jobs.free_files import once_files_are_free
from triggerhub.jobs.process import (
    GRACE_SECONDS,
    PIPE_BYTES,
    POLL_MS,
    describe_exit,
    discard_further_output,
    end_session,
    read_the_rest,
    start_process,
)
from triggerhub.jobs.reaper import reaper
from triggerhub.jobs.run import MAX_OUTPUT_BYTES, Context, JobError
from triggerhub.jobs.sessions import kill_session

RUNNER = str(Path(__file__).with_name("runner.py"))


class Setup(NamedTuple):
    """Runs share a process only if all of this is equal, so that none sees a secret that it was not given."""

    python: str
    cwd: str | None
    django: str | None
    variables: frozendict[str, str]
    secret_variables: frozenset[str]


class Unusable(Exception):
    """The process has not begun the call, and will take no other: it has died, or its code has been edited."""


class Interpreter:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.usable = True
        self.calls = 0
        self.idle_since = 0.0
        # Secrets go through the socket, because other jobs can read the variables that a process starts with.
        public = {name: value for name, value in setup.variables.items() if name not in setup.secret_variables}
        self._greeting = {
            "secrets": {name: setup.variables[name] for name in setup.secret_variables},
            "cwd": setup.cwd,
            "django": setup.django,
            "started_ns": time.time_ns(),
            "most_bytes": 4 * MAX_OUTPUT_BYTES,  # Room for escapes.
        }
        with ExitStack() as resources:
            self._socket, theirs = once_files_are_free(socket.socketpair)
            resources.enter_context(self._socket)
            with theirs:
                self._process = start_process([setup.python, "-u", RUNNER], setup.cwd, public, theirs.fileno())
            reaper.watch(self._process.pid)
            resources.callback(reaper.forget, self._process.pid)
            self._resources = resources.pop_all()

    def call(self, request: dict[str, Any], context: Context, on_loaded: Callable[[], None]) -> dict[str, Any]:
        """The runner's reply. `on_loaded` is called when a new process has imported the function."""
        self.usable = False
        self.calls += 1
        with self._send(request, context) as output:
            try:
                reply = self._receive(output, context, on_loaded)
            except BaseException:
                end_session(self._process.pid, output, context)
                raise
            if reply.get("stale"):
                raise Unusable
            self.usable = not reply.get("last")
            return reply

    def _send(self, request: dict[str, Any], context: Context) -> IO[bytes]:
        """Send the request and return its output pipe. Each call has its own, to keep out leftover processes."""
        if self.calls == 1:
            assert self._process.stdout
            self._write(json.dumps(request | self._greeting).encode() + b"\n", context)
            return self._process.stdout
        line = json.dumps(request).encode() + b"\n"
        reading, writing = once_files_are_free(os.pipe)
        try:
            sent = socket.send_fds(self._socket, [line[:4096]], [writing])
        except ConnectionError:
            os.close(reading)
            raise Unusable from None
        finally:
            os.close(writing)
        self._write(line[sent:], context)
        return io.FileIO(reading)

    def _write(self, data: bytes, context: Context) -> None:
        """Gives up when the process has ended or time is up. Waiting for the reply then finds the cause."""
        with suppress(ConnectionError, JobError):
            while data and not context.stop.is_set():
                try:
                    data = data[self._socket.send(data, socket.MSG_DONTWAIT) :]
                except BlockingIOError:
                    context.check()
                    time.sleep(0.005)

    def _receive(self, output: IO[bytes], context: Context, on_loaded: Callable[[], None]) -> dict[str, Any]:
        ready, received, output_open = select.poll(), b"", True
        ready.register(self._socket, select.POLLIN)
        ready.register(output, select.POLLIN)
        while not received.endswith(b"}\n"):
            events = dict(ready.poll(POLL_MS))
            if (event := events.get(output.fileno(), 0)) & select.POLLIN:
                context.log.write(output.read(PIPE_BYTES))
            elif event:
                ready.unregister(output)
                output_open = False
            if self._socket.fileno() in events:
                received += self._read_socket(output, context)
                if received.startswith(b"\n"):
                    received = received[1:]
                    on_loaded()
                continue
            if self._process.poll() is not None:  # A process that it forked may keep the socket open.
                raise self._exit_error(output, context)
            context.check()
        if output_open and read_the_rest(output, context):
            discard_further_output(output)
        reply: dict[str, Any] = json.loads(received)
        return reply

    def _read_socket(self, output: IO[bytes], context: Context) -> bytes:
        with suppress(ConnectionError):
            if data := self._socket.recv(PIPE_BYTES):
                return data
        raise self._exit_error(output, context)

    def _exit_error(self, output: IO[bytes], context: Context) -> JobError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)
        read_the_rest(output, context)
        code = self._process.returncode
        how = "It closed its connection to the hub." if code is None else describe_exit(code)
        return JobError(f"The Python process ended before the function returned. {how}")

    def close(self) -> None:
        """The runner exits when its socket closes, which lets exit handlers run."""
        with self._resources:
            self._socket.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(GRACE_SECONDS)
            kill_session(self._process.pid)
            self._process.wait()
