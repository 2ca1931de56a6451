"""A payload that a trigger would accept, made up from its mapping and its job's parameters."""

import json
import re
import string
from contextlib import suppress
from functools import lru_cache
from typing import Any

lazy import regex  # type: ignore[import-untyped,unused-ignore]

from triggerhub.triggers import TriggerSettings
from triggerhub.values.parameters import Parameter

BY_TYPE = {"string": "example", "integer": 1, "number": 1.5, "boolean": True, "object": {}, "array": []}
STEP = re.compile(r"""\.([^.\[\]\s*=!<>&|()]+)|\[\s*(?:'([^']*)'|"([^"]*)")\s*\]|\[\s*(-?\d{1,2}|\*)\s*\]""")
EQUALITY = re.compile(rf"""(?P<path>[$@](?:{STEP.pattern})+)\s*==\s*(?:'(?P<text>[^']*)'|(?P<json>"[^"]*"|[\w.-]+))""")
ALPHABET = "1aA" + string.ascii_letters + string.digits + string.punctuation + " "


def sample_payload(settings: TriggerSettings, parameters: dict[str, Parameter]) -> Any:
    payload: Any = {}
    for name, field in settings.mapping().items():
        value = _sample(parameters.get(name, Parameter()))
        many = "[*]" in field.path and isinstance(value, list)
        payload = placed(payload, field.path, (value or ["example"])[0] if many else value)
    if settings.for_each:
        item: Any = {}
        for name, field in settings.item_map.items():
            item = placed(item, field.path, _sample(parameters.get(name, Parameter())))
        one = item.get("item", "example")
        payload = placed(payload, settings.for_each, one if "[*]" in settings.for_each else [one])
    for found in EQUALITY.finditer(settings.when or ""):
        with suppress(ValueError):
            payload = placed(payload, found["path"], json.loads(found["json"]) if found["json"] else found["text"])
    return payload


def placed(payload: Any, path: str, value: Any) -> Any:
    """The payload with a value at a JSONPath of names and indexes."""
    step = STEP.search(path)
    if step is None:
        return value
    rest = path[step.end() :]
    if step[4]:
        index = 0 if step[4] == "*" else max(0, int(step[4]))
        items = list(payload) if isinstance(payload, list) else []
        items += [None] * (index + 1 - len(items))
        items[index] = placed(items[index], rest, value)
        return items
    key, known = step[1] or step[2] or step[3] or "", payload if isinstance(payload, dict) else {}
    return known | {key: placed(known.get(key), rest, value)}


def _sample(parameter: Parameter) -> Any:
    if parameter.default is not None:
        return parameter.default
    if parameter.enum:
        return parameter.enum[0]
    return _matching(parameter.pattern) if parameter.pattern else BY_TYPE[parameter.type]


@lru_cache(maxsize=256)
def _matching(pattern: str) -> str:
    """An example text for the pattern, built one character at a time from partial matches."""
    text = ""
    with suppress(TimeoutError):
        while len(text) < 100:
            tries = [regex.fullmatch(pattern, text + next, partial=True, timeout=0.05) for next in ALPHABET]
            if not (open := [found for found in tries if found]):
                break
            if whole := [found for found in open if not found.partial]:
                return str(whole[0].string)
            # Punctuation usually ends a repetition, and so leads on to the rest of the pattern.
            text += min((found.string[-1] for found in open), key=lambda last: (last.isalnum(), text.count(last)))
    return "example"
