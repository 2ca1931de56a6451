"""Under load, wait a few milliseconds before a transaction so that more requests or results can share it."""

import time
from collections.abc import Callable

PAUSE_SECONDS = 0.003
MOST_PAUSES = 5


class BatchDelay:
    def __init__(self, arrived: Callable[[], int]) -> None:
        self._arrived = arrived
        self._under_load = False

    def wait(self, most: int) -> None:
        """Wait while more keep arriving. It waits only if the last batch had several, so a lone one is not delayed."""
        seen = 0
        for _ in range(MOST_PAUSES * self._under_load):
            if not seen < (seen := self._arrived()) < most:
                break
            time.sleep(PAUSE_SECONDS)
        if count := self._arrived():
            self._under_load = count > 1
