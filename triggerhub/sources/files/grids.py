"""CSV, TSV and xlsx. Their cells are loaded as text, by the names in each file's header."""

import csv
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing
from itertools import batched
from pathlib import Path

import duckdb

from triggerhub.sources.files.layout import Layout
from triggerhub.sources.files.lines import LONGEST_CELL, Line, delimited_lines, delimiter_of, is_spaced, sheet_lines
from triggerhub.sources.files.listing import File
from triggerhub.sources.files.regular import IrregularError, Shape, regular_rows
from triggerhub.sources.files.staging import Stage, Staged
from triggerhub.sources.files.workspace import Workspace, file_list, refuse_too_wide
from triggerhub.sources.settings import SourceSettings

BATCH_ROWS = 500
MOST_NOTES = 20
MOST_SHAPES = 10  # Each file shape needs its own scan, with its own buffers.


def load_grids(workspace: Workspace, files: list[File], source: SourceSettings) -> None:
    grids = Grids(workspace, [file.path for file in files], source)
    try:
        grids.load(grids.as_they_are())
    except IrregularError, duckdb.InvalidInputException, duckdb.NotImplementedException:
        # Read line by line instead, which skips rows that are not data and names the line of an error.
        workspace.notes.clear()
        grids.columns.clear()
        grids.load(grids.tidied())


class Grids:
    def __init__(self, workspace: Workspace, paths: list[Path], source: SourceSettings) -> None:
        self.workspace = workspace
        self.paths = paths
        self.source = source
        self.delimiters = {path: delimiter_of(path, source) for path in paths if source.format != "xlsx"}
        self.columns: dict[str, Staged] = {}

    def as_they_are(self) -> str:
        """A SELECT from the files themselves."""
        groups: dict[tuple[Shape, tuple[str, ...]], list[Path]] = defaultdict(list)
        for path in self.paths:
            if path not in self.delimiters or is_spaced(path, self.source, self.delimiters[path]):
                raise IrregularError
            with closing(self._lines(path, [])) as lines:
                layout = Layout(path, lines, self.source)
            if not layout.names:
                raise IrregularError
            shape, rows = regular_rows(self.workspace, layout, self.delimiters[path])
            groups[shape, self._cells(layout)].append(rows)
            self.workspace.notes += layout.notes
        if len(groups) > MOST_SHAPES:
            raise IrregularError
        selects = [shape.select(paths, list(cells), self.source) for (shape, cells), paths in groups.items()]
        return " UNION ALL BY NAME ".join(selects)

    def tidied(self) -> str:
        """A SELECT from one copy that holds only the rows of data."""
        with (copy := self.workspace.scratch_file()).open("w", encoding="utf-8", newline="") as text:
            writer = csv.writer(text, lineterminator="\n")
            for path in self.paths:
                layout = Layout(path, self._lines(path, self.workspace.notes), self.source)
                places = {cell: place for place, cell in enumerate(self._cells(layout))}
                order = [places.get(column.cell) for column in self.columns.values()]
                rows = (cells for _, cells in layout.rows())
                if order != list(range(len(order))):
                    rows = (["" if place is None else row[place] for place in order] for row in rows)
                for batch in batched(rows, BATCH_ROWS, strict=False):
                    self.workspace.deadline.check()
                    writer.writerows(batch)
                self.workspace.notes += layout.notes
        declared = ", ".join(f"{column.cell}: 'VARCHAR'" for column in self.columns.values())
        return f"""SELECT * FROM read_csv(
            {file_list([copy])}, columns = {{{declared}}}, auto_detect = false, header = false, delim = ',',
            quote = '"', escape = '"', new_line = '\\n', hive_partitioning = false, parallel = false,
            null_padding = true, max_line_size = {4 * LONGEST_CELL}, buffer_size = {8 * LONGEST_CELL})"""

    def load(self, select: str) -> None:
        if hidden := self.workspace.notes[MOST_NOTES:]:
            self.workspace.notes[MOST_NOTES:] = [f"There are {len(hidden):,} more such notes."]
        stage = Stage(self.workspace, self.source, self._locate, ";" not in self.delimiters.values())
        stage.load(f"({select})", list(self.columns.values()))

    def _lines(self, path: Path, notes: list[str]) -> Generator[Line]:
        if path in self.delimiters:
            return delimited_lines(path, self.source, self.delimiters[path])
        return sheet_lines(path, self.source, notes)

    def _cells(self, layout: Layout) -> tuple[str, ...]:
        """Files of a glob may order their columns differently, or have more."""
        for name in layout.names:
            self.columns.setdefault(name.lower(), Staged(name, f"c{len(self.columns)}"))
        refuse_too_wide(layout.path, len(self.columns))
        return tuple(self.columns[name.lower()].cell for name in layout.names)

    def _locate(self, column: str, value: str) -> str | None:
        for path in self.paths:
            with closing(self._lines(path, [])) as lines:
                layout = Layout(path, lines, self.source)
                places = [place for place, name in enumerate(layout.names) if name.lower() == column.lower()]
                for number, cells in layout.rows() if places else ():
                    self.workspace.deadline.check()
                    if cells[places[0]].strip() == value.strip():
                        return f"line {number} of {path}"
        return None
