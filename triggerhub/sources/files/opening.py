"""From a source's path to an open table."""

import csv
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.documents import load_documents
from triggerhub.sources.files.grids import load_grids
from triggerhub.sources.files.listing import File, settled_files
from triggerhub.sources.files.parquet import load_parquet
from triggerhub.sources.files.text import DECOMPRESSORS
from triggerhub.sources.files.workspace import Workspace
from triggerhub.sources.settings import SourceSettings
from triggerhub.sources.stores.settings import is_remote
from triggerhub.sources.tables import Table
lazy from triggerhub.sources.files.fetching import fetched_files

EXTENSIONS = {
    "csv": (".csv", ".txt", ".psv"),
    "tsv": (".tsv", ".tab"),
    "parquet": (".parquet", ".pq"),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "xlsx": (".xlsx", ".xlsm"),
}
LOADERS = {"parquet": load_parquet, "json": load_documents, "jsonl": load_documents}


@contextmanager
def open_files(source: SourceSettings, secrets: Mapping[str, str], deadline: Deadline) -> Iterator[Table]:
    local = fetched_files(source, secrets, deadline) if is_remote(source.path) else settled_files(source, deadline)
    with local as files, tempfile.TemporaryDirectory(prefix="triggerhub-") as folder:
        source = source.model_copy(update={"format": source.format or _format(files)})
        workspace = Workspace(Path(folder), deadline)
        try:
            with workspace.connection, deadline.interrupting(workspace.connection.interrupt):
                LOADERS.get(source.format or "", load_grids)(workspace, files, source)
                yield workspace
        except (duckdb.Error, csv.Error, OSError) as error:
            cause = str(error).partition("\n")[0].replace(f"{folder}/", "")
            raise SourceError(f"cannot read {source.path}: {cause}") from None


def _format(files: list[File]) -> str:
    formats = set()
    for file in files:
        name = (file.path.stem if file.path.suffix.lower() in DECOMPRESSORS else file.path.name).lower()
        found = [kind for kind, extensions in EXTENSIONS.items() if name.endswith(extensions)]
        if not found:
            raise SourceError(
                f"the name {file.path.name} tells no format; set format to one of {', '.join(EXTENSIONS)}"
            )
        formats.update(found)
    if len(formats) > 1:
        raise SourceError(f"the path matches {' and '.join(sorted(formats))} files; narrow it to one format")
    return formats.pop()
