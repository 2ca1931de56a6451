"""Combines two people's edits of the same value."""

import json
from typing import Any, NamedTuple

from triggerhub.values.paths import MISSING


class Clash(NamedTuple):
    """A place that both have changed, to different values."""

    keys: tuple[str, ...]
    mine: Any
    theirs: Any


def merge(base: Any, mine: Any, theirs: Any, keys: tuple[str, ...] = ()) -> tuple[Any, list[Clash]]:
    """Mappings merge key by key, and a list is one value. At a clash the result has my value."""
    if same(mine, base) or same(mine, theirs):
        return theirs, []
    if same(theirs, base):
        return mine, []
    sides = ({} if base is MISSING else base, mine, theirs)
    if not all(isinstance(side, dict) for side in sides):
        return mine, [Clash(keys, mine, theirs)]
    merged, clashes = {}, []
    for key in mine | theirs:
        old, my, their = (side.get(key, MISSING) for side in sides)
        value, found = merge(old, my, their, (*keys, key))
        clashes += found
        if value is not MISSING:
            merged[key] = value
    return merged, clashes


def same(one: Any, other: Any) -> bool:
    return repr(one) == repr(other)  # Unlike ==, this tells 1 from true.


def in_words(value: Any) -> str:
    if value is MISSING or value is None:
        return "not set"
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
