"""Lets DuckDB read a delimited file in which every line below the header is a row of data.

DuckDB refuses a row of the wrong length, an unclosed quote and bytes that are not UTF-8. This module looks for what
it would pass over in silence: blank rows, a repeated header, totals and spaces around quotes.
"""

import re
from collections import deque
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from triggerhub.sources.files.layout import TOTAL, Layout
from triggerhub.sources.files.text import BLOCK, copy_rest, is_plain, open_text
from triggerhub.sources.files.workspace import Workspace, file_list, literal
from triggerhub.sources.settings import SourceSettings

SPACE = r"[\s\pZ\x0b\x1c-\x1f\x85]*"  # What Python strips.
OVERLAP = 3  # Blocks overlap by this much, so that a match across two blocks is not missed.


class IrregularError(Exception):
    """The file has to be read line by line."""


class Shape(NamedTuple):
    """Files with the same shape can be read in one scan."""

    delimiter: str
    header: tuple[str, ...]
    skips_header: bool

    def select(self, paths: list[Path], cells: list[str], source: SourceSettings) -> str:
        declared = ", ".join(f"{cell}: 'VARCHAR'" for cell in cells)
        return f"""
            SELECT * FROM read_csv(
                {file_list(paths)}, columns = {{{declared}}}, header = {self.skips_header}, auto_detect = false,
                delim = {literal(self.delimiter)}, quote = '"', escape = '"', strict_mode = true,
                compression = 'none', hive_partitioning = false, buffer_size = {16 * BLOCK})
            WHERE CASE WHEN {self._may_be_no_data(cells, source)} THEN error('irregular') ELSE true END"""

    def _may_be_no_data(self, cells: list[str], source: SourceSettings) -> str:
        first, lone = cells[0], len(cells) == 1
        blank = f"regexp_full_match(concat({', '.join(cells)}), '{SPACE}')"
        if lone:
            return f"{first} IS NOT NULL AND {blank}"
        repeats = " AND ".join(
            f"{cell} = {literal(name)}" if name else f"{cell} IS NULL"
            for cell, name in zip(cells[:2], self.header[:2], strict=True)
        )
        word = f"(?i:{TOTAL.pattern})?" if source.footer_rows is None else ""
        return f"""CASE
            WHEN {repeats} THEN true
            WHEN {first} >= '0' AND {first} < ':' THEN false
            WHEN NOT regexp_full_match({first}, '{SPACE}{word}{SPACE}') THEN false
            WHEN NOT regexp_full_match({first}, '{SPACE}') THEN true
            ELSE {blank} END"""


def regular_rows(workspace: Workspace, layout: Layout, delimiter: str) -> tuple[Shape, Path]:
    """The file itself, or a copy of its rows as UTF-8 if it is compressed, has a title or another encoding."""
    source, path, header = layout.source, layout.path, "".join(layout.header)
    if source.footer_rows or delimiter == " " or not delimiter.isascii() or "\0" in header + delimiter:
        raise IrregularError
    if not layout.first_row_line:
        raise IrregularError
    in_place = is_plain(path, source.encoding) and layout.header_line <= 1 and layout.first_row_line <= 2
    if not in_place:
        with open_text(path, source.encoding) as text:
            deque(islice(text, layout.first_row_line - 1), maxlen=0)
            path = copy_rest(text, workspace.scratch_file(), workspace.deadline)
    blank_lines = _final_blank_lines(workspace, path, delimiter)
    if blank_lines and len(layout.header) == 1:
        raise IrregularError
    layout.left_out["that held nothing"] = blank_lines
    return Shape(delimiter, tuple(layout.header), in_place and layout.header_line == 1), path


def _final_blank_lines(workspace: Workspace, path: Path, delimiter: str) -> int:
    """Raises if there is a blank line anywhere else, or a space between a quote and the edge of its value."""
    edge = re.escape(delimiter).encode() + rb"\r\n"
    spaced_quotes = [re.compile(rb'"(?<=[%b] ")' % edge), re.compile(rb'" [ "%b]' % edge)]
    with path.open("rb") as content:
        content.seek(max(0, (size := path.stat().st_size) - 1024))
        tail = content.read()
        ending = tail[len(tail.rstrip(b"\r\n")) :]
        content.seek(0)
        block, left = b"\n", size - len(ending)
        if not left:
            raise IrregularError
        while more := content.read(min(BLOCK, left)):
            workspace.deadline.check()
            block, left = block[-OVERLAP:] + more, left - len(more)
            if b"\n\n" in block or (b"\r" in block and (b"\n\r" in block or b"\r\r" in block)):
                raise IrregularError
            if b'"' in block and any(pattern.search(block) for pattern in spaced_quotes):
                raise IrregularError
        if block.endswith((b"\r", b"\n", b'" ')):
            raise IrregularError
    return max(0, len(ending.splitlines()) - 1)
