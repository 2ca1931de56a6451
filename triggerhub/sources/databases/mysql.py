"""MariaDB and MySQL."""

import math
import time
from collections.abc import Sequence

from sqlalchemy import URL
from sqlalchemy.exc import OperationalError

from triggerhub.sources.databases.base import CONNECT_SECONDS, Database
from triggerhub.sources.dialects import MYSQL
from triggerhub.sources.errors import SourceError
from triggerhub.sources.tables import Row

# The protocol's field types, as in pymysql.constants.FIELD_TYPE.
TINY, FLOAT = 1, 4
TYPES = {
    "integer": (TINY, 2, 3, 8, 9, 13),
    "number": (0, FLOAT, 5, 246),
    "date": (10, 14),
    "timestamp": (7, 12),
    "other": (16, 245, 255),
}
BY_CODE = {code: kind for kind, codes in TYPES.items() for code in codes}
NO_PRIVILEGE = 1227
OPEN_TRANSACTIONS = "SELECT trx_mysql_thread_id, trx_started FROM information_schema.innodb_trx"
LIST_REFRESH_SECONDS, LIST_TRIES = 0.11, 10


class MySQL(Database):
    spelling = MYSQL
    single_precision_code = FLOAT

    @staticmethod
    def complete(url: URL, seconds: float) -> URL:
        timeouts = {"connect_timeout": min(seconds, CONNECT_SECONDS), "read_timeout": min(seconds + 1, 86400)}
        defaults = {key: str(math.ceil(value)) for key, value in timeouts.items()}
        return url.set(drivername="mysql+pymysql", query={**defaults, **url.query, "charset": "utf8mb4"})

    def begin(self) -> None:
        if "MariaDB" in self.driver.get_server_info():
            self.rows(f"SET SESSION max_statement_time = {self.milliseconds / 1000}")
        else:
            self.rows(f"SET SESSION max_execution_time = {self.milliseconds}")
        self.rows("SET SESSION time_zone = '+00:00'")
        self.rows("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        self.rows("START TRANSACTION WITH CONSISTENT SNAPSHOT")

    def interrupt(self) -> None:
        with self.connection.engine.connect() as other:
            other.exec_driver_sql(f"KILL QUERY {self.driver.thread_id()}")

    def open_transactions(self) -> set[str] | None:
        """This needs the PROCESS privilege; without it, returns None."""
        try:
            return self._fresh_transactions()
        except OperationalError as error:
            if error.orig and error.orig.args[0] == NO_PRIVILEGE:
                return None
            raise

    def _fresh_transactions(self) -> set[str]:
        """The server refreshes its list only after 0.1 s without a reader.

        A list is fresh if it has our transaction.
        """
        own = self.driver.thread_id()
        for _ in range(LIST_TRIES):
            listed = self.rows(OPEN_TRANSACTIONS)
            if any(thread == own for thread, _ in listed):
                return {f"{thread} {started}" for thread, started in listed if thread != own}
            time.sleep(LIST_REFRESH_SECONDS)
        raise SourceError("The server's list of open transactions is out of date, because others keep reading it.")

    def column_types(self, description: Sequence[Row]) -> list[str]:
        # BOOLEAN is stored as TINYINT(1).
        return [
            "boolean" if (code, width) == (TINY, 1) else BY_CODE.get(code, "text")
            for _, code, _, width, *_ in description
        ]
