"""A private DuckDB, with a scratch folder for what does not fit in memory."""

import gzip
from collections.abc import Callable, Sequence
from compression import zstd
from pathlib import Path
from typing import Any, TextIO

import duckdb

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.dialects import DUCKDB
from triggerhub.sources.tables import Row, Table

MEMORY_LIMIT = "640MB"
DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".zst": zstd.open, ".zstd": zstd.open}


class Workspace(Table):
    def __init__(self, folder: Path, deadline: Deadline) -> None:
        super().__init__(DUCKDB, deadline)
        self.folder = folder
        self.relation = "triggerhub_rows"
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_file_cache": False,
                "memory_limit": MEMORY_LIMIT,
                "temp_directory": str(folder / "spill"),
            }
        )
        self.connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")

    def execute(self, sql: str, parameters: dict[str, Any]) -> tuple[Sequence[Row], Sequence[Row]]:
        result = self.connection.execute(sql, parameters)
        return result.description, result.fetchall()

    def aggregate_and_sample(self, expressions: list[str], share: float) -> tuple[list[Any], str]:
        """Decoding the file is most of the cost, so the sample is collected in the same scan."""
        row = ", ".join(f"{name} := {name}" for name in map(self.dialect.quote, self.types))
        self.rows(f"""
            CREATE TABLE triggerhub_scan AS
            SELECT list(struct_pack({row})) FILTER (random() < {share:.9e}) AS picked, {", ".join(expressions)}
            FROM {self.relation} AS source""")
        self.rows(
            "CREATE TABLE triggerhub_sample AS SELECT item.* FROM (SELECT unnest(picked) item FROM triggerhub_scan)"
        )
        return list(self.rows("SELECT * EXCLUDE (picked) FROM triggerhub_scan")[0]), "triggerhub_sample"

    def define(self, columns: dict[str, tuple[str, str]], origin: str) -> None:
        """Make the rows: for each column's name, its type and the expression that gives it."""
        self.types = {name: kind for name, (kind, _) in columns.items()}
        selected = ", ".join(f"{value} AS {self.dialect.quote(name)}" for name, (_, value) in columns.items())
        select = f"SELECT {selected} FROM {origin}" if columns else "SELECT 1 WHERE false"
        self.rows(f"CREATE VIEW {self.relation} AS {select}")


def literal(text: str | Path) -> str:
    """For the definition of a view, which takes no bound values."""
    return "'" + str(text).replace("'", "''") + "'"


def open_text(path: Path, encoding: str) -> TextIO:
    opener = DECOMPRESSORS.get(path.suffix.lower(), open)
    text: TextIO = opener(path, "rt", encoding="utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding)
    return text


def distinct_names(names: Sequence[str]) -> list[str]:
    """Names that SQL can tell apart, which ignores case."""
    taken: dict[str, str] = {}
    for place, given in enumerate(names, 1):
        name = stem = " ".join(given.replace("\0", "").split()) or f"column_{place}"
        repeats = 1
        while name.lower() in taken:
            repeats += 1
            name = f"{stem}_{repeats}"
        taken[name.lower()] = name
    return list(taken.values())
