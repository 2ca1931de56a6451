"""An open source. Profiles and checks are written against this, whatever is behind it."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.dialects import Dialect
from triggerhub.sources.errors import SourceError
from triggerhub.sources.profiles import TEMPORAL, UNKNOWN
from triggerhub.values.errors import suggest
from triggerhub.values.placeholders import PLACEHOLDER, fill

Row = Sequence[Any]
BOUND = re.compile("\0(p\\d+)\0")  # No statement can hold a NUL of its own.
SQL_PARTS = re.compile(
    rf"""{PLACEHOLDER.pattern}|'(?P<literal>(?:[^']|'')*)'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/""", re.DOTALL | re.ASCII
)
LONGEST_TEXT = 200


class Table(ABC):
    def __init__(self, dialect: Dialect, deadline: Deadline) -> None:
        self.dialect = dialect
        self.deadline = deadline
        self.relation = ""
        """What follows FROM, without an alias."""
        self.types: dict[str, str] = {}
        self.single_precision: set[str] = set()
        self.notes: list[str] = []
        self.as_number: Callable[[str], str | None] = lambda _: None
        """SQL that reads a column of text as numbers, if it holds amounts like $1,200."""
        self.bound: dict[str, Any] = {}

    @abstractmethod
    def execute(self, sql: str, parameters: dict[str, Any]) -> tuple[Sequence[Row], Sequence[Row]]:
        """The driver's description of the result's columns, and its rows."""

    def query(self, sql: str) -> tuple[Sequence[Row], Sequence[Row]]:
        self.deadline.check()
        parameters = {name: self.bound[name] for name in BOUND.findall(sql)}
        sql = sql.replace("%", self.dialect.percent_sign)
        return self.execute(BOUND.sub(lambda found: self.dialect.parameter.format(found[1]), sql), parameters)

    def rows(self, sql: str) -> Sequence[Row]:
        return self.query(sql)[1]

    def records(self, sql: str) -> list[dict[str, Any]]:
        description, rows = self.query(sql)
        return [{column[0]: plain(value) for column, value in zip(description, row, strict=True)} for row in rows]

    def aggregate(self, expressions: list[str]) -> list[Any]:
        """One scan, unless there are more expressions than PostgreSQL and SQLite select at once."""
        parts = (", ".join(part) for part in chunks(expressions, 1500))
        return [value for part in parts for value in self.rows(f"SELECT {part} FROM {self.relation} AS source")[0]]

    def aggregate_and_sample(self, expressions: list[str], share: float) -> tuple[list[Any], str]:
        """Return the aggregates, and a relation with a random sample of about this share of the rows."""
        sample = f"(SELECT * FROM {self.relation} AS source WHERE {self.dialect.random} < {share:.9e})"
        return self.aggregate(expressions), sample

    def bind(self, value: Any) -> str:
        """A placeholder for a value, which is passed to the driver as a parameter."""
        name = f"p{len(self.bound)}"
        self.bound[name] = value
        return f"\0{name}\0"

    def bind_placeholders(self, sql: str, arguments: Mapping[str, Any]) -> str:
        def replace(part: re.Match[str]) -> str:
            if part[1]:
                value = arguments[part[1]]
                return ", ".join(map(self.bind, value or [None])) if isinstance(value, list) else self.bind(value)
            if not PLACEHOLDER.search(part[0]) or part[0].startswith(("--", "/*")):
                return part[0]
            if part["literal"] is None:
                raise SourceError(f"{part[0]} is a name, and a placeholder can only be a value")
            return self.bind(fill(part["literal"].replace("''", "'"), arguments))

        return SQL_PARTS.sub(replace, sql)

    def filtered(self, condition: str | None) -> str:
        if not condition:
            return self.relation
        return f"(SELECT * FROM {self.relation} AS source WHERE {enclosed(condition)})"

    def type_of(self, column: str) -> str:
        if column not in self.types:
            raise SourceError(f"there is no column '{column}'{suggest(column, self.types)}")
        return self.types[column]

    def value(self, column: str) -> str:
        """The column, with NaN as null: SQLite and CSV cannot tell the two apart."""
        name = self.dialect.quote(column)
        return self.dialect.without_nan.format(name) if self.type_of(column) == "number" else name

    def comparable(self, column: str) -> str:
        """The column in a form that compares alike on every back end."""
        kind, value = self.type_of(column), self.value(column)
        if kind in TEMPORAL:
            return self.dialect.epoch.format(value)
        if kind == "boolean":
            value = f"CASE WHEN {value} THEN 'true' WHEN NOT {value} THEN 'false' END"
        return self.dialect.text.format(value) if kind in ("boolean", "text", "other", UNKNOWN) else value


def enclosed(sql: str) -> str:
    """Put a user's SQL in brackets, allowing for a final semicolon or comment."""
    return f"({sql.strip().rstrip(';')}\n)"


def chunks(items: list[str], size: int) -> list[list[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def plain(value: Any) -> Any:
    """A driver's value as short, storable JSON."""
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, datetime):
        value = value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text[:LONGEST_TEXT].replace("\0", "\N{REPLACEMENT CHARACTER}")
