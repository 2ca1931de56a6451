"""Version 7 UUIDs: known before a row is written, unique across hubs, and sorted by time."""

import threading
from datetime import datetime
from random import getrandbits
from uuid import UUID

_lock = threading.Lock()
_last_tick = 0


def new_id(now: datetime) -> UUID:
    """Greater than any earlier one from this process, also within one instant."""
    global _last_tick
    with _lock:
        tick = _last_tick = max(_last_tick + 1, int(now.timestamp() * 1000 * 4096))
    random = getrandbits(62)  # Ids are no secrets, and reading the system's randomness would hand the GIL over.
    return UUID(int=(tick >> 12) << 80 | 7 << 76 | (tick & 0xFFF) << 64 | 2 << 62 | random)


def id_before(instant: datetime) -> UUID:
    """Less than any id that is made from then on."""
    return UUID(int=int(instant.timestamp() * 1000) << 80)
