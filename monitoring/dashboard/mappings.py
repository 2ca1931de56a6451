"""Where each argument of a trigger's job comes from."""

from typing import NamedTuple

from triggerhub.models import Trigger
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.upstream import UpstreamTrigger
from triggerhub.values.placeholders import as_text


class Origin(NamedTuple):
    argument: str
    input: str
    """The upstream or sub-trigger that brings it; empty for the trigger's own event."""
    value: str
    kind: str
    """path, optional path, of each item, constant or default."""


def mappings_of(trigger: Trigger) -> list[Origin]:
    found = origins(trigger.settings)
    given = {origin.argument for origin in found}
    defaults = [
        Origin(name, "", as_text(parameter.default), "default")
        for name, parameter in trigger.job.settings.parameters.items()
        if name not in given and not parameter.required and not trigger.parent_id
    ]
    return found + defaults


def origins(settings: TriggerSettings) -> list[Origin]:
    found = []
    for dotted, node in settings.tree(""):
        place = dotted.removeprefix(".")
        for input in node.by_input if isinstance(node, UpstreamTrigger) else [""]:
            label = " / ".join(filter(None, (place, input)))
            for name, field in node.mapping(input).items():
                found.append(Origin(name, label, field.path, "optional path" if field.optional else "path"))
        found += [Origin(name, place, field.path, "of each item") for name, field in node.item_map.items()]
        found += [Origin(name, place, as_text(value), "constant") for name, value in node.arguments.items()]
    return sorted(found)
