"""A private DuckDB, with a scratch folder for what does not fit in memory."""

import glob
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.dialects import DUCKDB
from triggerhub.sources.errors import SourceError
from triggerhub.sources.tables import Row, Table

MEMORY_MB = 640
COLUMN_MB = 0.6  # A block of each column stays in memory while a table is read, and another while one is written.
MOST_COLUMNS = 5000
NARROW = 50
COLUMNS_IN_MEMORY = 1000  # Over all threads, each of which holds a few thousand values of every column.


class Workspace(Table):
    def __init__(self, folder: Path, deadline: Deadline) -> None:
        super().__init__(DUCKDB, deadline)
        self.folder = folder
        self.relation = self.all_rows = "triggerhub_rows"
        self.file_numbers = count()
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                # This optimizer computes CASE branches that no row takes, and plans slowly on wide files.
                "disabled_optimizers": "common_subexpressions",
                "enable_external_file_cache": False,
                "memory_limit": f"{MEMORY_MB}MB",
                "temp_directory": str(folder / "spill"),
            }
        )
        self.connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")

    def execute(self, sql: str, parameters: dict[str, Any]) -> tuple[Sequence[Row], Sequence[Row]]:
        result = self.connection.execute(sql, parameters)
        return result.description, result.fetchall()

    def make_room(self, columns: int, most_threads: int = COLUMNS_IN_MEMORY) -> None:
        """Give a wide file more memory and fewer threads."""
        ((cores,),) = self.rows("SELECT current_setting('threads')")
        threads = max(1, min(cores, most_threads, COLUMNS_IN_MEMORY // columns))
        self.rows(f"SET threads = {threads}; SET memory_limit = '{MEMORY_MB + COLUMN_MB * columns * threads:.0f}MB'")

    def scratch_file(self) -> Path:
        return self.folder / f"copy-{next(self.file_numbers)}"

    def aggregate_and_sample(self, expressions: list[str], share: float) -> tuple[list[Any], str]:
        """Decoding the file is most of the cost, so the sample is collected in the same scan if it fits in memory."""
        if len(self.types) > NARROW:
            values, sample = super().aggregate_and_sample(expressions, share)
            self.rows(f"CREATE TABLE triggerhub_sample AS FROM {sample}")
            return values, "triggerhub_sample"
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
        """Create the view of the rows. `columns` maps each name to its type and its SQL expression."""
        self.types = {name: kind for name, (kind, _) in columns.items()}
        selected = ", ".join(f"{value} AS {self.dialect.quote(name)}" for name, (_, value) in columns.items())
        select = f"SELECT {selected} FROM {origin}" if columns else "SELECT 1 WHERE false"
        self.rows(f"CREATE VIEW {self.all_rows} AS {select}")


def literal(text: str | Path) -> str:
    """Quote text for SQL. A view's definition cannot take bound values."""
    return "'" + str(text).replace("'", "''") + "'"


def file_list(paths: Iterable[Path]) -> str:
    return f"[{', '.join(literal(glob.escape(str(path))) for path in paths)}]"


def refuse_too_wide(path: Path | str | None, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise SourceError(f"{path} has over {MOST_COLUMNS:,} columns, which is the most that a source may have")


def distinct_names(names: Sequence[str]) -> list[str]:
    """Make the names unique, ignoring case as SQL does."""
    taken: dict[str, str] = {}
    for place, given in enumerate(names, 1):
        name = stem = " ".join(given.replace("\0", "").split()) or f"column_{place}"
        repeats = 1
        while name.lower() in taken:
            repeats += 1
            name = f"{stem}_{repeats}"
        taken[name.lower()] = name
    return list(taken.values())
