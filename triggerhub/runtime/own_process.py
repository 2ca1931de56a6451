"""Keeps this process's settings from its jobs, which run as the same user."""

import ctypes
import os
import sys
from pathlib import Path

PR_SET_DUMPABLE = 4


def hide_environment() -> None:
    """Hide this process's environment and memory, which Linux shows in /proc to the same user."""
    if sys.platform != "linux":
        return
    for name, value in os.environb.items():
        if name:
            os.putenv(name, value)  # Copies it, so that C libraries no longer read the block that is erased next.
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    start, end = int(fields[47]), int(fields[48])  # env_start and env_end in proc_pid_stat(5).
    ctypes.memset(start, 0, end - start)
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, ctypes.c_ulong(0))  # Only root may now read its memory.
