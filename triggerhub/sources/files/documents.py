"""JSON and JSON Lines. Each object is a row, and each of its keys a column."""

import codecs
from contextlib import suppress
from functools import partial
from pathlib import Path

import duckdb

from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.json_faults import line_of, refuse_malformed
from triggerhub.sources.files.listing import File
from triggerhub.sources.files.staging import HEAD_ROWS, Stage, Staged
from triggerhub.sources.files.text import copy_rest, is_plain, open_text
from triggerhub.sources.files.workspace import (
    MOST_COLUMNS,
    Workspace,
    distinct_names,
    file_list,
    literal,
    refuse_too_wide,
)
from triggerhub.sources.settings import SourceSettings

LARGEST_OBJECT = 2**24  # DuckDB's default. A document that wraps its rows is one object, and may need more.
AS_GIVEN = "format = 'auto', compression = 'uncompressed', hive_partitioning = false"
# Small buffers are read faster. A file with a larger row is loaded whole instead.
STREAMED = f"maximum_object_size = {2**20}, {AS_GIVEN}"
STRING = """CASE WHEN starts_with(@, '"') THEN @ ->> '$' WHEN @ IS NOT NULL THEN error('no string') END"""


def load_documents(workspace: Workspace, files: list[File], source: SourceSettings) -> None:
    plain = {file.path: _as_utf8(workspace, file.path, source) for file in files}
    stage = Stage(workspace, source, partial(line_of, list(plain), source.encoding, deadline=workspace.deadline))
    if not source.records:
        # DuckDB refuses a later row that has a new key or is no object. Then all rows are loaded first.
        with suppress(duckdb.InvalidInputException):
            if streamed := _streamed_rows(workspace, list(plain.values())):
                stage.load(*streamed)
                return
    workspace.rows("CREATE TABLE documents (item JSON)")
    for path, readable in plain.items():
        _load(workspace, path, readable, source)
    stage.load(*_any_rows(workspace, source))
    workspace.rows("DROP TABLE documents")


def _as_utf8(workspace: Workspace, path: Path, source: SourceSettings) -> Path:
    with path.open("rb") as content:
        if is_plain(path, source.encoding) and not content.peek().startswith(codecs.BOM_UTF8):
            return path
    with open_text(path, source.encoding) as text:
        return copy_rest(text, workspace.scratch_file(), workspace.deadline)


def _streamed_rows(workspace: Workspace, paths: list[Path]) -> tuple[str, list[Staged]] | None:
    """SQL and columns for long files, which DuckDB can split into cells as it reads. None if that does not apply."""
    orders: set[tuple[str, ...]] = set()
    for path in paths:
        head = _head_keys(workspace, path)
        if sum(head.values()) < HEAD_ROWS:
            return None
        orders.update(head)
    # Each cell stays JSON. Given types, DuckDB would round 1.5 to an integer.
    if len(orders) == 1:
        keys = list(orders.pop())
        reading = "maximum_depth = 1, sample_size = 1, map_inference_threshold = -1"  # This refuses a new key.
    else:
        keys = _all_keys(workspace, f"read_json_objects({file_list(paths)}, {STREAMED})")
        reading = f"""columns = {{{", ".join(f"{literal(key)}: 'JSON'" for key in keys)}}}"""
    if not keys or keys != distinct_names(keys) or len(keys) > MOST_COLUMNS:
        return None
    cells = [f"c{place}" for place in range(len(keys))]
    items = f"read_json({file_list(paths)}, records = true, {reading}, {STREAMED}) AS items({', '.join(cells)})"
    strings = ", ".join(f"""bool_and(starts_with({cell}, '"')) IS NOT false""" for cell in cells)
    (quoted,) = workspace.rows(f"SELECT {strings} FROM (FROM {items} LIMIT {HEAD_ROWS})")
    columns = [Staged(key, cell, flag, not flag) for key, cell, flag in zip(keys, cells, quoted, strict=True)]
    values = {each.cell: (STRING if each.quoted else "CAST(@ AS VARCHAR)").replace("@", each.cell) for each in columns}
    selected = ", ".join(f"{value} AS {cell}" for cell, value in values.items())
    is_object = f"CASE WHEN coalesce({', '.join(cells)}) IS NULL THEN error('null') ELSE true END"
    return f"(SELECT {selected} FROM {items} WHERE {is_object})", columns


def _head_keys(workspace: Workspace, path: Path) -> dict[tuple[str, ...], int]:
    """How many of the first rows have each list of keys."""
    head = f"FROM read_json_objects({file_list([path])}, {STREAMED}) LIMIT {HEAD_ROWS}"
    counts = workspace.rows(f"SELECT json_keys(json), count(*) FROM ({head}) GROUP BY 1")
    return {tuple(keys or ()): rows for keys, rows in counts}


def _all_keys(workspace: Workspace, objects: str) -> list[str]:
    """The keys of all objects, in an order that does not depend on the order of the rows."""
    keys = workspace.rows(f"""
        SELECT name FROM (
            SELECT unnest(names) AS name, generate_subscripts(names, 1) AS place
            FROM (SELECT DISTINCT json_keys(item) AS names FROM {objects} AS objects(item))
        ) GROUP BY name ORDER BY max(place), name LIMIT {MOST_COLUMNS + 1}""")
    return [key for (key,) in keys]


def _any_rows(workspace: Workspace, source: SourceSettings) -> tuple[str, list[Staged]]:
    keys = _all_keys(workspace, "documents")
    refuse_too_wide(source.path, len(keys))
    if not keys:
        return "", []
    pointers = f"[{', '.join(map(_pointer, keys))}]"
    unquoted = workspace.rows(f"""
        SELECT DISTINCT place FROM (
            SELECT unnest(kinds) AS kind, generate_subscripts(kinds, 1) - 1 AS place
            FROM (SELECT DISTINCT json_type(item, {pointers}) AS kinds FROM documents)
        ) WHERE kind NOT IN ('VARCHAR', 'NULL')""")
    places = {place for (place,) in unquoted}
    columns = [Staged(name, f"c{place}", place not in places) for place, name in enumerate(distinct_names(keys))]
    cells = ", ".join(f"cells[{place}] AS {column.cell}" for place, column in enumerate(columns, 1))
    return f"(SELECT {cells} FROM (SELECT item ->> {pointers} AS cells FROM documents))", columns


def _load(workspace: Workspace, path: Path, readable: Path, source: SourceSettings) -> None:
    size = LARGEST_OBJECT if source.format == "jsonl" else min(max(LARGEST_OBJECT, readable.stat().st_size), 2**26)
    try:
        workspace.rows(f"""
            CREATE OR REPLACE TABLE file AS SELECT json AS item
            FROM read_json_objects({file_list([readable])}, maximum_object_size = {size}, {AS_GIVEN})""")
    except duckdb.InvalidInputException as error:
        refuse_malformed(path, source.encoding, workspace.deadline)
        cause = str(error).partition("\n")[0].replace(str(readable), str(path))
        raise SourceError(f"cannot read {path}: {cause}") from None
    if key := source.records or (source.format == "json" and _only_list(workspace, path)):
        if workspace.rows(f"SELECT 1 FROM file WHERE json_type(item, {_pointer(key)}) IS DISTINCT FROM 'ARRAY'"):
            raise SourceError(f"{path} has no list under '{key}'; correct the source's records")
        items = f"unnest(json_extract(item -> {_pointer(key)}, '$[*]'))"
        workspace.rows(f"CREATE OR REPLACE TABLE file AS SELECT {items} AS item FROM file")
    for (kind,) in workspace.rows("SELECT json_type(item) FROM file WHERE NOT starts_with(item, '{') LIMIT 1"):
        refuse_malformed(path, source.encoding, workspace.deadline)
        raise SourceError(f"each row of {path} must be a JSON object, but one is of type {kind.lower()}")
    workspace.rows("INSERT INTO documents SELECT item FROM file")
    workspace.rows("DROP TABLE file")


def _only_list(workspace: Workspace, path: Path) -> str | None:
    """The key under which a lone document, such as an API's answer, keeps its rows."""
    if workspace.rows("SELECT count(*) = 1 AND bool_and(json_type(item) = 'OBJECT') FROM file") != [(True,)]:
        return None
    parts = workspace.rows("SELECT part.key, part.type, json_type(part.value, '$[0]') FROM file, json_each(item) part")
    lists = [(key, first) for key, kind, first in parts if kind == "ARRAY"]
    keys: list[str] = [key for key, first in lists if first == "OBJECT"] or [key for key, first in lists if not first]
    if len(keys) > 1:
        raise SourceError(f"{path} has lists under {' and '.join(keys)}; set records to the one with the rows")
    if not keys and parts and all(kind in ("ARRAY", "OBJECT") for _, kind, _ in parts):
        raise SourceError(
            f"{path} is one object of nested values; write it as a list of objects, one for each row, "
            "or set format to jsonl if it is a single row"
        )
    if keys:
        workspace.notes.append(f"Read the rows under '{keys[0]}' in {path.name}.")
    return keys[0] if keys else None


def _pointer(key: str) -> str:
    return literal("/" + key.replace("~", "~0").replace("/", "~1"))
