"""A spec is a definition as it is stored: JSON in the manifest's shape, with the version of that shape.

To change what a stored key means, raise VERSION and let the class's `migrated` rewrite older data. That happens on
reading, so no stored row has to be rewritten.
"""

import json
from typing import Any, Protocol

from triggerhub.values.calendars import CalendarSettings, calendars_of, using_calendars
from triggerhub.values.errors import Invalid
from triggerhub.values.settings import Settings, without_policy

VERSION = 2
VERSION_KEY = "$version"  # Specs of version 1 have none.
CALENDARS_KEY = "$calendars"  # A copy of each calendar that the definition names.


class Reader[S: Settings](Protocol):
    """A settings class, or a registry of them."""

    def parse(self, data: Any) -> S: ...

    def migrated(self, data: dict[str, Any], version: int) -> dict[str, Any]: ...


def spec_of(settings: Settings) -> str:
    """Whether a trigger is enabled is part of its state, and is left out."""
    data = settings.dump()
    data.pop("enabled", None)
    if calendars := calendars_of(settings.calendar_names):
        data[CALENDARS_KEY] = {name: calendar.dump() for name, calendar in sorted(calendars.items())}
    return json.dumps(data | {VERSION_KEY: VERSION})


def shape_in(spec: str, reader: Reader[Any]) -> dict[str, Any]:
    """As a manifest would have it today. It need not be valid, and is empty if the spec is not even JSON."""
    try:
        data, version = _split(spec)
    except Invalid:
        return {}
    data.pop(CALENDARS_KEY, None)
    if version > VERSION:
        return data | {VERSION_KEY: version}
    return reader.migrated(data, version) if version < VERSION else data


def load[S: Settings](spec: str, reader: Reader[S]) -> S:
    """Parse a stored spec, without the rules for saving. Raises Invalid only if it cannot be parsed."""
    data, version = _split(spec)
    if version > VERSION:
        raise Invalid({"": "it was saved by a later TriggerHub"})
    copies = data.pop(CALENDARS_KEY, {})
    with without_policy(), using_calendars({name: CalendarSettings.parse(copy) for name, copy in copies.items()}):
        return reader.parse(reader.migrated(data, version) if version < VERSION else data)


def _split(spec: str) -> tuple[dict[str, Any], int]:
    try:
        data = dict(json.loads(spec))
        return data, int(data.pop(VERSION_KEY, 1))
    except TypeError, ValueError:
        raise Invalid({"": "it is not a JSON object"}) from None
