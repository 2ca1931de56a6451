"""Reading history oldest first without passing a row that is yet to be committed.

A row's id is the time at which it was made, under its job's lock. On PostgreSQL a transaction can commit after one
that has made later rows, and a reader that has gone past those would never see it. SQLite has one writer at a time.
"""

import time
from datetime import datetime
from typing import Any, NamedTuple
from uuid import NIL

from django.db import connection
from django.db.models import QuerySet

from triggerhub.models import Job
from triggerhub.values.ids import id_before

PATIENCE_SECONDS = 1.0
OLDEST_WRITER = """
    SELECT statement_timestamp(), min(xact_start) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()
        AND pid IN (SELECT pid FROM pg_locks WHERE relation = %s::regclass AND mode = 'RowShareLock')
"""


class Settled(NamedTuple):
    rows: QuerySet[Any]
    """No row will ever appear between two of these."""
    held_back: QuerySet[Any]
    """Committed rows that are newer than a transaction which is still open, and so are not safe to read yet."""


def settled(rows: QuerySet[Any]) -> Settled:
    """Waits a moment for the transactions that are open, so that callers find what they have just written."""
    if connection.vendor != "postgresql":
        return Settled(rows, rows.none())
    newest = rows.model._base_manager.order_by("-pk").values_list("pk", flat=True).first() or NIL
    rows, deadline = rows.filter(pk__lte=newest), time.monotonic() + PATIENCE_SECONDS
    asked_at, began = _oldest_writer()
    while began and began <= asked_at:
        if time.monotonic() > deadline:
            return Settled(rows.filter(pk__lte=id_before(began)), rows.filter(pk__gt=id_before(began)))
        time.sleep(0.01)
        _, began = _oldest_writer()
    return Settled(rows, rows.none())


def _oldest_writer() -> tuple[datetime, datetime | None]:
    with connection.cursor() as cursor:
        cursor.execute(OLDEST_WRITER, [Job._meta.db_table])
        now, began = cursor.fetchone()
        return now, began
