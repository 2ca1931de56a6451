"""Definitions are paged by number, so that they can be sorted. History is paged by key.

A later page that has become empty redirects to one with rows, because it would look like "nothing matches".
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from django.db.models import QuerySet

from monitoring.dashboard.visit import Moved, Visit
from triggerhub.ledger.pages import page_of
from triggerhub.values.errors import Invalid

SIZE = 50


class Sheet(NamedTuple):
    rows: list[Any]
    links: list[tuple[str, str]]
    """A label and a query string for each paging link."""


def numbered(visit: Visit, rows: QuerySet[Any], size: int = SIZE, key: str = "page") -> Sheet:
    # Sorting bare keys is several times quicker than sorting whole rows.
    keys = _numbered(visit, rows.values_list("pk", flat=True), rows.count, size, key)
    return keys._replace(rows=list(rows.filter(pk__in=keys.rows)))


def numbered_list(visit: Visit, rows: list[Any]) -> Sheet:
    return _numbered(visit, rows, lambda: len(rows), SIZE, "page")


def _numbered(visit: Visit, rows: Any, count: Callable[[], int], size: int, key: str) -> Sheet:
    text = visit.request.GET.get(key) or "1"
    if not (text.isdecimal() and len(text) < 9 and int(text)):
        raise Invalid({key: "must be a whole number from 1 up"})
    number = int(text)
    found = list(rows[(number - 1) * size : number * size + 1])
    if number > 1 and not found:
        raise Moved(query(visit, **{key: math.ceil(count() / size) or None}))
    turns = [("Previous", number - 1)] * (number > 1) + [("Next", number + 1)] * (len(found) > size)
    return Sheet(found[:size], [(label, query(visit, **{key: to})) for label, to in turns])


def newest_first(visit: Visit, rows: QuerySet[Any], size: int = SIZE) -> Sheet:
    after = visit.request.GET.get("after")
    page = page_of(rows, size, after, newest_first=True)
    if after and not page.rows:
        raise Moved(query(visit, after=None))
    turns = [("Newest", None)] * bool(after) + [("Older", page.next)] * bool(page.next)
    return Sheet(page.rows, [(label, query(visit, after=to)) for label, to in turns])


def query(visit: Visit, **changes: object) -> str:
    """The present query string with some values changed. None leaves one out."""
    values = visit.request.GET.copy()
    for key, value in changes.items():
        values.setlist(key, [] if value is None else [str(value)])
    return values.urlencode()
