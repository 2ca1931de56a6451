"""RFC 9535 JSONPath into an event's payload: `map` picks values and `when` filters."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    SerializerFunctionWrapHandler,
    model_serializer,
)
lazy from jsonpath import JSONPathError
lazy from jsonpath.selectors import FilterContext

from triggerhub.values.masked_outputs import holds_mask
from triggerhub.values.parameters import ArgumentError
from triggerhub.values.settings import Settings
lazy from triggerhub.values.bounded_jsonpath import Environment, limited

MISSING = sentinel("MISSING")


@cache
def _environment() -> Environment:
    return Environment(strict=True, filter_caching=False)


@lru_cache(maxsize=4096)
def _compile(path: str) -> Any:
    try:
        return _environment().compile(path)
    except (JSONPathError, RecursionError) as error:
        raise ValueError(getattr(error, "message", "nested too deeply")) from None


def _check_path(path: str) -> str:
    try:
        _compile(path)
    except ValueError as error:
        raise ValueError(f"'{path}' is not a JSONPath ({error}); write it like $.order.id or $['a-b']") from None
    return path


def _check_filter(condition: str) -> str:
    try:
        segments = _compile(f"$[?{condition}]").segments
        if len(segments) != 1 or len(segments[0].selectors) != 1:
            raise ValueError("more than one expression")
    except ValueError as error:
        raise ValueError(f"not a JSONPath filter ({error}); write it like $.ref == 'main'") from None
    return condition


Path = Annotated[str, AfterValidator(_check_path)]
Filter = Annotated[str, AfterValidator(_check_filter)]


def find(path: str, payload: Any) -> Any:
    """The value at a path, or MISSING. A path that can match many gives the list of them."""
    query = _compile(path)
    if not isinstance(payload, dict | list):  # The library would read a text as a JSON document.
        return MISSING if query.segments else payload
    with limited(path, payload) as budget:
        found = query.findall(payload)
    if query.singular_query():
        return found[0] if found else MISSING
    for value in found:  # One large value can be in the list many times.
        budget.spend_on(value)
    return found


def matches(condition: str, payload: Any) -> bool:
    # A JSONPath filter tests a value's children; here the payload itself is tested.
    expression = _compile(f"$[?{condition}]").segments[0].selectors[0].expression
    root = payload if isinstance(payload, dict | list) else {}
    with limited(condition, payload):
        return bool(expression.evaluate(FilterContext(env=_environment(), current=root, root=root)))


class Mapped(Settings):
    """A path, or `{path, optional}`."""

    shorthand = "path"

    path: Path
    """Where the value is in the payload."""
    optional: bool = False
    """Whether an event may lack it."""

    @model_serializer(mode="wrap")
    def _to_path(self, serialize: SerializerFunctionWrapHandler) -> Any:
        return serialize(self) if self.optional else self.path


def extract(mapping: Mapping[str, Mapped], payload: Any) -> dict[str, Any]:
    values = {}
    for name, field in mapping.items():
        value = find(field.path, payload)
        if value is MISSING and not field.optional:
            raise ArgumentError(f"The event has no {field.path} for argument '{name}'.", "missing_argument")
        if holds_mask(value):
            raise ArgumentError(
                f"{field.path} held a secret, which is masked, so it cannot be argument '{name}'. "
                "Give this job the secret itself, and pass only the rest as an output."
            )
        if value is not MISSING and not (value is None and field.optional):
            values[name] = value
    return values
