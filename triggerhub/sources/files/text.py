"""From a file's bytes to its text."""

import codecs
import gzip
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".zst": zstd.open, ".zstd": zstd.open}
ENCODINGS = {"utf-8": "most programs", "cp1252": "a Windows export", "utf-16": "Excel's Unicode text"}
BLOCK = 2**20
UNDECODED = "\udcff"  # No decoder gives a lone surrogate for valid bytes.

codecs.register_error("triggerhub.mark", lambda error: (UNDECODED, error.end))


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Line ends are left as they are, since a quoted value may hold some."""
    try:
        with _open(path, encoding, "strict") as text:
            yield text
    except UnicodeError:
        raise wrong_encoding(path, encoding, _undecodable_line(path, encoding)) from None
    except (zlib.error, zstd.ZstdError, EOFError, OSError) as error:
        raise SourceError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def wrong_encoding(path: Path, encoding: str, line: int) -> SourceError:
    others = [f"{name} for {writer}" for name, writer in ENCODINGS.items() if name != _family(encoding)]
    return SourceError(
        f"line {line} of {path} is not {encoding} text; set the source's encoding, such as {' or '.join(others)}"
    )


def is_plain(path: Path, encoding: str) -> bool:
    """Whether it is uncompressed UTF-8, which DuckDB can read where it is."""
    return _family(encoding) == "utf-8" and path.suffix.lower() not in DECOMPRESSORS


def copy_rest(text: TextIO, copy: Path, deadline: Deadline) -> Path:
    with copy.open("w", encoding="utf-8", newline="") as plain:
        while block := text.read(BLOCK):
            deadline.check()
            plain.write(block)
    return copy


def _family(encoding: str) -> str:
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _open(path: Path, encoding: str, errors: str) -> TextIO:
    opener = DECOMPRESSORS.get(path.suffix.lower(), open)
    encoding = "utf-8-sig" if _family(encoding) == "utf-8" else encoding
    text: TextIO = opener(path, "rt", encoding=encoding, errors=errors, newline="")
    return text


def _undecodable_line(path: Path, encoding: str) -> int:
    # UTF-16 without a byte-order mark raises whatever the error handler.
    with suppress(UnicodeError), _open(path, encoding, "triggerhub.mark") as text:
        return next((number for number, line in enumerate(text, 1) if UNDECODED in line), 1)
    return 1
