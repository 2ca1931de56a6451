"""Errors that are shown to users as they are."""

from collections.abc import Iterable
from difflib import get_close_matches


class HubError(Exception):
    """Something that a user asked for cannot be done; the message says why."""

    reason = "error"


class NotFound(HubError):
    reason = "not_found"


class Forbidden(HubError):
    reason = "forbidden"


class Conflict(HubError):
    reason = "conflict"


class Invalid(HubError, ValueError):
    """Bad input, as a message for each dotted place."""

    reason = "invalid"

    def __init__(self, fields: dict[str, str]) -> None:
        super().__init__("\n".join(f"{place}: {cause}" if place else cause for place, cause in fields.items()))
        self.fields = fields

    def under(self, prefix: str) -> Invalid:
        return Invalid({".".join(filter(None, (prefix, place))): cause for place, cause in self.fields.items()})


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about a word that is not among the known ones."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.5)
    if nearest:
        return f"; did you mean '{by_lower_case[nearest[0]]}'?"
    return f"; known: {', '.join(sorted(by_lower_case.values()))}" if 0 < len(by_lower_case) <= 30 else ""
