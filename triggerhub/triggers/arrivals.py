"""The base for trigger types that fire once for each new item, such as a file or a row."""

import hashlib
from datetime import timedelta
from typing import Any, ClassVar, Literal

from triggerhub.triggers.polling import Cursor, Found, Polling
from triggerhub.values.brief import count
from triggerhub.values.data import storable_text
from triggerhub.values.durations import Period
from triggerhub.values.events import MAX_ID_LENGTH
from triggerhub.values.statuses import Reason

PAGE = 5000  # Events in one commit, during which their job is locked.


class Arrivals(Polling):
    noun: ClassVar[str]

    every: Period = timedelta(seconds=5)
    """The time between checks."""
    existing: Literal["skip", "run"] = "skip"
    """What becomes of all that is there at the start."""

    @property
    def timing(self) -> object:
        return self.dump()  # After any edit it checks at once.

    def progress(self, cursor: Cursor) -> dict[str, Any]:
        """How far it has read, for its page."""
        raise NotImplementedError

    def skipped(self, number: int) -> list[Found]:
        """One skipped event that stands for all the items that existed at the start."""
        message = f"Skipped {count(number, self.noun)} that existed at the start."
        return [Found("existing", None, {"count": number}, skip=(Reason.EXISTING, message))] if number else []


def key_of(text: str) -> str:
    return hashlib.blake2s(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def event_id(text: str) -> str:
    """The text as an event id. A long one is cut at the start, because its end is more specific."""
    return storable_text(text if len(text) <= MAX_ID_LENGTH else f"…{text[1 - MAX_ID_LENGTH :]}")
