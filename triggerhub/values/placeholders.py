"""`{{ name }}` in a job's settings. Each is filled in once; other braces are literal."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

PLACEHOLDER = re.compile(r"\{\{\s*([A-Za-z_][\w-]*(?:\.[\w-]+)*)\s*\}\}", re.ASCII)


def names_in(template: Any) -> Iterator[str]:
    """Every placeholder in a text, or in the values of nested lists and mappings."""
    if isinstance(template, str):
        yield from PLACEHOLDER.findall(template)
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from names_in(item)


def secrets_in(template: Any) -> set[str]:
    return {name.removeprefix("secrets.") for name in names_in(template) if name.startswith("secrets.")}


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def fill(template: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    return PLACEHOLDER.sub(lambda found: escape(as_text(values[found[1]])), template)


def fill_data(template: Any, values: Mapping[str, Any]) -> Any:
    """Fill nested data. A text that is one placeholder and nothing else takes the value's own type."""
    if isinstance(template, str):
        whole = PLACEHOLDER.fullmatch(template)
        return values[whole[1]] if whole else fill(template, values)
    if isinstance(template, dict):
        return {key: fill_data(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill_data(item, values) for item in template]
    return template
