"""What each kind of database has to provide."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.dialects import Dialect
from triggerhub.sources.errors import SourceError
from triggerhub.sources.tables import Row, Table

CONNECT_SECONDS = 10


class Database(Table):
    spelling: ClassVar[Dialect]
    default_schema: ClassVar[str | None] = None
    single_precision_code: ClassVar[int | None] = None

    def __init__(self, connection: Connection, deadline: Deadline) -> None:
        super().__init__(self.spelling, deadline)
        self.connection = connection
        self.driver: Any = connection.connection.driver_connection
        self.milliseconds = min(int(deadline.timeout.total_seconds() * 1000), 2**31 - 1)

    @classmethod
    def engine(cls, url: URL, seconds: float) -> Engine:
        return create_engine(cls.complete(url, seconds), poolclass=NullPool)

    @staticmethod
    @abstractmethod
    def complete(url: URL, seconds: float) -> URL:
        """The URL with our driver and its timeouts."""

    @abstractmethod
    def begin(self) -> None:
        """Start a read-only transaction in UTC, in which every statement sees the same data."""

    @abstractmethod
    def interrupt(self) -> None:
        """End the running statement, from another thread."""

    @abstractmethod
    def column_types(self, description: Sequence[Row]) -> list[str]:
        """Our names for the types of the relation's columns."""

    def open_transactions(self) -> set[str] | None:
        """An id for each transaction that others have open in this database. None if that cannot be known."""
        return None

    def describe(self) -> None:
        description, _ = self.query(f"SELECT * FROM {self.relation} AS source LIMIT 0")
        self.types = dict(zip((column[0] for column in description), self.column_types(description), strict=True))
        self.single_precision = {name for name, code, *_ in description if code and code == self.single_precision_code}
        if len(self.types) < len(description):
            raise SourceError("the query has two columns of one name; rename one with AS")

    def execute(self, sql: str, parameters: dict[str, Any]) -> tuple[Sequence[Row], Sequence[Row]]:
        result = self.connection.exec_driver_sql(sql, parameters)
        return (result.cursor.description, result.all()) if result.returns_rows else ([], [])
