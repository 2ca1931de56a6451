"""Kills the sessions of running commands when this process ends, even by SIGKILL."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

from triggerhub.jobs import sessions
from triggerhub.jobs.free_files import once_files_are_free

# awk needs little memory while it waits. When its input closes, it kills each job's process group, and then runs a
# Python script that kills the rest of each session.
SCRIPT = r"""
$1 == "+" {live[$2]}
$1 == "-" {delete live[$2]}
END {
    for (session in live) {system("kill -9 -" session); all = all " " session}
    if (all) system("\"$PYTHON\" -P \"$KILLER\"" all)
}
"""
RESTART_SECONDS = 0.1


class Reaper:
    """A child process that is told of each session. Its input closes when this process ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._live: set[int] = set()
        self._child: subprocess.Popen[bytes] | None = None

    def watch(self, session: int) -> None:
        with self._lock:
            if self._child is None:
                once_files_are_free(self._start)
                threading.Thread(target=self._restart_when_killed, name="reaper", daemon=True).start()
            self._live.add(session)
            self._tell("+", session)

    def forget(self, session: int) -> None:
        with self._lock:
            if session in self._live:
                self._live.remove(session)
                self._tell("-", session)

    def _tell(self, sign: str, session: int) -> None:
        assert self._child and self._child.stdin
        with suppress(BrokenPipeError):  # It was killed, and the next one is told of all live sessions.
            self._child.stdin.write(f"{sign} {session}\n".encode())

    def _start(self) -> None:
        self._child = subprocess.Popen(
            ["awk", SCRIPT],
            env={
                "PATH": os.defpath,
                "PYTHON": sys.executable,
                "PYTHONPATH": os.pathsep.join(sys.path),
                "KILLER": sessions.__file__,
            },
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        for session in self._live:
            self._tell("+", session)

    def _restart_when_killed(self) -> None:
        while dead := self._child:
            dead.wait()
            with self._lock, suppress(OSError):  # Out of processes or files: try again.
                self._start()
                assert dead.stdin
                dead.stdin.close()
            time.sleep(RESTART_SECONDS)


reaper = Reaper()
