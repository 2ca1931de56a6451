"""Durations as people write them: 90s, 5m, 1h30m, or a number of seconds."""

import math
import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, PlainSerializer, PlainValidator, WithJsonSchema

UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
WORDS = {"week": "w", "day": "d", "hour": "h", "hr": "h", "minute": "m", "min": "m", "second": "s", "sec": "s"}
LONGEST = timedelta(days=3660)
PART = re.compile(r"(\d{1,12}(?:\.\d{1,6})?)\s*([a-z]+)\s*")


def parse_duration(value: object) -> timedelta:
    seconds = value.total_seconds() if isinstance(value, timedelta) else _seconds(value)
    if not 0 <= seconds <= LONGEST.total_seconds():
        raise ValueError(f"a duration must be between 0s and {LONGEST.days}d")
    return timedelta(milliseconds=round(seconds * 1000))


def _seconds(value: object) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    text = str(value)[:100].lower().strip().removeprefix("every").strip()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    parts = [(float(amount), WORDS.get(unit.removesuffix("s"), unit)) for amount, unit in PART.findall(text)]
    if not parts or PART.sub("", text) or any(unit not in UNITS for _, unit in parts):
        raise ValueError(f"'{text}' is not a duration; write it like 90s, 5m, 6h, 1d or 1h30m")
    return sum(amount * UNITS[unit] for amount, unit in parts)


def format_duration(duration: timedelta, separator: str = "") -> str:
    rest = round(duration.total_seconds() * 1000)
    parts = []
    for unit in ("d", "h", "m", "s", "ms"):
        amount, rest = divmod(rest, round(UNITS[unit] * 1000))
        if amount:
            parts.append(f"{amount}{unit}")
    return separator.join(parts) or "0s"


Duration = Annotated[
    timedelta,
    PlainValidator(parse_duration),
    PlainSerializer(lambda duration: format_duration(duration), return_type=str),
    WithJsonSchema({"type": ["string", "number"], "format": "duration-text", "examples": ["90s", "1h30m"]}),
]
Seconds = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(value).total_seconds(), json_schema_input_type=float | str),
    PlainSerializer(lambda seconds: int(seconds) if seconds % 1 == 0 else seconds),
]


def _at_least_a_second(duration: timedelta) -> timedelta:
    if duration < timedelta(seconds=1):
        raise ValueError("must be at least 1s")
    return duration


Period = Annotated[Duration, AfterValidator(_at_least_a_second)]


def roughly(duration: timedelta) -> str:
    """Its two largest units, such as 5m 30s."""
    return " ".join(format_duration(timedelta(seconds=math.ceil(abs(duration.total_seconds()))), " ").split()[:2])
