"""The duties of a container's first process. Another init would show the hub's key to jobs, in /proc/1/environ."""

import os
import signal
import sys
from contextlib import suppress

from triggerhub.runtime.own_process import hide_environment

PASSED_ON = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
FROM_TERMINAL = 0x80  # SI_KERNEL: the signal came from the terminal, so the child got it too.


def continue_in_child() -> None:
    """Fork, and return in the child. The parent forwards signals, and reaps the processes that jobs leave."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, PASSED_ON | {signal.SIGCHLD})
    if not (child := os.fork()):
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return
    hide_environment()
    while True:
        received = signal.sigwaitinfo(PASSED_ON | {signal.SIGCHLD})
        if received.si_signo in PASSED_ON and received.si_code != FROM_TERMINAL:
            os.kill(child, received.si_signo)
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    status = os.waitstatus_to_exitcode(ended[1])
                    sys.exit(status if status >= 0 else 128 - status)
