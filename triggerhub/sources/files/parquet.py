"""Parquet, which declares its types and is read in place."""

import os

from triggerhub.sources.errors import NotReady, SourceError
from triggerhub.sources.files.listing import File
from triggerhub.sources.files.staging import Stage
from triggerhub.sources.files.workspace import Workspace, file_list
from triggerhub.sources.profiles import UNKNOWN
from triggerhub.sources.settings import SourceSettings

MAGIC = b"PAR1"
ABANDONED_SECONDS = 60
TYPES = {
    "integer": ("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger", "ubigint"),
    "number": ("float", "double", "decimal"),
    "boolean": ("boolean",),
    "text": ("varchar", "enum", "uuid", "time"),
    "date": ("date",),
    "timestamp": ("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns", "timestamp with time zone"),
    UNKNOWN: ("null",),
}
BY_ID = {native: kind for kind, natives in TYPES.items() for native in natives}
# Python needs pytz for a zoned time, and a decimal cannot be compared with NaN.
CASTS = {"timestamp with time zone": "TIMESTAMP", "decimal": "DOUBLE", "null": "VARCHAR"}


def load_parquet(workspace: Workspace, files: list[File], source: SourceSettings) -> None:
    for file in files:
        _refuse_unfinished(file)
    origin = f"read_parquet({file_list(file.path for file in files)}, union_by_name = true)"
    description, _ = workspace.query(f"SELECT * FROM {origin} LIMIT 0")
    workspace.make_room(len(description))
    stage, columns = Stage(workspace, source), {}
    for name, native, *_ in description:
        value, kind = workspace.dialect.quote(name), BY_ID.get(native.id, "other")
        cast = "VARCHAR" if kind == "other" else CASTS.get(native.id)
        if native.id == "decimal" and not dict(native.children)["scale"]:  # Long ids, which a double would round.
            kind, cast = "integer", None
        if native.id == "float":
            workspace.single_precision.add(name)
        if native.id == "varchar" and (kind := source.types.get(name, kind)) != "text":
            value = stage.convert(name, origin, kind)
        columns[name] = (kind, f"CAST({value} AS {cast})" if cast else value)
    workspace.define(columns, origin)


def _refuse_unfinished(file: File) -> None:
    """A writer adds the footer last, and may pause for long between row groups."""
    with file.path.open("rb") as content:
        start = content.read(len(MAGIC))
        content.seek(-min(file.size, len(MAGIC)), os.SEEK_END)
        finished = file.size > len(MAGIC) and content.read() == MAGIC
    if not MAGIC.startswith(start):
        raise SourceError(f"{file.path} is not a Parquet file")
    if not finished and file.age < ABANDONED_SECONDS:
        raise NotReady(f"{file.path} is still being written")
    if not finished:
        raise SourceError(f"{file.path} is cut short: it lacks Parquet's footer")
