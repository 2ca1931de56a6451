"""A field for one parameter of a job, which reads values as people type them."""

import csv
from typing import Any

from django import forms

from triggerhub.values.data import load_json
from triggerhub.values.parameters import Parameter
from triggerhub.values.placeholders import as_text

KINDS = {"array": "A list: one item on each line, a, b, c on one line, or JSON", "object": "A JSON object"}
CLEARED = {"string": "", "array": "[]", "object": "{}"}


class ArgumentField(forms.CharField):
    """Cleans to a value of the parameter's type, or to None when it is left empty.

    If the user clears a value that the field showed, the result is an empty value or an error, and never the default.
    """

    def __init__(self, name: str, parameter: Parameter, initial: Any, required: bool, note: str = "") -> None:
        kind = KINDS.get(parameter.type) or parameter.type.capitalize()
        kind += f", matching {parameter.pattern}." if parameter.pattern else "."
        super().__init__(
            label=name,
            help_text=" ".join(filter(None, (parameter.description, kind, note))),
            initial=as_text(initial),
            required=required,
            strip=parameter.type != "string",
            widget=_widget(parameter, as_text(initial)),
        )
        self.parameter = parameter

    def clean(self, value: Any) -> Any:
        text = super().clean(value).replace("\r\n", "\n")
        if not text:
            if value is None or not self.initial:
                return None
            if self.parameter.type not in CLEARED:
                raise forms.ValidationError(f"This cannot be empty. It was {self.initial}.")
            text = CLEARED[self.parameter.type]
        try:
            return self.parameter.accept(self._read(text), from_text=True)
        except ValueError as error:
            raise forms.ValidationError(f"This {error}.") from None

    def _read(self, text: str) -> Any:
        type = self.parameter.type
        if type == "object" or (type == "array" and text.startswith("[")):
            try:
                return load_json(text.encode())
            except ValueError as error:
                raise ValueError(f"is {error}") from None
        return self._items(text) if type == "array" else text

    def _items(self, text: str) -> list[Any]:
        """Parse a list: of texts, unless the default holds numbers. With one item per line, items may hold commas."""
        if "\n" in text:
            cells = [line.strip().removesuffix(",") for line in text.splitlines()]
        else:
            try:
                cells = next(csv.reader([text], skipinitialspace=True))
            except csv.Error as error:
                raise ValueError(f"cannot be split at its commas: {error}") from None
        items = [cell.strip() for cell in cells if cell.strip()]
        if not self.parameter.default or any(type(item) not in (int, float) for item in self.parameter.default):
            return items
        try:
            return [Parameter(type="number").accept(item, from_text=True) for item in items]
        except ValueError:
            raise ValueError("must list numbers, as its default does") from None


def _widget(parameter: Parameter, initial: str) -> forms.Widget:
    options = parameter.enum or ([True, False] if parameter.type == "boolean" else None)
    if options:
        texts = dict.fromkeys([*([] if initial else [""]), *map(as_text, options)])
        return forms.Select(choices=[(text, text) for text in texts])
    if parameter.type in ("object", "array") or "\n" in initial:
        return forms.Textarea({"rows": 3, "spellcheck": "false"})
    return forms.TextInput()
