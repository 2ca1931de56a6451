"""Pages by key, which cost the same however far in they are."""

from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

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
    found = list(rows.order_by("-pk" if newest_first else "pk")[: limit + 1])
    return Page(found[:limit], str(found[limit - 1].pk) if len(found) > limit else None)
