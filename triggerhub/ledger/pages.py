"""Paging by primary key, so that a late page costs no more than the first."""

from typing import Any, NamedTuple
from uuid import NIL

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from triggerhub.ledger.settled import settled
from triggerhub.models import Decision
from triggerhub.values.errors import Invalid


class Page(NamedTuple):
    rows: list[Any]
    next: str | None


def page_of(rows: QuerySet[Any], limit: int, after: str | None = None, newest_first: bool = False) -> Page:
    if after:
        try:
            rows = rows.filter(**{"pk__lt" if newest_first else "pk__gt": after})
        except ValueError, ValidationError:
            raise Invalid({"after": "must be the `next` of an earlier page"}) from None
    if newest_first or rows.model is not Decision:
        return _first_page(rows, limit, newest_first)
    rows, held_back = settled(rows)  # Clients follow the ledger, and do not come back for a row that they have passed.
    page = _first_page(rows, limit, newest_first)
    if page.next is None and held_back.exists():
        return Page(page.rows, str(page.rows[-1].pk) if page.rows else after or str(NIL))
    return page


def _first_page(rows: QuerySet[Any], limit: int, newest_first: bool) -> Page:
    found = list(rows.order_by("-pk" if newest_first else "pk")[: limit + 1])
    return Page(found[:limit], str(found[limit - 1].pk) if len(found) > limit else None)
