"""A table read in the order of one column. With an index on that column, no query here reads more than it asks for."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from triggerhub.sources.databases.base import Database
from triggerhub.sources.dialects import SQLITE
from triggerhub.sources.errors import SourceError
from triggerhub.sources.tables import plain
from triggerhub.values.errors import suggest

type Packed = str
"""A database value as text, from which it can be restored exactly."""

UNPACKERS: frozendict[str, Callable[[str], Any]] = frozendict(
    int=int, float=float, Decimal=Decimal, datetime=datetime.fromisoformat, bytes=bytes.fromhex
)


class Place(NamedTuple):
    """Where one version of a row is in the order."""

    value: Packed
    id: Packed


class Span(NamedTuple):
    """The values above `floor`, up to and including `top`. Without a top there are none."""

    floor: Packed | None
    top: Packed | None


class OrderedTable:
    def __init__(self, database: Database, where: str | None, id: str, column: str) -> None:
        self.database, self._id_name, self._name = database, id, column
        self._from = f"FROM {database.filtered(where)} AS source"
        description, _ = database.query(f"SELECT * {self._from} LIMIT 0")
        self._names = [name for name, *_ in description]
        for name in {id, column}.difference(self._names):
            raise SourceError(f"there is no column '{name}'{suggest(name, self._names)}")
        self._id, self._column = map(database.dialect.quote, (id, column))
        self._is_time = False

    def newest(self) -> Packed | None:
        value = self._last(f"{self._column} IS NOT NULL")
        is_text = isinstance(value, str) and self.database.dialect is SQLITE
        self._is_time = isinstance(value, datetime) or (is_text and _is_timestamp(value))
        if not (value is None or self._is_time or isinstance(value, int | float | Decimal)):
            raise SourceError(
                f"{self._name} holds values such as '{plain(value)}', which do not tell which rows are new; "
                "set cursor to a column of timestamps or rising numbers"
            )
        return None if value is None else pack(value)

    def newest_by(self, time: datetime, span: Span, skip: int = 0) -> Packed | None:
        """The newest value in the span, ignoring timestamps after `time`. Call `newest` first.

        Otherwise one wrong date in the future would hide every row before it.
        """
        epoch = self.database.dialect.epoch.format(self._column)
        in_time = f" AND {epoch} <= {self.database.bind(time.timestamp())}" if self._is_time else ""
        value = self._last(self._within(span) + in_time, skip)
        return None if value is None else pack(value)

    def count(self) -> int:
        return int(self.database.rows(f"SELECT count(*) {self._from}")[0][0])

    def has_rows_without_value(self) -> bool:
        return bool(self.database.rows(f"SELECT 1 {self._from} WHERE {self._column} IS NULL LIMIT 1"))

    def checksum(self, span: Span) -> str:
        """The count and checksum of the rows in a span."""
        dialect = self.database.dialect
        total = dialect.checksum.format(", ".join(map(dialect.checksum_item.format, (self._column, self._id))))
        ((count, checksum),) = self.database.rows(f"SELECT count(*), {total} {self._from} WHERE {self._within(span)}")
        return f"{count} {checksum}"

    def places(self, span: Span, after: Place | None, most: int) -> list[Place]:
        condition = self._within(span)
        if after:  # Rows that share its value are told apart by their ids.
            value, id = map(self._bind, after)
            condition += f" AND {self._column} >= {value} AND ({self._column} > {value} OR {self._id} > {id})"
        select = f"SELECT {self._column}, {self._id} {self._from} WHERE {condition} ORDER BY 1, 2 LIMIT {most + 1}"
        rows = self.database.rows(select)
        places = [Place(pack(value), pack(id)) for value, id in rows if id is not None]
        if len(set(places)) < len(rows):
            raise SourceError(f"{self._id_name} is missing or repeated in some rows; set id to a unique column")
        return places[:most]

    def rows_at(self, places: Sequence[Place]) -> list[dict[str, Any]]:
        """As JSON, with nothing cut short. The places must be in order."""
        ids = ", ".join(self._bind(place.id) for place in places)
        between = f"{self._column} BETWEEN {self._bind(places[0].value)} AND {self._bind(places[-1].value)}"
        found = self.database.rows(f"SELECT * {self._from} WHERE {between} AND {self._id} IN ({ids})")
        rows = (dict(zip(self._names, row, strict=True)) for row in found)
        by_place = {Place(pack(row[self._name]), pack(row[self._id_name])): row for row in rows}
        # A row can have vanished only from a view that is not repeatable, or from a table without transactions.
        return [as_json(by_place[place]) for place in places if place in by_place]

    def _last(self, condition: str, skip: int = 0) -> Any:
        select = f"SELECT {self._column} {self._from} WHERE {condition} ORDER BY 1 DESC LIMIT 1 OFFSET {skip}"
        return next((value for (value,) in self.database.rows(select)), None)

    def _within(self, span: Span) -> str:
        if span.top is None:
            return "1 = 0"
        above = f"{self._column} > {self._bind(span.floor)} AND " if span.floor else ""
        return f"{above}{self._column} <= {self._bind(span.top)}"

    def _bind(self, value: Packed) -> str:
        return self.database.bind(unpack(value))


def pack(value: Any) -> Packed:
    return f"{type(value).__name__}:{value.hex() if isinstance(value, bytes) else value}"


def unpack(packed: Packed) -> Any:
    """Anything else, such as a UUID, comes back as text, which each database converts by itself."""
    kind, _, text = packed.partition(":")
    return UNPACKERS.get(kind, str)(text)


def is_above(packed: Packed, floor: Packed | None) -> bool:
    try:
        return floor is None or bool(unpack(packed) > unpack(floor))
    except TypeError:  # SQLite can mix types in a column.
        return True


def as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, Decimal):
        number = plain(value)
        return number if Decimal(str(number)) == value else str(value)  # A float would round it.
    if value is None or isinstance(value, int | date) or (isinstance(value, float) and math.isfinite(value)):
        return plain(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _is_timestamp(text: str) -> bool:
    with suppress(ValueError):
        return len(text) > len("2000-01-01") and bool(datetime.fromisoformat(text))
    return False
