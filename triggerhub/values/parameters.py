"""A job's declared parameters, and checking arguments against them."""

import re
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, model_validator
from pydantic_core import to_json

from triggerhub.values.data import check_storable, load_json
from triggerhub.values.patterns import check_pattern, has_match
from triggerhub.values.settings import Misplaced, Settings, policy

MAX_ARGUMENT_BYTES = 256 * 1024
TYPES: dict[str, tuple[type, ...]] = {
    "boolean": (bool,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "object": (dict,),
    "array": (list,),
}
DECIMAL = re.compile(r"[-+]?(\d+\.\d*|\.\d+)([eE][-+]?\d+)?")  # JSON would refuse .5 and +1.5.
TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


class ArgumentError(ValueError):
    """Why an event's values cannot be a job's arguments. It never quotes the values."""

    def __init__(self, message: str, reason: str = "invalid_argument") -> None:
        super().__init__(message)
        self.reason = reason


class Parameter(Settings):
    type: Literal["string", "integer", "number", "boolean", "object", "array"] = "string"
    """The type of its values."""
    default: Any = None
    """Used when no value is given. Without a default the parameter is required."""
    enum: list[Any] | None = None
    """The only values allowed."""
    pattern: Annotated[str, AfterValidator(policy(check_pattern))] | None = None
    """A regular expression that the whole text must match."""
    description: str = ""
    """Shown beside the field when the job is run by hand."""

    @property
    def required(self) -> bool:
        return "default" not in self.model_fields_set

    @model_validator(mode="after")
    @policy
    def _check_own_values(self) -> Self:
        if self.pattern and self.type != "string":
            raise Misplaced("pattern", "only a string can have a pattern")
        for key, values in (("enum", self.enum or []), ("default", [] if self.required else [self.default])):
            for value in values:
                try:
                    self.accept(value)
                except ValueError as error:
                    raise Misplaced(key, f"{value!r} {error}") from None
        return self

    def accept(self, value: Any, from_text: bool = False) -> Any:
        if value is None and not self.required and self.default is None:
            return None
        if from_text:
            value = self._convert(value)
        check_storable(value)
        if self.type == "integer" and isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)
        if not isinstance(value, TYPES[self.type]) or (isinstance(value, bool) and self.type != "boolean"):
            given = next((name for name, types in TYPES.items() if isinstance(value, types)), "null")
            raise ValueError(f"must be of type {self.type}, not {given}")
        if self.enum is not None and value not in self.enum:
            raise ValueError(f"must be one of {', '.join(map(str, self.enum))}")
        try:
            if self.pattern and not has_match(self.pattern, str(value)):
                raise ValueError(f"must match the pattern {self.pattern}")
        except TimeoutError:
            raise ValueError(f"takes too long to check against the pattern {self.pattern}") from None
        return value

    def _convert(self, text: Any) -> Any:
        if not isinstance(text, str) or self.type == "string":
            return text
        if self.type == "boolean":
            return TRUTH.get(text.strip().lower(), text)
        if self.type == "array" and not text.lstrip().startswith("["):
            return [text]  # A form field that was sent once.
        with suppress(ValueError):
            if DECIMAL.fullmatch(text.strip()):
                return float(text)
            return int(text) if text.strip().lstrip("+-").isdecimal() else load_json(text.encode())
        return text


def accept_values(parameters: dict[str, Parameter], values: dict[str, Any], from_text: bool = False) -> dict[str, Any]:
    """Check and convert values. One that is no parameter, such as a join's key, only has to be storable."""
    accepted = {}
    for name, value in values.items():
        parameter = parameters.get(name)
        try:
            if parameter is None:
                check_storable([name, value])
                accepted[name] = value
            elif value is not None or parameter.required:  # Null leaves it to the default.
                accepted[name] = parameter.accept(value, from_text)
        except ValueError as error:
            raise ArgumentError(f"Argument {name[:100]!r} {error}.") from None
    if len(to_json(accepted)) > MAX_ARGUMENT_BYTES:
        raise ArgumentError(f"The arguments are larger than {MAX_ARGUMENT_BYTES // 1024} KiB.")
    return accepted
