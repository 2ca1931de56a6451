"""One definition at a time, as the API and the admin edit them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

from triggerhub.config.definitions import READERS, Definitions, Report, SecretSettings, check_definition, editing_scope
from triggerhub.config.references import stored
from triggerhub.config.saving import save
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import writing
from triggerhub.jobs import KINDS
from triggerhub.models import Calendar, DefinitionsVersion, Job, Pool, Secret, Source, Trigger
from triggerhub.sources.settings import SourceSettings
from triggerhub.triggers import TYPES
from triggerhub.values.calendars import CalendarSettings
from triggerhub.values.errors import Conflict, Invalid
from triggerhub.values.names import DEFAULT_NAMESPACE, Address, Name
from triggerhub.values.pools import PoolSettings
from triggerhub.values.roles import ADMIN, Access
from triggerhub.values.settings import Settings
from triggerhub.values.specs import shape_in

PARSERS: dict[type, Callable[[Any], Settings]] = {
    Calendar: CalendarSettings.parse,
    Job: KINDS.parse,
    Pool: PoolSettings.parse,
    Secret: SecretSettings.parse,
    Source: SourceSettings.parse,
    Trigger: TYPES.parse,
}


class Naming(Settings):
    name: Name
    """Starts with a letter, and holds letters, digits, - and _."""
    namespace: Name = DEFAULT_NAMESPACE
    """Where the name is unique, and where roles apply."""


def shape_of(row: Calendar | Job | Pool | Secret | Source | Trigger) -> dict[str, Any]:
    """The row's definition, as a manifest would write it."""
    if isinstance(row, Secret):
        return {key: value for key in ("env", "file") if (value := getattr(row, key))}
    shape = shape_in(row.spec, READERS[str(row._meta.verbose_name)])
    return _with_pauses(row, shape) if isinstance(row, Trigger) else shape


def _with_pauses(trigger: Trigger, shape: dict[str, Any]) -> dict[str, Any]:
    """Add the current `enabled` of the trigger and its sub-triggers, which may differ from their definitions."""
    for row in (trigger.root or trigger).descendants.all() if "triggers" in shape else ():
        if row.name.startswith(prefix := f"{trigger.name}."):
            own = reduce(lambda outer, name: outer["triggers"][name], row.name.removeprefix(prefix).split("."), shape)
            if own.get("enabled", True) != row.enabled:
                own["enabled"] = row.enabled
    return shape | {"enabled": trigger.enabled}


@restartable
def put[N: (Calendar, Job, Pool, Secret, Source, Trigger)](
    access: Access, model: type[N], data: dict[str, Any], row: N | None = None, dry_run: bool = False
) -> tuple[N | None, Report]:
    """Create, or replace `row`. `data` has the manifest's shape, plus `name` and `namespace`."""
    check_definition(data)
    given = {key: data[key] for key in Naming.known_keys() & data.keys()}
    address = _address(row, given)
    access.require(ADMIN, editing_scope(model, address.namespace))
    section = f"{model._meta.verbose_name}s"
    settings = PARSERS[model]({key: value for key, value in data.items() if key not in given})
    try:
        with _locked(row):
            if row is None and stored(model, [address]):
                raise Conflict(f"There is a {model._meta.verbose_name} '{address}' already.")
            report = save(Definitions(**{section: {address: settings}}), access, dry_run=dry_run)  # type: ignore[arg-type]
    except Invalid as error:
        own = re.compile(rf"^{section}\.{address}(\.|$)")
        raise Invalid({own.sub("", place): cause for place, cause in error.fields.items()}) from None
    return stored(model, [address]).get(address), report


def patched(shape: Any, patch: Any) -> Any:
    """A JSON merge patch: mappings merge, and null removes a key."""
    if not isinstance(patch, dict):
        return patch
    old = shape if isinstance(shape, dict) else {}
    merged = old | {key: patched(old.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None or key not in patch}


@restartable
def patch[N: (Calendar, Job, Pool, Secret, Source, Trigger)](
    access: Access, row: N, changes: dict[str, Any]
) -> tuple[N | None, Report]:
    with _locked(row) as row:
        shape = {key: value for key, value in shape_of(row).items() if key != "enabled"}
        shape = {} if isinstance(row, Secret) and changes.get("file" if row.env else "value") else shape
        return put(access, type(row), patched(shape, changes), row)


def _address(row: Calendar | Job | Pool | Secret | Source | Trigger | None, given: dict[str, Any]) -> Address:
    if row is None:
        naming = Naming.parse(given)
        return Address(naming.namespace, naming.name)
    _check_own_definition(row)
    for key, value in given.items():
        if value != getattr(row, key):
            raise Invalid({key: "cannot be changed, since callers and other definitions refer to it"})
    return row.address


@restartable
def delete[N: (Calendar, Job, Pool, Secret, Source, Trigger)](access: Access, row: N) -> None:
    _check_own_definition(row)
    with _locked(row) as current:
        save(Definitions(removals=[current]), access)


@contextmanager
def _locked(row: Any) -> Iterator[Any]:
    """Yield the current row, if any, while holding the lock on definitions."""
    with writing():
        DefinitionsVersion.lock()
        yield row and type(row).objects.find(row.pk)


def _check_own_definition(row: Calendar | Job | Pool | Secret | Source | Trigger) -> None:
    if isinstance(row, Trigger) and row.parent_id:
        raise Conflict(f"'{row}' is part of the composite '{row.name.partition('.')[0]}'; edit that.")
