"""The whole form of one definition."""

import json
from collections.abc import Iterator
from typing import Any

from triggerhub.admin.forms.nested import Group
from triggerhub.admin.forms.parts import Inputs, Part, Shape, text_at
from triggerhub.config.merging import Clash, merge, same
from triggerhub.values.errors import Invalid
from triggerhub.values.paths import MISSING

ROW_BUTTONS = ("_add", "_remove", "_raise", "_open")


class DefinitionForm:
    def __init__(self, naming: Group, shape: Shape, opened: dict[str, Any], inputs: Inputs | None = None) -> None:
        """`opened` is the definition as it was when the form was first drawn."""
        self._naming, self._shape = naming, shape
        self.hidden: dict[str, str] = {}
        """Hidden inputs, which the page sends back unchanged."""
        self._bind(opened, shape.inputs(opened, "") if inputs is None else _after_row_button(inputs))

    def _bind(self, opened: dict[str, Any], inputs: Inputs) -> None:
        self.hidden["_opened"] = json.dumps(opened)
        self._untouched = self._as_shown(opened)
        self.root, names = self._shape.bind(inputs, ""), self._naming.bind(inputs, "")
        self.root.children[:0] = names.children
        self._names = names.value if names.filled else {}

    def _as_shown(self, definition: dict[str, Any]) -> Any:
        """As the form reads it back: without defaults, and without keys that its type does not have."""
        return self._shape.bind(self._shape.inputs(definition, ""), "").value if definition else MISSING

    def catch_up(self, stored: dict[str, Any]) -> list[Clash]:
        """Merge in what others have saved since the form was opened. In a clash, this user's value is kept."""
        mine, theirs = self.root.value, self._as_shown(stored)
        if same(theirs, self._untouched):
            return []
        merged, clashes = merge(self._untouched, mine, theirs)
        self._bind(stored, self._shape.inputs(merged, ""))
        return clashes + list(_dropped(merged, self.root.value, mine, theirs))

    def edited(self, stored: dict[str, Any], only_shown: bool = False) -> dict[str, Any]:
        """The stored definition with only the form's changes applied, so that explicitly written defaults are kept."""
        settings = self.root.value if only_shown else _applied(stored, self._untouched, self.root.value)
        return self._names | ({} if settings is MISSING else settings)

    def show_error(self, error: Invalid) -> None:
        for place, cause in error.fields.items():
            self.root.show_error(place, cause)

    def part(self, key: str) -> Part:
        return next(part for part in self.root.children if part.place == key)


def _dropped(merged: Any, shown: Any, mine: Any, theirs: Any, keys: tuple[str, ...] = ()) -> Iterator[Clash]:
    """Clashes where one person set a key, and the other chose a type that does not have that key."""
    if isinstance(merged, dict):
        for key, value in merged.items():
            below, my, their = (
                side.get(key, MISSING) if isinstance(side, dict) else MISSING for side in (shown, mine, theirs)
            )
            yield from _dropped(value, below, my, their, (*keys, key))
    elif shown is MISSING:
        yield Clash(keys, mine, theirs)


def _applied(stored: Any, before: Any, after: Any) -> Any:
    if same(before, after):
        return stored
    old: Any = {} if before is MISSING else before
    new: Any = {} if after is MISSING else after
    if not all(isinstance(value, dict) for value in (stored, old, new)):
        return after
    if any(old.get(key) != new.get(key) for key in ("type", "kind")):  # The other keys may no longer apply.
        return after
    merged = {key: _applied(*(value.get(key, MISSING) for value in (stored, old, new))) for key in new | stored}
    return {key: value for key, value in merged.items() if value is not MISSING} or MISSING


def _after_row_button(inputs: Inputs) -> Inputs:
    """`_add` names some rows; `_remove` and `_raise` name one row; `_open` names a key that a row does not use yet."""
    button = next((button for button in ROW_BUTTONS if button in inputs), None)
    if button is None:
        return inputs
    target = text_at(inputs, button)
    if button == "_open":
        return {**inputs, f"{target}:open": []}
    name, _, row = (f"{target}." if button == "_add" else target).rpartition(".")
    rows = list(inputs.get(f"{name}:rows", []))
    if button == "_add":
        rows.append(next(id for id in map(str, range(len(rows) + 1)) if id not in rows))
    elif row in rows:
        index = rows.index(row)
        del rows[index]
        if button == "_raise":
            rows.insert(max(0, index - 1), row)
    gone = (f"{target}.", f"{target}:") if button == "_remove" else ()
    kept = {key: texts for key, texts in inputs.items() if not f"{key}.".startswith(gone)}
    return kept | {f"{name}:rows": rows}
