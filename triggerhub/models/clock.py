"""The hub goes by the database's clock, so machines whose clocks differ still agree."""

from datetime import UTC, datetime

from django.db import connection


def now() -> datetime:
    if connection.vendor != "postgresql":
        return datetime.now(UTC)
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        instant: datetime = cursor.fetchone()[0]
        return instant
