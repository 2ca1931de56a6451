from datetime import datetime
from typing import NamedTuple

from triggerhub.values.statuses import DecisionStatus, Reason


class Verdict(NamedTuple):
    status: DecisionStatus
    reason: Reason
    message: str
    until: datetime | None = None


def held(reason: Reason, message: str, until: datetime | None = None) -> Verdict:
    return Verdict(DecisionStatus.HELD, reason, message, until)


def skipped(reason: Reason, message: str) -> Verdict:
    return Verdict(DecisionStatus.SKIPPED, reason, message)


def refused(reason: Reason, message: str, until: datetime | None = None) -> Verdict:
    return Verdict(DecisionStatus.REFUSED, reason, message, until)


QUEUED = Verdict(DecisionStatus.QUEUED, Reason.NONE, "Queued to run.")
BUSY = (Reason.COOLDOWN, Reason.RUNNING)
GATHERING = (Reason.DEBOUNCE, Reason.BATCH)
TIMED = (Reason.DELAY, *GATHERING)  # The event is not ready until the verdict's time.
