"""Signals every process of a session. Steps such as `timeout` leave their job's process group, but not its session.

The reaper runs this file as a script, so it imports nothing of the hub's.
"""

import os
import signal
import sys
import time
from contextlib import suppress

lazy import psutil

KILL_ROUNDS = 20  # Limited, because another user's process, or one that waits for a disk, cannot be killed.


def live_groups(session: int) -> set[int]:
    groups = set()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == session and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                groups.add(os.getpgid(pid))
    return groups


def signal_session(session: int, number: signal.Signals) -> bool:
    """Signal every process group of the session. Returns whether any process was still alive."""
    groups = live_groups(session)
    for group in groups | {session}:  # The listing can miss a process that forks and exits meanwhile.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
    return bool(groups)


def kill_session(session: int) -> None:
    """Repeats, because a process can start a new group between the listing and the signal."""
    for _ in range(KILL_ROUNDS):
        if not signal_session(session, signal.SIGKILL):
            return
        time.sleep(0.01)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        kill_session(int(argument))
