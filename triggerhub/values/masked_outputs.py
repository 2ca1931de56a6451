"""Marks outputs in which a secret was masked, so that they are not passed on. A literal `***` is not marked."""

from collections.abc import Mapping
from typing import Any

from triggerhub.values.masking import MASK, Masker

MASKED_OUTPUTS = "masked_outputs"  # In an execution's details: the names of those outputs.


class Masked(str):
    __slots__ = ()


def mask_outputs(masker: Masker, outputs: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The outputs to store, and the details to store with them."""
    masked = masker.mask_data(outputs)
    names = [name for name, value in masked.items() if name not in outputs or value != outputs[name]]
    return masked, {MASKED_OUTPUTS: names} if names else {}


def marked(outputs: dict[str, Any], details: Mapping[str, Any]) -> dict[str, Any]:
    """Outputs for an event's payload, in which `holds_mask` finds the masks."""
    names = set(details.get(MASKED_OUTPUTS, ()))
    if not names:
        return outputs
    return dict(_mark([name, value]) if name in names else (name, value) for name, value in outputs.items())


def holds_mask(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(holds_mask, [*value, *value.values()]))
    return any(map(holds_mask, value)) if isinstance(value, list) else isinstance(value, Masked)


def _mark(value: Any) -> Any:
    if isinstance(value, dict):
        return {_mark(key): _mark(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_mark(item) for item in value]
    return Masked(value) if isinstance(value, str) and MASK in value else value
