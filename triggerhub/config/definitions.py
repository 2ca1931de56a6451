"""What is to be saved, and what saving it changed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from triggerhub.jobs import KINDS, JobSettings
from triggerhub.models import Job, Pool, Source
from triggerhub.models.base import Named
from triggerhub.sources.settings import SourceSettings
from triggerhub.triggers import TYPES, TriggerSettings
from triggerhub.values.calendars import CalendarSettings
from triggerhub.values.data import check_storable
from triggerhub.values.durations import Duration
from triggerhub.values.errors import Invalid
from triggerhub.values.names import Address
from triggerhub.values.pools import PoolSettings
from triggerhub.values.roles import EVERYWHERE
from triggerhub.values.settings import Misplaced, Settings
from triggerhub.values.specs import Reader, shape_in

MAX_DEFINITION_BYTES = 1024 * 1024
SECTIONS = ("secrets", "sources", "calendars", "pools", "jobs", "triggers")
READERS: dict[str, Reader[Any]] = {
    "source": SourceSettings,
    "pool": PoolSettings,
    "job": KINDS,
    "trigger": TYPES,
    "calendar": CalendarSettings,
}


class SecretSettings(Settings):
    env: str | None = None
    """The environment variable that `apply` reads it from."""
    file: Annotated[str, Field(pattern="^/", max_length=4096)] | None = None
    """An absolute path on the hub's machines, which is read each time that the secret is used."""
    value: str | None = None
    """The value itself. It is stored encrypted and never shown again."""
    overlap: Duration | None = None
    """When the value changes, how long webhooks still accept the old one."""

    @model_validator(mode="after")
    def _file_stands_alone(self) -> Self:
        if self.file and (self.env or self.value or self.overlap):
            raise Misplaced("file", "cannot go with `env`, `value` or `overlap`")
        return self

    @property
    def is_given(self) -> bool:
        """Whether it says where the value comes from. If not, it only names a secret that is stored already."""
        return bool(self.env or self.file or self.value)


@dataclass
class Definitions:
    secrets: dict[Address, SecretSettings] = field(default_factory=dict)
    sources: dict[Address, SourceSettings] = field(default_factory=dict)
    calendars: dict[Address, CalendarSettings] = field(default_factory=dict)
    pools: dict[Address, PoolSettings] = field(default_factory=dict)
    jobs: dict[Address, JobSettings] = field(default_factory=dict)
    triggers: dict[Address, TriggerSettings] = field(default_factory=dict)
    namespaces: set[str] = field(default_factory=set)
    """The namespaces that a manifest covers. Empty for an edit through the API or admin."""
    removals: list[Named] = field(default_factory=list)
    manifests: list[str] = field(default_factory=list)
    """The names of the files and folders that they were read from."""
    origins: dict[tuple[str, Address], str] = field(default_factory=dict)
    """By section and address, the manifest of each."""
    folders: dict[tuple[str, Address], str] = field(default_factory=dict)
    """Likewise the folder that its relative paths start at, if it was read from one."""

    @property
    def sections(self) -> dict[str, dict[Address, Any]]:
        return {name: getattr(self, name) for name in SECTIONS}


@dataclass
class Change:
    action: str
    kind: str
    address: Address
    fields: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    """The old and the new value at each place."""

    def dump(self) -> dict[str, Any]:
        fields = {place: {"old": old, "new": new} for place, (old, new) in self.fields.items()}
        return {"action": self.action, "kind": self.kind, **self.address._asdict(), "fields": fields}


@dataclass
class Report:
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tokens: dict[Address, str] = field(default_factory=dict)
    """Generated for these triggers, and shown this once."""

    def note(self, kind: str, address: Address, old: str | None, new: str) -> bool:
        """Whether two specs differ; if so, the change is noted."""
        if old == new:
            return False
        fields = dict(differences(shape_in(old, READERS[kind]), shape_in(new, READERS[kind]))) if old else {}
        if fields or not old:
            self.changes.append(Change("update" if old else "create", kind, address, fields))
        return bool(fields or not old)


def differences(old: Any, new: Any, place: str = "") -> Iterator[tuple[str, tuple[Any, Any]]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key in old and key in new:
                yield from differences(old[key], new[key], f"{place}{key}.")
            else:
                yield f"{place}{key}", (old.get(key), new.get(key))
    elif json.dumps(old) != json.dumps(new):
        yield place.removesuffix("."), (old, new)


def editing_scope(model: type, namespace: str) -> str:
    """The namespace in which editing needs the admin role. All of them for jobs, sources and their pools."""
    return EVERYWHERE if model in (Job, Pool, Source) else namespace


def check_definition(data: Any) -> None:
    try:
        check_storable(data)
    except ValueError as error:
        raise Invalid({"": str(error)}) from None
    if len(json.dumps(data)) > MAX_DEFINITION_BYTES:
        raise Invalid({"": f"is larger than {MAX_DEFINITION_BYTES >> 20} MiB"})


@contextmanager
def at(*place: object) -> Iterator[None]:
    """Prefix the place of any Invalid error with these keys."""
    try:
        yield
    except Invalid as error:
        raise error.under(".".join(str(part) for part in place if part != "")) from None
