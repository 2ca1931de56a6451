"""Retries when out of file descriptors. A burst of web connections can briefly use them all."""

import errno
import time
from collections.abc import Callable

PATIENCE_SECONDS = 5
PAUSE_SECONDS = 0.05


def is_out_of_files(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno == errno.EMFILE


def once_files_are_free[R](step: Callable[[], R]) -> R:
    """Retry the step until a descriptor is free. The step must have no effect when it fails for lack of one."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return step()
        except OSError as error:
            if not is_out_of_files(error) or time.monotonic() > deadline:
                raise
        time.sleep(PAUSE_SECONDS)
