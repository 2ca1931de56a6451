"""A manifest file, as definitions."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from triggerhub.config.definitions import Definitions, SecretSettings, at, check_definition
from triggerhub.config.documents import MAX_BYTES, line_of, load_documents
from triggerhub.jobs import KINDS
from triggerhub.sources.settings import SourceSettings
from triggerhub.triggers import TYPES, TriggerSettings
from triggerhub.values.errors import HubError, Invalid, suggest
from triggerhub.values.names import DEFAULT_NAMESPACE, Address, Name
from triggerhub.values.settings import Settings

MOST_PROBLEMS = 20
Section = Annotated[dict[Name, Any], BeforeValidator(lambda section: {} if section is None else section)]


class Manifest(Settings):
    namespace: Name = DEFAULT_NAMESPACE
    """The namespace of everything in it."""
    defaults: Section = {}
    """Keys for all its triggers whose type knows them."""
    secrets: Section = {}
    """Read by `apply`, stored encrypted, never shown again."""
    sources: Section = {}
    """Data sets that are watched or validated."""
    jobs: Section = {}
    """Work to run."""
    triggers: Section = {}
    """Rules that start jobs."""


def read_manifest(path: Path) -> Definitions:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise HubError(f"Cannot read {path}: {error.strerror}.") from None
    with blaming(path):
        return parse_manifests(load_documents(raw), path.resolve().parent)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Put the file and line before each place of bad input."""
    try:
        yield
    except Invalid as error:
        raw = path.read_bytes() if path.is_file() else b""
        lines = {place: line_of(raw, place) if place and " " not in place else None for place in error.fields}
        fields = {
            ": ".join(filter(None, [f"{path}:{lines[place]}" if lines[place] else str(path), place])): cause
            for place, cause in error.fields.items()
        }
        raise Invalid(fields) from None


def parse_manifests(documents: list[Any], folder: Path) -> Definitions:
    if not documents:
        raise Invalid({"": "the manifest is empty"})
    definitions = Definitions()
    problems: dict[str, str] = {}
    for document in documents[0] if len(documents) == 1 and isinstance(documents[0], list) else documents:
        manifest = Manifest.parse(document)
        _check_defaults(manifest.defaults, len(manifest.triggers))
        definitions.namespaces.add(manifest.namespace)
        for section in ("secrets", "sources", "jobs", "triggers"):
            parsed = getattr(definitions, section)
            for name, data in getattr(manifest, section).items():
                address = Address(manifest.namespace, name)
                try:
                    if address in parsed:
                        raise Invalid({"": "is defined twice"})
                    check_definition(data)
                    parsed[address] = _parse(section, data, manifest, folder)
                except Invalid as error:
                    problems |= error.under(f"{section}.{address}").fields
    if problems:
        raise Invalid(dict(list(problems.items())[:MOST_PROBLEMS]))
    return definitions


def _parse(section: str, data: Any, manifest: Manifest, folder: Path) -> Settings:
    if section == "triggers":
        return TYPES.parse(_with_defaults(data, manifest.defaults) if manifest.defaults else data).anchored(folder)
    if section == "jobs":
        return KINDS.parse(data).anchored(folder)
    if section == "sources":
        return SourceSettings.parse(data).anchored(folder)
    secret = SecretSettings.parse(data)
    return secret.model_copy(update={"value": os.environ.get(secret.env) or None}) if secret.env else secret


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
    if isinstance(merged.get("triggers"), dict):  # Its inputs take what is particular to their types, such as a zone.
        particular = {key: value for key, value in defaults.items() if key not in TriggerSettings.known_keys()}
        merged["triggers"] = {name: _with_defaults(child, particular) for name, child in merged["triggers"].items()}
    return merged
