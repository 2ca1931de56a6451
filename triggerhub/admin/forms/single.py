"""The shapes that have one input."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from types import NoneType
from typing import Any

from triggerhub.admin.forms.parts import Inputs, Part, Shape, text_at
from triggerhub.values.data import load_json
from triggerhub.values.paths import MISSING

ANY_JSON: frozenset[type] = frozenset({str, int, float, bool, list, dict, NoneType})
MEANT_AS_JSON = re.compile(r'\s*(\[|"|\{(?!\{))')  # Two braces start a placeholder.


@dataclass(frozen=True)
class Text(Shape):
    """A text input. If other types are allowed, text that parses as JSON of such a type is read as JSON."""

    template = "text"

    types: frozenset[type] = frozenset({str})
    default: Any = None
    long: bool = False
    suggests: str = ""
    secret: bool = False

    @property
    def free_form(self) -> bool:
        return self.types == ANY_JSON

    @property
    def placeholder(self) -> str:
        return "" if self.default in (None, "") else self._write(self.default)

    def takes(self, value: Any) -> bool:
        return self.free_form or isinstance(value, str | int | float)

    def inputs(self, value: Any, name: str) -> Inputs:
        return {name: [self._write(value)]}

    def bind(self, inputs: Inputs, name: str) -> Part:
        part = Part(self, name, shown=text_at(inputs, name))
        try:
            part.value = self._read(part.shown)
        except ValueError as error:
            part.value = part.shown
            part.errors.append(f"This is {error}. If it is text, put it in double quotes.")
        return part

    def _read(self, text: str) -> Any:
        if not text or self.types == {str}:
            return text or MISSING
        try:
            value = load_json(text.encode())
        except ValueError:
            if self.free_form and MEANT_AS_JSON.match(text):
                raise
            return text
        return value if type(value) in self.types else text

    def _write(self, value: Any) -> str:
        with suppress(ValueError):
            if isinstance(value, str) and (self.types == {str} or self._read(value) == value):
                return value
        return json.dumps(value, ensure_ascii=False, indent=2 if self.long else None)


@dataclass(frozen=True)
class Choice(Shape):
    template = "choice"

    options: tuple[str, ...]
    default: str | None = None
    """Choosing it leaves the key out."""
    redraws: bool = False
    """Other fields depend on it."""

    def takes(self, value: Any) -> bool:
        return isinstance(value, str)

    def inputs(self, value: Any, name: str) -> Inputs:
        return {name: [value]}

    def bind(self, inputs: Inputs, name: str) -> Part:
        chosen = text_at(inputs, name, self.options[0] if self.default is None else self.default)
        return Part(self, name, MISSING if chosen in ("", self.default) else chosen, chosen)


@dataclass(frozen=True)
class Flag(Shape):
    """A checkbox. An empty hidden input before it tells an unticked box from one that was never shown."""

    template = "flag"

    default: bool = False

    def takes(self, value: Any) -> bool:
        return isinstance(value, bool)

    def inputs(self, value: Any, name: str) -> Inputs:
        return {name: ["on" if value else ""]}

    def bind(self, inputs: Inputs, name: str) -> Part:
        on = any(inputs[name]) if name in inputs else self.default
        return Part(self, name, MISSING if on == self.default else on, on)


@dataclass(frozen=True)
class Flags(Shape):
    template = "flags"

    options: tuple[str, ...]
    default: tuple[str, ...] = ()

    def takes(self, value: Any) -> bool:
        return isinstance(value, list)

    def inputs(self, value: Any, name: str) -> Inputs:
        return {name: value}

    def bind(self, inputs: Inputs, name: str) -> Part:
        chosen = [option for option in self.options if option in inputs.get(name, self.default)]
        return Part(self, name, MISSING if set(chosen) == set(self.default) else chosen, chosen)
