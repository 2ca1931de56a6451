"""The base of everything that users configure. Manifest, API, schema and admin all read these declarations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, ClassVar, Self, cast

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler, ValidationError, model_validator
from pydantic_core import ErrorDetails

from triggerhub.values.docstrings import describe_properties
from triggerhub.values.errors import Invalid, suggest

_checks_policy = ContextVar("checks_policy", default=True)


def policy[F: Callable[..., Any]](validator: F) -> F:
    """Marks a validator as a rule for saving, so that a new or stricter rule breaks no stored definition.

    Leave it off where the code relies on the check, such as that a job has something to run.
    """

    @wraps(validator)
    def unless_stored(*arguments: Any) -> Any:
        return validator(*arguments) if _checks_policy.get() else arguments[-1]

    return cast(F, unless_stored)


@contextmanager
def without_policy() -> Iterator[None]:
    token = _checks_policy.set(False)
    try:
        yield
    finally:
        _checks_policy.reset(token)


class Misplaced(ValueError):
    """Raised by a validator of a whole object, to blame one of its keys."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, json_schema_extra=describe_properties, allow_inf_nan=False
    )

    shorthand: ClassVar[str] = ""
    """The key that gets the value when a plain text is given in place of the whole mapping."""

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core_schema)
        if cls.shorthand:  # The other keywords of an object's schema say nothing about a text.
            handler.resolve_ref_schema(schema)["type"] = ["object", "string"]
        return schema

    @classmethod
    def parse(cls, data: Any) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise Invalid(dict(map(_explain, error.errors()))) from None
        except UnicodeEncodeError:  # From a message that quotes the input.
            raise Invalid({"": "a value holds a lone surrogate"}) from None

    @classmethod
    def migrated(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        """Data that was stored under an earlier `specs.VERSION`, with the same meaning in today's keys."""
        return data

    @classmethod
    @cache
    def known_keys(cls) -> frozenset[str]:
        return frozenset(field.alias or name for name, field in cls.model_fields.items())

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, data: Any) -> Any:
        if cls.shorthand and isinstance(data, str):
            return {cls.shorthand: data}
        if isinstance(data, dict):
            for key in data.keys() - cls.known_keys():
                raise Misplaced(str(key), f"unknown key{suggest(str(key), cls.known_keys())}")
        return data

    @property
    def unreadable(self) -> str:
        """Why the stored definition no longer parses, if this is a placeholder for one. Otherwise empty."""
        return ""

    @property
    def calendar_names(self) -> list[str]:
        """The calendars that it names, at any depth."""
        return []

    def dump(self) -> dict[str, Any]:
        """The keys that were given, as plain data that parses to the same settings."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


def _explain(error: ErrorDetails) -> tuple[str, str]:
    place = [str(part) for part in error["loc"] if part != "[key]"]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, Invalid):
        key, text = next(iter(cause.fields.items()))
        return ".".join(filter(None, [*place, key])), text
    if isinstance(cause, Misplaced):
        place.append(cause.key)
    plain = {"missing": "is required", "model_type": "must be a mapping of keys to values"}
    message = str(cause or plain.get(error["type"]) or error["msg"].replace("Input should", "must"))
    return ".".join(place), message
