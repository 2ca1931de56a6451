"""A burst of web connections can take every open file for a moment, until the hub has closed the oldest."""

import errno
import time
from collections.abc import Callable

PATIENCE_SECONDS = 5
PAUSE_SECONDS = 0.05


def is_out_of_files(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno == errno.EMFILE


def once_files_are_free[R](step: Callable[[], R]) -> R:
    """For a step that has had no effect if it fails for lack of a file."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return step()
        except OSError as error:
            if not is_out_of_files(error) or time.monotonic() > deadline:
                raise
        time.sleep(PAUSE_SECONDS)
