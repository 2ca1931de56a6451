"""`vars:` and `{{ vars.NAME }}`, which are filled in before a manifest is read."""

import re
from collections.abc import Mapping
from typing import Any

from triggerhub.config.documents import MAX_BYTES, WrittenFloat, load_documents
from triggerhub.values.data import check_storable
from triggerhub.values.errors import Invalid, suggest
from triggerhub.values.placeholders import as_text

VARIABLE = re.compile(r"\{\{\s*vars\.([\w-]+)\s*\}\}", re.ASCII)


class Variables:
    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._room = MAX_BYTES

    def declare(self, section: Any) -> None:
        if not isinstance(section, dict | None):
            raise Invalid({"vars": "must be a mapping of names to values"})
        for name, value in (section or {}).items():
            try:
                check_storable(value)
            except ValueError as error:
                raise Invalid({f"vars.{name}": str(error)}) from None
            if self._values.setdefault(name, value) != value:
                raise Invalid({f"vars.{name}": "has another value in an earlier document"})

    def override(self, texts: Mapping[str, str]) -> None:
        """Each is read as YAML where the manifest's own value is not text."""
        for name, text in texts.items():
            if name not in self._values:
                raise Invalid({f"--var {name}": f"is not in `vars`{suggest(name, self._values)}"})
            is_text = isinstance(self._values[name], str | None)
            self._values[name] = text if is_text else next(iter(load_documents(text.encode())), None)

    def filled(self, data: Any, place: str = "") -> Any:
        """A text that is one variable and nothing else takes the value's own type."""
        if isinstance(data, str) and "vars." in data:
            if whole := VARIABLE.fullmatch(data):
                return self._value(whole[1], place)
            return VARIABLE.sub(lambda found: _written(self._value(found[1], place)), data)
        if isinstance(data, dict):
            return {key: self.filled(item, f"{place}{key}.") for key, item in data.items()}
        if isinstance(data, list):
            return [self.filled(item, f"{place}{index}.") for index, item in enumerate(data)]
        return data

    def _value(self, name: str, place: str) -> Any:
        place = place.removesuffix(".")
        if name not in self._values:
            raise Invalid({place: f"'{name}' is not in `vars`{suggest(name, self._values)}"})
        if self._values[name] is None:
            raise Invalid({place: f"vars.{name} has no value; give --var {name}=VALUE"})
        self._room -= len(str(self._values[name]))
        if self._room < 0:
            raise Invalid({place: f"the variables come to more than {MAX_BYTES >> 20} MiB when they are filled in"})
        return self._values[name]


def _written(value: Any) -> str:
    return str(value) if isinstance(value, WrittenFloat) else as_text(value)
