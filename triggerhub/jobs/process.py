"""Runs a program in a session of its own, which ends with a failure, a stop, a timeout or this process."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import IO

from triggerhub.jobs.free_files import once_files_are_free
from triggerhub.jobs.reaper import reaper
from triggerhub.jobs.run import Context, JobError, Outcome
from triggerhub.jobs.sessions import kill_session, live_groups, signal_session
from triggerhub.values.statuses import Status

GRACE_SECONDS = 3  # Between SIGTERM and SIGKILL.
TURN_SECONDS = 0.1  # The longest that a hanging start, as on a dead network drive, blocks other starts.
POLL_MS = 50
PIPE_BYTES = 65536  # What a pipe holds, so one read empties it.

_starting = threading.Lock()


@contextmanager
def _turn_to_start() -> Iterator[None]:
    """Spawn one process at a time: a burst would starve the hub of CPU."""
    mine = _starting.acquire(timeout=TURN_SECONDS)
    try:
        yield
    finally:
        if mine:
            _starting.release()


@cache
def _nothing() -> int:
    """A shared descriptor for /dev/null. Each system call releases the GIL, which is the main cost of a spawn."""
    return os.open(os.devnull, os.O_RDONLY)


def run_process(
    command: list[str], cwd: str | None, environment: dict[str, str], context: Context, judge: Callable[[int], Outcome]
) -> Outcome:
    """`judge` makes the outcome from the exit code. Only a success may leave processes behind."""
    with start_process(command, cwd, environment) as process:
        assert process.stdout
        try:
            reaper.watch(process.pid)
            still_open = _follow(process, process.stdout, context)
            outcome = judge(process.returncode)
        except BaseException:
            end_session(process.pid, process.stdout, context)
            raise
        else:
            if outcome.status != Status.SUCCESS:
                end_session(process.pid, process.stdout, context)
            elif still_open:
                discard_further_output(process.stdout)
            return outcome
        finally:
            reaper.forget(process.pid)


def describe_exit(code: int) -> str:
    return f"Exited with code {code}." if code >= 0 else f"Killed: {signal.strsignal(-code)}."


def start_process(
    command: list[str], cwd: str | None, environment: dict[str, str], stdin: int | None = None
) -> subprocess.Popen[bytes]:
    def spawn() -> subprocess.Popen[bytes]:
        with _turn_to_start():
            return subprocess.Popen(
                command,
                cwd=cwd,
                env=environment,
                bufsize=0,
                stdin=_nothing() if stdin is None else stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    try:
        return once_files_are_free(spawn)
    except OSError as error:
        cause = f"{error.strerror}: '{error.filename}'."
        if isinstance(error, FileNotFoundError) and error.filename == cwd:
            cause = f"its folder {cwd} is not there. If the project has moved, apply its manifest from the new place."
        raise JobError(f"Cannot start '{command[0]}': {cause}") from None


def _follow(process: subprocess.Popen[bytes], output: IO[bytes], context: Context) -> bool:
    """Log its output until it exits. True if a background child still has the pipe open then."""
    while read_output(output, context, POLL_MS) is not False:
        if process.poll() is not None:
            return read_the_rest(output, context)
        context.check()
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(POLL_MS / 1000)
            return False
        context.check()


def read_the_rest(output: IO[bytes], context: Context) -> bool:
    """Log what the pipe holds. True if some process still has it open."""
    # One read for the rest, one to see the end of file.
    return all(read_output(output, context, 0) is not False for _ in range(2))


def read_output(output: IO[bytes], context: Context, milliseconds: int) -> bool | None:
    """True if there was output, None if there is none yet, False at its end."""
    ready = select.poll()
    ready.register(output, select.POLLIN)
    if not ready.poll(milliseconds):
        return None
    data = output.read(PIPE_BYTES)
    context.log.write(data)
    return bool(data)


def end_session(session: int, output: IO[bytes], context: Context) -> None:
    if not signal_session(session, signal.SIGTERM):
        return
    deadline = time.monotonic() + GRACE_SECONDS
    while live_groups(session) and time.monotonic() < deadline:
        next_look = time.monotonic() + POLL_MS / 1000
        while time.monotonic() < next_look:
            if read_output(output, context, POLL_MS) is False:
                time.sleep(POLL_MS / 1000)
    kill_session(session)
    read_output(output, context, 0)


def discard_further_output(output: IO[bytes]) -> None:
    """Start a process that reads and drops the output, because writing to a pipe with no reader kills the writer.

    It outlives the hub, and exits when the last writer closes the pipe.
    """
    with suppress(OSError):  # The job has succeeded, even if no further process can be started.
        subprocess.run(
            # Without fd 3, sh gives a background command /dev/null as input.
            ["/bin/sh", "-c", "exec 3<&0; cat <&3 &"],
            cwd="/",
            env={"PATH": os.defpath},
            stdin=output,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
