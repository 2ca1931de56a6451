"""SQLite. Any column may hold anything, so the values tell its type."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import URL

from triggerhub.sources.databases.base import CONNECT_SECONDS, Database
from triggerhub.sources.dialects import SQLITE
from triggerhub.sources.errors import SourceError
from triggerhub.sources.profiles import UNKNOWN
from triggerhub.sources.tables import Row
from triggerhub.values.patterns import compile_pattern

ISO_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
TYPES = ("integer", "number", "date", "timestamp", "text", "other")
PLACE_IN_TYPES = f"""CASE typeof({{0}}) WHEN 'integer' THEN 0 WHEN 'real' THEN 1 WHEN 'blob' THEN 5 WHEN 'text' THEN
    CASE WHEN {{0}} NOT GLOB '{ISO_DATE}*' OR julianday({{0}}) IS NULL THEN 4 WHEN length({{0}}) = 10 THEN 2 ELSE 3 END
END"""


class SQLite(Database):
    spelling = SQLITE
    default_schema = "main"  # Without it, a table named source would clash with the sql check's `source`.

    @staticmethod
    def complete(url: URL, seconds: float) -> URL:
        file = Path(url.database or "").absolute()
        if not file.is_file():
            raise SourceError(f"there is no SQLite file {file}")
        options = {"mode": "ro", "uri": "true", "timeout": str(min(seconds, CONNECT_SECONDS))}
        return URL.create("sqlite", database=file.as_uri(), query=options)

    def begin(self) -> None:
        self.driver.create_function("matches", 2, _matches, deterministic=True)
        self.driver.create_function("checksum", -1, _checksum, deterministic=True)
        self.rows("BEGIN")

    def interrupt(self) -> None:
        self.driver.interrupt()

    def column_types(self, description: Sequence[Row]) -> list[str]:
        # Only a view reveals the declared types of a query's columns. A temporary one is not stored in the file.
        self.rows(f"CREATE TEMP VIEW triggerhub_source AS SELECT * FROM {self.relation}")
        declared = [row[2].upper() for row in self.rows("PRAGMA temp.table_info(triggerhub_source)")]
        places = [PLACE_IN_TYPES.format(self.dialect.quote(column[0])) for column in description]
        found = self.aggregate([f"{end}({place})" for place in places for end in ("min", "max")])
        return [_type(*facts) for facts in zip(declared, found[::2], found[1::2], strict=True)]


def _type(declared: str, least: int | None, greatest: int | None) -> str:
    if least is None or greatest is None:
        return UNKNOWN
    kind = TYPES[greatest]
    if kind == "integer" and declared.startswith("BOOL"):
        return "boolean"
    if kind == "integer" and declared.startswith(("DEC", "NUM")):
        return "number"
    return "text" if kind in ("date", "timestamp") and TYPES[least] in ("integer", "number") else kind


def _matches(text: str | None, pattern: str) -> bool | None:
    # Nothing could interrupt `re` on a pattern that backtracks without end.
    return None if text is None else bool(compile_pattern(pattern).match(text, timeout=1))


def _checksum(*values: str) -> int:
    """Short enough that the sum over billions of rows fits 64 bits."""
    return int.from_bytes(hashlib.blake2s(",".join(values).encode(), digest_size=4).digest())
