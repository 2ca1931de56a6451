"""`for_each`: one event gives a list, and the job runs once for each item."""

import re
from collections.abc import Mapping
from typing import Any

from triggerhub.values.parameters import ArgumentError
from triggerhub.values.paths import MISSING, Mapped, extract, find

MOST_ITEMS = 10_000
MAX_GROUP_BYTES = 32 * 1024 * 1024  # For the arguments of all items together.
EVENT, ITEM = (re.compile(rf"""\$(\.({names})\b|\[['"]({names})['"]\])""") for names in ("event", "item|index"))


def problem_with(path: str) -> str:
    if not (EVENT.match(path) or ITEM.match(path)):
        return f"with for_each, a path starts with $.item, $.index or $.event, such as $.event{path[1:]}"
    return "a path reads either the item or the event" if EVENT.search(path) and ITEM.search(path) else ""


def of_event(mapping: Mapping[str, Mapped]) -> dict[str, Mapped]:
    """The part of `map` that reads `$.event`, rewritten as paths into the payload."""
    shared = {name: field for name, field in mapping.items() if EVENT.match(field.path)}
    return {name: field.model_copy(update={"path": EVENT.sub("$", field.path)}) for name, field in shared.items()}


def of_item(mapping: Mapping[str, Mapped]) -> dict[str, Mapped]:
    return {name: field for name, field in mapping.items() if not EVENT.match(field.path)}


def list_at(path: str, payload: Any) -> list[Any] | None:
    found = find(path, payload)
    if found is MISSING:
        return None
    if not isinstance(found, list):
        raise ArgumentError(f"for_each needs a list, and {path} is none.")
    if len(found) > MOST_ITEMS:
        raise ArgumentError(f"{path} has {len(found):,} items, and for_each takes at most {MOST_ITEMS:,}.")
    return found


def values_of(mapping: Mapping[str, Mapped], index: int, item: Any) -> dict[str, Any]:
    return extract(mapping, {"item": item, "index": index})


def item_error(index: int, error: ArgumentError) -> ArgumentError:
    return ArgumentError(f"Item {index}: {error}", error.reason)
