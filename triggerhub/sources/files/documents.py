"""JSON and JSON Lines. Each object is a row, and each of its keys a column."""

import shutil

from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.inference import Staged, define_typed
from triggerhub.sources.files.listing import File
from triggerhub.sources.files.workspace import Workspace, distinct_names, literal, open_text
from triggerhub.sources.settings import SourceSettings

LARGEST_OBJECT = 2**24  # DuckDB's default. A document that wraps its rows is one object, and may need more.
MOST_COLUMNS = 2000


def load_documents(workspace: Workspace, files: list[File], source: SourceSettings) -> None:
    workspace.rows("CREATE TABLE documents (item JSON)")
    for file in files:
        _load(workspace, file, source)
    for (kind,) in workspace.rows("SELECT json_type(item) FROM documents WHERE json_type(item) <> 'OBJECT' LIMIT 1"):
        raise SourceError(f"each row of {source.path} must be a JSON object, but one is of type {kind.lower()}")

    keys = [
        key
        for (key,) in workspace.rows(f"""
            SELECT name FROM (
                SELECT unnest(names) AS name, generate_subscripts(names, 1) AS place
                FROM (SELECT DISTINCT json_keys(item) AS names FROM documents)
            ) GROUP BY name ORDER BY max(place), name LIMIT {MOST_COLUMNS + 1}""")
    ]
    if len(keys) > MOST_COLUMNS:
        raise SourceError(f"{source.path} has over {MOST_COLUMNS} different keys; it must be a list of similar objects")
    if not keys:
        workspace.define({}, "")
        return
    pointers = f"[{', '.join(map(_pointer, keys))}]"
    places = range(len(keys))
    cells = ", ".join(f"cells[{place + 1}] AS c{place}" for place in places)
    workspace.rows(f"CREATE TABLE cells AS SELECT {cells} FROM (SELECT item ->> {pointers} AS cells FROM documents)")
    strings = ", ".join(f"bool_and(kinds[{place + 1}] IN ('VARCHAR', 'NULL'))" for place in places)
    quoted = workspace.rows(f"SELECT {strings} FROM (SELECT DISTINCT json_type(item, {pointers}) kinds FROM documents)")
    workspace.rows("DROP TABLE documents")
    columns = [Staged(name, f"c{place}", bool(quoted[0][place])) for place, name in enumerate(distinct_names(keys))]
    define_typed(workspace, columns, source, point_is_decimal=True)


def _load(workspace: Workspace, file: File, source: SourceSettings) -> None:
    copy = workspace.folder / file.path.with_suffix(".json").name.translate(str.maketrans("*?[", "___"))
    with open_text(file.path, source.encoding) as text, copy.open("w", encoding="utf-8") as plain:
        shutil.copyfileobj(text, plain)
    size = LARGEST_OBJECT if source.format == "jsonl" else min(max(LARGEST_OBJECT, copy.stat().st_size), 2**26)
    workspace.rows(f"""
        CREATE OR REPLACE TABLE file AS SELECT json AS item
        FROM read_json_objects({literal(copy)}, format = 'auto', maximum_object_size = {size})""")
    copy.unlink()
    if key := source.records or (source.format == "json" and _only_list(workspace, file)):
        if workspace.rows(f"SELECT 1 FROM file WHERE json_type(item, {_pointer(key)}) IS DISTINCT FROM 'ARRAY'"):
            raise SourceError(f"{file.path} has no list under '{key}'; correct the source's records")
        workspace.rows(f"INSERT INTO documents SELECT unnest(json_extract(item -> {_pointer(key)}, '$[*]')) FROM file")
    else:
        workspace.rows("INSERT INTO documents SELECT item FROM file")
    workspace.rows("DROP TABLE file")


def _only_list(workspace: Workspace, file: File) -> str | None:
    """The key under which a lone document, such as an API's answer, keeps its rows."""
    if workspace.rows("SELECT count(*) = 1 AND bool_and(json_type(item) = 'OBJECT') FROM file") != [(True,)]:
        return None
    parts = workspace.rows("SELECT part.key, part.type, json_type(part.value, '$[0]') FROM file, json_each(item) part")
    lists = [(key, first) for key, kind, first in parts if kind == "ARRAY"]
    keys: list[str] = [key for key, first in lists if first == "OBJECT"] or [key for key, first in lists if not first]
    if len(keys) > 1:
        raise SourceError(f"{file.path} has lists under {' and '.join(keys)}; set records to the one with the rows")
    if not keys and parts and all(kind in ("ARRAY", "OBJECT") for _, kind, _ in parts):
        raise SourceError(
            f"{file.path} is one object of nested values; write it as a list of objects, one for each row, "
            "or set format to jsonl if it is a single row"
        )
    if keys:
        workspace.notes.append(f"Read the rows under '{keys[0]}' in {file.path.name}.")
    return keys[0] if keys else None


def _pointer(key: str) -> str:
    return literal("/" + key.replace("~", "~0").replace("/", "~1"))
