"""Version 7 UUIDs: known before a row is written, unique across hubs, and sorted by time."""

import threading
from datetime import datetime, timedelta
from random import getrandbits
from uuid import UUID

TICKS_PER_SECOND = 1000 * 4096
CLOCK_STEP = timedelta(minutes=1)
"""A clock that goes back by more than this has been set back. For smaller steps, ids keep counting up."""


class IdClock:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_tick = 0

    def new_id(self, now: datetime) -> UUID:
        """Greater than any earlier one, also within one instant, unless the clock has been set back."""
        tick = int(now.timestamp() * TICKS_PER_SECOND)
        with self._lock:
            if 0 <= self._last_tick - tick < CLOCK_STEP.total_seconds() * TICKS_PER_SECOND:
                tick = self._last_tick + 1
            self._last_tick = tick
        random = getrandbits(62)  # Ids need not be secret, and reading the system's randomness would release the GIL.
        return UUID(int=(tick >> 12) << 80 | 7 << 76 | (tick & 0xFFF) << 64 | 2 << 62 | random)


new_id = IdClock().new_id


def id_before(instant: datetime) -> UUID:
    """Less than any id that is made from then on."""
    return UUID(int=int(instant.timestamp() * 1000) << 80)
