"""A manifest file, as definitions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from triggerhub.config.definitions import SECTIONS, Definitions, SecretSettings, at, check_definition
from triggerhub.config.documents import MAX_BYTES
from triggerhub.jobs import KINDS, JobSettings
from triggerhub.sources.settings import SourceSettings
from triggerhub.triggers import TYPES, TriggerSettings
from triggerhub.values.calendars import CalendarSettings
from triggerhub.values.errors import Invalid, suggest
from triggerhub.values.names import DEFAULT_NAMESPACE, Address, Name
from triggerhub.values.pools import PoolSettings
from triggerhub.values.settings import Settings

MOST_PROBLEMS = 20
Section = Annotated[dict[Name, Any], BeforeValidator(lambda section: {} if section is None else section)]


class Manifest(Settings):
    namespace: Name = DEFAULT_NAMESPACE
    """The namespace of everything in it."""
    vars: Section = {}
    """Values for {{ vars.NAME }}, which --var can change."""
    defaults: Section = {}
    """Keys for all its triggers whose type knows them."""
    secrets: Section = {}
    """Read by `apply`, stored encrypted, never shown again."""
    sources: Section = {}
    """Data sets that are watched or validated."""
    calendars: Section = {}
    """Days that schedules and deadlines leave out."""
    pools: Section = {}
    """Limits that jobs share."""
    jobs: Section = {}
    """Work to run."""
    triggers: Section = {}
    """Rules that start jobs."""


def parse_manifests(documents: list[Any], folder: Path | None, environment: Mapping[str, str | None]) -> Definitions:
    """Without a folder, relative paths stay as they are."""
    if not documents:
        raise Invalid({"": "the manifest is empty"})
    definitions = Definitions()
    problems: dict[str, str] = {}
    for document in documents:
        manifest = Manifest.parse(document)
        _check_defaults(manifest.defaults, len(manifest.triggers))
        definitions.namespaces.add(manifest.namespace)
        for section in SECTIONS:
            parsed = getattr(definitions, section)
            for name, data in getattr(manifest, section).items():
                address = Address(manifest.namespace, name)
                try:
                    if address in parsed:
                        raise Invalid({"": "is defined twice"})
                    check_definition(data)
                    parsed[address] = _parse(section, data, manifest, folder, environment)
                except Invalid as error:
                    problems |= error.under(f"{section}.{address}").fields
    if problems:
        raise Invalid(dict(list(problems.items())[:MOST_PROBLEMS]))
    return definitions


def _parse(
    section: str, data: Any, manifest: Manifest, folder: Path | None, environment: Mapping[str, str | None]
) -> Settings:
    if section == "triggers":
        return _anchored(TYPES.parse(_with_defaults(data, manifest.defaults) if manifest.defaults else data), folder)
    if section == "jobs":
        return _anchored(KINDS.parse(data), folder)
    if section == "calendars":
        return CalendarSettings.parse(data)
    if section == "pools":
        return PoolSettings.parse(data)
    if section == "sources":
        return _anchored(SourceSettings.parse(data), folder)
    secret = SecretSettings.parse(data)
    return secret.model_copy(update={"value": environment.get(secret.env) or None}) if secret.env else secret


def _anchored(settings: JobSettings | SourceSettings | TriggerSettings, folder: Path | None) -> Settings:
    return settings.anchored(folder) if folder else settings


def _check_defaults(defaults: dict[str, Any], triggers: int) -> None:
    known = {key for settings in TYPES.values() for key in settings.known_keys()}
    with at("defaults"):
        for key in defaults.keys() - known:
            raise Invalid({key: f"unknown key{suggest(key, known)}"})
        check_definition(defaults)
        if len(str(defaults)) * triggers > MAX_BYTES:
            raise Invalid({"": f"come to more than {MAX_BYTES >> 20} MiB when each trigger gets them"})


def _with_defaults(data: Any, defaults: dict[str, Any]) -> Any:
    settings = TYPES.get(TYPES.spelled(data.get("type", defaults.get("type")))) if isinstance(data, dict) else None
    if settings is None:
        return data
    merged = {key: value for key, value in defaults.items() if key in settings.known_keys()} | data
    if isinstance(merged.get("limits"), dict) and isinstance(defaults.get("limits"), dict):
        merged["limits"] = defaults["limits"] | merged["limits"]
    if isinstance(merged.get("triggers"), dict):  # Its inputs get only the type-specific defaults, such as a zone.
        particular = {key: value for key, value in defaults.items() if key not in TriggerSettings.known_keys()}
        merged["triggers"] = {name: _with_defaults(child, particular) for name, child in merged["triggers"].items()}
    return merged
