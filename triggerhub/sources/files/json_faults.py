"""Finds the line of a JSON file that an error is about. DuckDB counts values, not lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.text import open_text, wrong_encoding

LONGEST_DOCUMENT = 2**28
WHITESPACE = re.compile(r"\s*")
DECODER = json.JSONDecoder(object_pairs_hook=lambda _: {}, parse_int=str)  # Only the syntax matters.


def refuse_malformed(path: Path, encoding: str, deadline: Deadline) -> None:
    for first_line, text in _documents(path, encoding):
        deadline.check()
        if "\0" in text[:4] and first_line == 1:  # UTF-16 without a byte-order mark.
            raise wrong_encoding(path, encoding, 1)
        end = 0
        while (start := WHITESPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            try:
                value, end = DECODER.raw_decode(text, start)
            except RecursionError:
                return
            except json.JSONDecodeError as error:
                line = first_line + text.count("\n", 0, min(error.pos, len(text.rstrip())))
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                raise SourceError(f"line {line} of {path} is not valid JSON: {cause}") from None
            if not isinstance(value, dict) and (text[:start].strip() or first_line > 1 or not isinstance(value, list)):
                line = first_line + text.count("\n", 0, start)
                raise SourceError(f"line {line} of {path} is a row, so it must be a JSON object")


def line_of(paths: list[Path], encoding: str, key: str, value: str, deadline: Deadline) -> str | None:
    def spelled(text: str) -> str:
        return "|".join(re.escape(json.dumps(text, ensure_ascii=escapes)[1:-1]) for escapes in (False, True))

    member = re.compile(rf'"({spelled(key)})"\s*:\s*"?\s*({spelled(value).replace("/", r"\\?/")})\s*(["}},]|$)')
    for path in paths:
        with open_text(path, encoding) as text:
            for number, line in enumerate(text, 1):
                deadline.check()
                if member.search(line):
                    return f"line {number} of {path}"
    return None


def _documents(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Each line if the first is a whole object, and otherwise the whole text."""
    with open_text(path, encoding) as text:
        lines = enumerate(text, 1)
        number, first = next(((number, line) for number, line in lines if line.strip()), (1, ""))
        if first.lstrip().startswith("{") and first.rstrip().endswith("}"):
            yield number, first
            yield from lines
        elif len(rest := text.read(LONGEST_DOCUMENT)) < LONGEST_DOCUMENT:
            yield 1, "\n" * (number - 1) + first + rest
