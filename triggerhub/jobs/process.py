"""Runs a program in a process group of its own, which ends with a stop, a timeout or this process."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from triggerhub.jobs.run import Context, JobError

GRACE_SECONDS = 3  # Between SIGTERM and SIGKILL.
TURN_SECONDS = 0.1  # A start that hangs, as on a dead network drive, holds up the others no longer.
POLL_MS = 50
PIPE_BYTES = 65536  # What a pipe holds, so one read empties it.


class Reaper:
    """A tiny child that kills the groups it was told of when its input closes, however this process ends."""

    SCRIPT = '$1 == "+" {live[$2]} $1 == "-" {delete live[$2]} END {for (g in live) system("kill -9 -" g)}'

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    def tell(self, sign: str, group: int) -> None:
        child = self._child or self._replace(None)
        assert child.stdin
        try:
            os.write(child.stdin.fileno(), f"{sign} {group}\n".encode())
        except BrokenPipeError:  # Somebody has killed it.
            self._replace(child)

    def _replace(self, dead: subprocess.Popen[bytes] | None) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._child is None or self._child is dead:
                self._child = subprocess.Popen(
                    ["awk", self.SCRIPT],
                    env={"PATH": os.defpath},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            return self._child


_reaper = Reaper()
_starting = threading.Lock()


@contextmanager
def _turn_to_start() -> Iterator[None]:
    """Dozens that start at the same instant take the processors from the hub, and end no sooner."""
    mine = _starting.acquire(timeout=TURN_SECONDS)
    try:
        yield
    finally:
        if mine:
            _starting.release()


@cache
def _nothing() -> int:
    """Opened once: each system call hands the GIL over, and that is most of what starting a process costs us."""
    return os.open(os.devnull, os.O_RDONLY)


def run_process(command: list[str], cwd: str | None, environment: dict[str, str], context: Context) -> int:
    """The exit code. Output and errors go to the log."""
    try:
        with _turn_to_start():
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=environment,
                bufsize=0,
                stdin=_nothing(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
    except OSError as error:
        raise JobError(f"Cannot start '{command[0]}': {error.strerror}: '{error.filename}'.") from None
    with process:
        try:
            _reaper.tell("+", process.pid)
            return _follow(process, context)
        except BaseException:
            _end_group(process, context)
            raise
        finally:
            _reaper.tell("-", process.pid)


def _follow(process: subprocess.Popen[bytes], context: Context) -> int:
    while _read(process, context, POLL_MS) is not False:
        if process.poll() is not None:  # A background child may keep the pipe open, and go on writing.
            _read(process, context, 0)
            return process.returncode
        context.check()
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(POLL_MS / 1000)
        context.check()


def _read(process: subprocess.Popen[bytes], context: Context, milliseconds: int) -> bool | None:
    """True if there was output, None if there is none yet, False at its end."""
    assert process.stdout
    ready = select.poll()
    ready.register(process.stdout, select.POLLIN)
    if not ready.poll(milliseconds):
        return None
    data = process.stdout.read(PIPE_BYTES)
    context.log.write(data)
    return bool(data)


def _end_group(process: subprocess.Popen[bytes], context: Context) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS answers with the latter for a group of zombies.
        os.killpg(process.pid, signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline:
            if _read(process, context, POLL_MS) is False:
                if process.poll() is not None:
                    break
                time.sleep(POLL_MS / 1000)
        os.killpg(process.pid, signal.SIGKILL)
