"""CSV, TSV and xlsx. Their rows are loaded as text, by the names in each file's header."""

import csv
from collections.abc import Iterator
from itertools import islice

from triggerhub.sources.files.inference import Staged, define_typed
from triggerhub.sources.files.layout import Layout
from triggerhub.sources.files.lines import LONGEST_CELL, delimited_lines, delimiter_of, sheet_lines
from triggerhub.sources.files.listing import File
from triggerhub.sources.files.workspace import Workspace, literal
from triggerhub.sources.settings import SourceSettings

BATCH_ROWS = 500
MOST_NOTES = 20


def load_grids(workspace: Workspace, files: list[File], source: SourceSettings) -> None:
    columns: dict[str, Staged] = {}
    delimiters = set()
    copy = workspace.folder / "rows.csv"
    with copy.open("w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text, lineterminator="\n")
        for file in files:
            if source.format == "xlsx":
                lines = sheet_lines(file.path, source, workspace.notes)
            else:
                delimiters.add(delimiter := delimiter_of(file.path, source))
                lines = delimited_lines(file.path, source, delimiter)
            layout = Layout(file.path, lines, source)
            # Files of a glob may order their columns differently, or have more.
            places = {name.lower(): place for place, name in enumerate(layout.names)}
            for name in layout.names:
                columns.setdefault(name.lower(), Staged(name, f"c{len(columns)}"))
            order = [places.get(name) for name in columns]
            rows = layout.rows()
            if order != list(range(len(order))):
                rows = _reordered(rows, order)
            while batch := list(islice(rows, BATCH_ROWS)):
                workspace.deadline.check()
                writer.writerows(batch)
            workspace.notes += layout.notes
    if hidden := workspace.notes[MOST_NOTES:]:
        workspace.notes[MOST_NOTES:] = [f"There are {len(hidden):,} more such notes."]
    if not columns:
        workspace.define({}, "")
        return
    declared = ", ".join(f"{column.cell}: 'VARCHAR'" for column in columns.values())
    workspace.rows(f"""
        CREATE TABLE cells AS SELECT * FROM read_csv(
            {literal(copy)}, columns = {{{declared}}}, auto_detect = false, header = false, delim = ',', quote = '"',
            escape = '"', new_line = '\\n', max_line_size = {4 * LONGEST_CELL},
            null_padding = {len(files) > 1}, parallel = {len(files) == 1})""")
    copy.unlink()
    define_typed(workspace, list(columns.values()), source, point_is_decimal=";" not in delimiters)


def _reordered(rows: Iterator[list[str]], order: list[int | None]) -> Iterator[list[str]]:
    return (["" if place is None else row[place] for place in order] for row in rows)
