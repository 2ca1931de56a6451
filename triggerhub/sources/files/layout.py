"""Tells a grid's header and rows from its title, blank lines and footer."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from statistics import median_high

from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.lines import HEAD_LINES, Line
from triggerhub.sources.files.units import first_unit
from triggerhub.sources.files.workspace import distinct_names
from triggerhub.sources.settings import SourceSettings
from triggerhub.sources.tables import plain

VALUE = re.compile(r"[+-]?\d[\d.,:/ -]*")
PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d){0,2}( 00:00:00)?")  # Years, months and dates can be column headers.
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)


class Layout:
    def __init__(self, path: Path, lines: Iterator[Line], source: SourceSettings) -> None:
        self.path = path
        self.source = source
        self.left_out: Counter[str] = Counter()
        head = list(islice(lines, HEAD_LINES + (source.header_row or 0)))
        filled = [line for line in head if _extent(line[1])]
        self.header_line, self.header = self._find_header(filled) if filled else (0, [])
        self.names = distinct_names(self.header)
        self.left_out["above the header"] = sum(number < self.header_line for number, _ in filled)
        rows = [line for line in filled if line[0] > self.header_line]
        if source.unit_rows is None and self.header_line:
            self._refuse_units(rows)
        units = rows[: source.unit_rows or 0]
        self.left_out["of units"] = len(units)
        end_of_header = units[-1][0] if units else self.header_line
        below = [line for line in head if line[0] > end_of_header] or list(islice(lines, 1))
        self.first_row_line = below[0][0] if below else None
        self.lines = chain(below, lines)

    def rows(self) -> Iterator[Line]:
        """Every row of data, as wide as the header."""
        width = len(self.header)
        last = 0, ""
        for number, cells in self._above_footer(self.source.footer_rows) if self.source.footer_rows else self.lines:
            if not (cells and cells[0].strip()) and not _extent(cells):
                if width == 1:  # In a one-column file, a blank line is how most programs write a null.
                    yield number, [""]
                else:
                    self.left_out["that held nothing"] += 1
            elif cells[0] == self.header[0] and cells[:width] == self.header and width > 1:
                self.left_out["that repeated the header"] += 1
            else:
                last = number, cells[0]
                yield number, cells if len(cells) == width else self._fitted(number, cells)
        if self.source.footer_rows is None and width > 1 and TOTAL.fullmatch(last[1].strip()):
            raise SourceError(
                f"line {last[0]} of {self.path} may be a row of totals, as it starts with '{last[1]}'; "
                "set footer_rows to 1 to leave it out, or to 0 if it is data"
            )

    @property
    def notes(self) -> list[str]:
        return [
            f"Left out {count:,} {'line' if count == 1 else 'lines'} {which} in {self.path.name}."
            for which, count in self.left_out.items()
            if count
        ]

    def _find_header(self, filled: list[Line]) -> Line:
        if self.source.header_row == 0:
            return 0, [""] * len(filled[0][1])
        if self.source.header_row:
            for number, cells in filled:
                if number == self.source.header_row:
                    return number, cells
            raise SourceError(f"line {self.source.header_row} of {self.path} is empty; correct the header_row")
        usual = median_high(_extent(cells) for _, cells in filled)
        number, cells = next(line for line in filled if _extent(line[1]) == usual or not _is_title(line[1], usual))
        for place, cell in enumerate(map(str.strip, cells)):
            if VALUE.fullmatch(cell) and not (place and PERIOD.fullmatch(cell)):
                raise SourceError(
                    f"line {number} of {self.path} may be data or a header, as it holds '{cell}'; "
                    "set header_row to the line with the column names, or to 0 if there is none"
                )
        return number, cells[: _extent(cells)]

    def _refuse_units(self, rows: list[Line]) -> None:
        if rows and (unit := first_unit([cells for _, cells in rows], self.source)):
            raise SourceError(
                f"line {rows[0][0]} of {self.path} may be a row of units, as it has '{plain(unit)}' above numbers; "
                "set unit_rows to 1 to leave it out or to 0 if it is data, or header_row if it names the columns"
            )

    def _above_footer(self, footer_rows: int) -> Iterator[Line]:
        last: deque[Line] = deque()
        for line in self.lines:
            if not _extent(line[1]):
                yield line
                continue
            last.append(line)
            if len(last) > footer_rows:
                yield last.popleft()
        self.left_out["of the footer"] = len(last)

    def _fitted(self, number: int, cells: list[str]) -> list[str]:
        width = len(self.header)
        if _extent(cells) > width:
            fix = "set header_row or delimiter, or quote values that hold the delimiter"
        elif len(cells) < width and not self.source.pad_short_rows:
            fix = "set pad_short_rows if the rest are missing values, or footer_rows if it is no data"
        else:
            return (cells + [""] * width)[:width]
        found = f"{len(cells)} {'value' if len(cells) == 1 else 'values'}"
        expected = f"the header (line {self.header_line}) has {width}"
        raise SourceError(f"line {number} of {self.path} has {found} where {expected}; {fix}")


def _extent(cells: list[str]) -> int:
    """How many cells there are up to the last that holds something."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def _is_title(cells: list[str], usual: int) -> bool:
    lone = sum(bool(cell.strip()) for cell in cells) == 1
    return _extent(cells) * 2 <= usual or (lone and usual > 2) or (cells[0].startswith("# ") and _extent(cells) < usual)
