"""PostgreSQL."""

import math
import os
import socket
from collections.abc import Sequence

from psycopg.postgres import types
from sqlalchemy import URL

from triggerhub.sources.databases.base import CONNECT_SECONDS, Database
from triggerhub.sources.dialects import POSTGRESQL
from triggerhub.sources.tables import Row

TYPES = {
    "integer": ("int2", "int4", "int8"),
    "number": ("float4", "float8", "numeric"),
    "boolean": ("bool",),
    "date": ("date",),
    "timestamp": ("timestamp", "timestamptz"),
    "other": ("bytea", "json", "jsonb"),
}
BY_OID = {types[name].oid: kind for kind, names in TYPES.items() for name in names}
BY_OID |= {known.array_oid: "other" for known in types}
# Any account may read these. A transaction has its virtual id from its start, before it writes, and keeps it when it
# is prepared and has no process. Vacuum has no user.
OPEN_TRANSACTIONS = """
    SELECT DISTINCT virtualtransaction FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
    WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
        OR pid IS NULL AND mode <> 'SIReadLock'
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


class PostgreSQL(Database):
    spelling = POSTGRESQL
    single_precision_code = types["float4"].oid

    @staticmethod
    def complete(url: URL, seconds: float) -> URL:
        defaults = {"connect_timeout": str(math.ceil(min(seconds, CONNECT_SECONDS))), "application_name": "triggerhub"}
        return url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})

    def begin(self) -> None:
        self.rows("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        self.rows(f"SET LOCAL statement_timeout = {self.milliseconds}")
        self.rows("SET LOCAL timezone = 'UTC'")

    def interrupt(self) -> None:
        with socket.socket(fileno=os.dup(self.driver.fileno())) as line:
            try:
                self.driver.cancel_safe(timeout=2)
            finally:  # psycopg would wait for ever on a server that no longer answers.
                line.shutdown(socket.SHUT_RDWR)

    def open_transactions(self) -> set[str] | None:
        ((is_replica,),) = self.rows("SELECT pg_is_in_recovery()")
        return None if is_replica else {name for (name,) in self.rows(OPEN_TRANSACTIONS)}

    def column_types(self, description: Sequence[Row]) -> list[str]:
        return [BY_OID.get(column[1], "text") for column in description]
