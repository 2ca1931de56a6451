from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator

from triggerhub.triggers.base import TYPES, TriggerSettings
from triggerhub.triggers.common_keys import PACING_KEYS
from triggerhub.triggers.joining import Joining, Mode, with_empty_key
from triggerhub.values.names import Name
from triggerhub.values.settings import Misplaced

MAX_NESTING = 5


def _parse_input(data: Any) -> TriggerSettings:
    settings = TYPES.parse(data)
    for key in settings.model_fields_set & {"job", "for_each", *PACING_KEYS}:
        raise Misplaced(key, "belongs to the outermost composite, not to one of its triggers")
    if max(name.count(".") for name, _ in settings.tree("")) >= MAX_NESTING:
        raise ValueError(f"composites nest at most {MAX_NESTING} deep")
    return settings


Input = Annotated[
    TriggerSettings,
    PlainValidator(_parse_input, json_schema_input_type=dict[str, Any]),
    PlainSerializer(lambda settings: settings.dump(), return_type=dict[str, Any]),
]


class CompositeTrigger(Joining):
    color = "purple"
    default_cooldown = 300
    may_loop = True

    type: Literal["composite"] = "composite"
    mode: Mode = "and"
    """`and` fires once when all its triggers have fired, and uses them up; `or` fires for each."""
    triggers: Annotated[dict[Name, Input], Field(min_length=1, max_length=100)]
    """Its inputs: triggers of any type, without a job of their own."""

    @property
    def children(self) -> Mapping[str, TriggerSettings]:
        return self.triggers

    @classmethod
    def migrated(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        inputs = data.get("triggers")
        if not (isinstance(inputs, dict) and all(isinstance(input, dict) for input in inputs.values())):
            return data
        data = data | {"triggers": {name: TYPES.migrated(input, version) for name, input in inputs.items()}}
        follows_jobs = any(input.get("type") in ("upstream", "composite") for input in inputs.values())
        return with_empty_key(data) if version < 2 and data.get("mode") != "or" and follows_jobs else data

    def anchored(self, folder: Path) -> Self:
        return self.model_copy(update={"triggers": {name: own.anchored(folder) for name, own in self.triggers.items()}})

    def inputs(self) -> dict[str, dict[str, bool]]:
        return {name: trigger.supplied() for name, trigger in self.triggers.items()}
