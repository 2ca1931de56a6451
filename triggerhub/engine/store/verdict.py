from datetime import datetime
from typing import NamedTuple


class Verdict(NamedTuple):
    status: str
    reason: str
    message: str
    until: datetime | None = None


QUEUED = Verdict("queued", "", "Queued to run.")
BUSY = ("cooldown", "running")
