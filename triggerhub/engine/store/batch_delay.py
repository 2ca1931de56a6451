"""Under load, a short wait before a transaction lets more share it, and it costs little more for many than for one."""

import time
from collections.abc import Callable

PAUSE_SECONDS = 0.003
MOST_PAUSES = 5


class BatchDelay:
    def __init__(self, arrived: Callable[[], int]) -> None:
        self._arrived = arrived
        self._crowded = False

    def wait(self, most: int) -> None:
        """While more keep arriving, and only if several came together the last time: a lone one is never held up."""
        seen = 0
        for _ in range(MOST_PAUSES * self._crowded):
            if not seen < (seen := self._arrived()) < most:
                break
            time.sleep(PAUSE_SECONDS)
        if count := self._arrived():
            self._crowded = count > 1
