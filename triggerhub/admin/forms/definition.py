"""The whole form of one source, job, trigger or secret."""

import json
from typing import Any

from triggerhub.admin.forms.nested import Group
from triggerhub.admin.forms.parts import Inputs, Part, Shape, text_at
from triggerhub.values.errors import Invalid
from triggerhub.values.paths import MISSING

ROW_BUTTONS = ("_add", "_remove", "_raise", "_open")


class DefinitionForm:
    def __init__(self, naming: Group, shape: Shape, opened: dict[str, Any], inputs: Inputs | None = None) -> None:
        """`opened` is the definition as it was when the form was first drawn."""
        self.opened = json.dumps(opened)
        first = shape.inputs(opened, "")
        self._untouched = shape.bind(first, "").value if opened else MISSING
        inputs = first if inputs is None else _after_row_button(inputs)
        self.root, names = shape.bind(inputs, ""), naming.bind(inputs, "")
        self.root.children[:0] = names.children
        self._names = names.value if names.filled else {}

    def edited(self, stored: dict[str, Any]) -> dict[str, Any]:
        """The stored definition with what was changed in the form, and nothing else.

        So a default that was spelled out stays, and so does what someone else has changed meanwhile.
        """
        settings = _merged(stored, self._untouched, self.root.value)
        return self._names | ({} if settings is MISSING else settings)

    def blame(self, error: Invalid) -> None:
        for place, cause in error.fields.items():
            self.root.blame(place, cause)

    def part(self, key: str) -> Part:
        return next(part for part in self.root.children if part.place == key)


def _merged(stored: Any, before: Any, after: Any) -> Any:
    if repr(before) == repr(after):  # Unlike ==, this tells 1 from true.
        return stored
    old: Any = {} if before is MISSING else before
    new: Any = {} if after is MISSING else after
    if not all(isinstance(value, dict) for value in (stored, old, new)):
        return after
    if any(old.get(key) != new.get(key) for key in ("type", "kind")):  # The other keys may no longer apply.
        return after
    merged = {key: _merged(*(value.get(key, MISSING) for value in (stored, old, new))) for key in new | stored}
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
