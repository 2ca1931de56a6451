"""A path or URL with wildcards, and the walk that finds its files."""

import glob
import re
import time
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

URL = re.compile(r"(?P<scheme>[A-Za-z][\w+]*)://(?P<host>[^/]*)")
ESCAPED = re.compile(r"\[([*?[])\]")
ANY_DEPTH = "**"


class Entry(NamedTuple):
    """A file as a listing gives it."""

    name: str
    """Below its glob's folder."""
    size: int
    modified_ns: int
    changed_ns: int
    """On a local disk, also moves when the file is moved in or copied with an old time."""
    tag: str = ""
    """What an object store calls this version."""

    @property
    def age(self) -> float:
        return abs(time.time() - self.modified_ns / 1e9)


type Matcher = Callable[[str], object]
type Reader = Callable[[str, Matcher], tuple[Iterable[Entry], Iterable[tuple[str, bool]]]]
"""For a folder below the glob's: its files whose names match, and its folders, each with whether it is a link."""


class Glob:
    """`*` stays within a name and `**` spans folders. Neither matches a name that starts with a dot."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        url = URL.match(pattern)
        self.scheme, self.host = (url["scheme"], url["host"]) if url else ("", "")
        start, parts = (url[0], pattern[url.end() :].split("/")) if url else ("", pattern.split("/"))
        if parts[-1] in ("", ANY_DEPTH):
            parts.append("*")
        parts = [part for part in parts if part not in ("", ".")]
        fixed = next((place for place, part in enumerate(parts) if _has_wildcard(part)), len(parts) - 1)
        self.folder = "/".join([start, *(ESCAPED.sub(r"\1", part) for part in parts[:fixed]), ""])
        """Up to the first wildcard, with a slash at its end."""
        self.parts = parts[fixed:]
        self.matches = _matcher("/".join(self.parts))
        """Whether a name below the folder matches."""

    def holds(self, path: str) -> bool:
        return path.startswith(self.folder) and bool(self.matches(path.removeprefix(self.folder)))

    def walk(self, read: Reader) -> list[Entry]:
        """Reads each folder that can hold a match once, and no other."""
        found: list[Entry] = []
        last, pending = len(self.parts) - 1, [("", {0})]
        while pending:
            # `places` are the indexes of the pattern parts that a name in this folder can match.
            folder, places = pending.pop()
            for place in range(last):
                if place in places and self.parts[place] == ANY_DEPTH:
                    places.add(place + 1)
            files, folders = read(folder, _matcher(self.parts[last]) if last in places else lambda _: False)
            found += files
            for name, is_link in folders:
                if inside := self._places_inside(name, is_link, places - {last}):
                    pending.append((f"{folder}{name}/", inside))
        return found

    def _places_inside(self, name: str, is_link: bool, places: set[int]) -> set[int]:
        deep = {place for place in places if self.parts[place] == ANY_DEPTH}
        named = {place + 1 for place in places - deep if _matcher(self.parts[place])(name)}
        return named if is_link or name.startswith(".") else named | deep  # A link could lead in a circle.


def _has_wildcard(part: str) -> bool:
    return glob.has_magic(ESCAPED.sub("", part))


@cache
def _matcher(pattern: str) -> Matcher:
    return re.compile(glob.translate(pattern, recursive=True)).match
