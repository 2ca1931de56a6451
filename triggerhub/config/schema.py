"""The JSON Schema of manifests, from the declarations that validate them."""

from typing import Any

from pydantic.json_schema import models_json_schema

from triggerhub.config.definitions import SecretSettings
from triggerhub.config.manifest import Manifest
from triggerhub.jobs import KINDS
from triggerhub.sources.settings import SourceSettings
from triggerhub.triggers import TYPES
from triggerhub.values.calendars import CalendarSettings
from triggerhub.values.names import NAME
from triggerhub.values.pools import PoolSettings
from triggerhub.values.registry import Registry
from triggerhub.values.settings import Settings


def manifest_schema() -> dict[str, Any]:
    classes: list[type[Settings]] = [
        SecretSettings,
        CalendarSettings,
        SourceSettings,
        PoolSettings,
        *KINDS.values(),
        *TYPES.values(),
    ]
    definitions = models_json_schema([(settings, "validation") for settings in classes])[1]["$defs"]
    definitions |= {"Job": _one_of(KINDS), "Trigger": _one_of(TYPES)}
    definitions["CompositeTrigger"]["properties"]["triggers"] |= _named("Trigger")
    schema = Manifest.model_json_schema()
    for section, name in {
        "secrets": "SecretSettings",
        "sources": "SourceSettings",
        "calendars": "CalendarSettings",
        "pools": "PoolSettings",
        "jobs": "Job",
        "triggers": "Trigger",
    }.items():
        schema["properties"][section] |= _named(name) | {"type": ["object", "null"]}
    keys = {
        key: part for settings in TYPES.values() for key, part in definitions[settings.__name__]["properties"].items()
    }
    schema["properties"]["defaults"] |= {
        "properties": keys | {"type": {"enum": list(TYPES)}},
        "additionalProperties": False,
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "$defs": definitions}


def _named(definition: str) -> dict[str, Any]:
    return {
        "propertyNames": {"pattern": f"^{NAME.pattern}$"},
        "additionalProperties": {"$ref": f"#/$defs/{definition}"},
    }


def _one_of(registry: Registry[Any]) -> dict[str, Any]:
    """By if and then, from which an editor offers only the keys of the type that is chosen."""
    key = registry.key
    cases = [
        {
            "if": {"properties": {key: {"const": name}}, "required": [key]},
            "then": {"$ref": f"#/$defs/{settings.__name__}"},
        }
        for name, settings in registry.items()
    ]
    return {"type": "object", "properties": {key: {"enum": list(registry)}}, "allOf": cases}
