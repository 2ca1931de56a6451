"""Pages of definitions go by number, so that they can be sorted. Pages of history go by key."""

from typing import Any, NamedTuple

from django.db.models import QuerySet

from monitoring.dashboard.visit import Visit
from triggerhub.ledger.pages import page_of
from triggerhub.values.errors import Invalid

SIZE = 50


class Sheet(NamedTuple):
    rows: list[Any]
    links: list[tuple[str, str]]
    """A label and a query string for each way to turn."""


def numbered(visit: Visit, rows: QuerySet[Any], size: int = SIZE, key: str = "page") -> Sheet:
    text = visit.request.GET.get(key) or "1"
    if not (text.isdecimal() and len(text) < 9 and int(text)):
        raise Invalid({key: "must be a whole number from 1 up"})
    number = int(text)
    # Sorting bare keys is several times quicker than sorting whole rows.
    keys = list(rows.values_list("pk", flat=True)[(number - 1) * size : number * size + 1])
    turns = [("Previous", number - 1)] * (number > 1) + [("Next", number + 1)] * (len(keys) > size)
    return Sheet(list(rows.filter(pk__in=keys[:size])), [(label, query(visit, **{key: to})) for label, to in turns])


def newest_first(visit: Visit, rows: QuerySet[Any], size: int = SIZE) -> Sheet:
    after = visit.request.GET.get("after")
    page = page_of(rows, size, after, newest_first=True)
    turns = [("Newest", None)] * bool(after) + [("Older", page.next)] * bool(page.next)
    return Sheet(page.rows, [(label, query(visit, after=to)) for label, to in turns])


def query(visit: Visit, **changes: object) -> str:
    """The present query string with some values changed. None leaves one out."""
    values = visit.request.GET.copy()
    for key, value in changes.items():
        values.setlist(key, [] if value is None else [str(value)])
    return values.urlencode()
