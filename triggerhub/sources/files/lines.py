"""The cells of a delimited file or a sheet, as text, with the number of each line."""

import csv
import re
from collections import Counter
from collections.abc import Generator
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.text import open_text, wrong_encoding
from triggerhub.sources.settings import SourceSettings
from triggerhub.values.errors import suggest

Line = tuple[int, list[str]]
HEAD_LINES = 100
LONGEST_CELL = 2**21

csv.field_size_limit(max(LONGEST_CELL, csv.field_size_limit()))


def delimiter_of(path: Path, source: SourceSettings) -> str:
    """The delimiter that splits the most lines into the same number of values."""
    if source.delimiter:
        return source.delimiter
    with open_text(path, source.encoding) as text:
        below_title = islice(text, max((source.header_row or 1) - 1, 0), None)
        head = list(islice(filter(str.strip, below_title), HEAD_LINES))
    if head and "\0" in head[0]:
        raise wrong_encoding(path, source.encoding, 1)  # UTF-16 without a byte-order mark, or no text at all.

    def fit(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in csv.reader(head, delimiter=delimiter, skipinitialspace=True))
        split = [(lines, width) for width, lines in widths.items() if width > 1]
        return max(split) if sum(lines for lines, _ in split) > widths[1] / 4 else (0, 0)

    return max("\t,;|" if source.format == "tsv" else ",;\t|", key=fit)


def is_spaced(path: Path, source: SourceSettings, delimiter: str) -> bool:
    """Whether a space follows the delimiter throughout, and so is no part of the values."""
    with open_text(path, source.encoding) as text:
        start = re.sub(r'"[^"]*"', "_", "".join(islice(text, HEAD_LINES)))
    return delimiter != " " and start.count(f"{delimiter} ") > 0.9 * start.count(delimiter)


def delimited_lines(path: Path, source: SourceSettings, delimiter: str) -> Generator[Line]:
    spaced = is_spaced(path, source, delimiter)
    with open_text(path, source.encoding) as text:
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=spaced, strict=True)
        number = 1
        try:
            for cells in reader:
                yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise SourceError(
                f'line {number} of {path} has a stray or unclosed quote ({error}); inside quotes, write one as ""'
            ) from None


def sheet_lines(path: Path, source: SourceSettings, notes: list[str]) -> Generator[Line]:
    try:
        yield from _sheet_lines(path, source, notes)
    except CalamineError as error:
        raise SourceError(f"cannot read {path}: {error}") from None


def _sheet_lines(path: Path, source: SourceSettings, notes: list[str]) -> Generator[Line]:
    with path.open("rb") as content, CalamineWorkbook.from_filelike(content) as book:
        if source.sheet and source.sheet not in book.sheet_names:
            raise SourceError(f"{path} has no sheet '{source.sheet}'{suggest(source.sheet, book.sheet_names)}")
        visible = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        names = [source.sheet] if source.sheet else visible
        filled = [sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height]
        # A sheet with one column probably holds notes.
        tables = [sheet for sheet in filled if sheet.width > 1] or filled
        if len(tables) > 1:
            found = ", ".join(f"'{sheet.name}'" for sheet in tables)
            raise SourceError(f"{path} has data in the sheets {found}; set the source's sheet to one of them")
        for sheet in tables:
            if len(filled) > 1:
                notes.append(f"Read only the sheet '{sheet.name}' of {path.name}.")
            left = sheet.start[1] if sheet.start else 0
            for number, cells in enumerate(sheet.to_python(skip_empty_area=False), 1):
                yield number, [_as_text(cell) for cell in cells[left:]]


def _as_text(cell: object) -> str:
    """A workbook keeps whole numbers as floats too."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18 else cell)
