"""A limit that several jobs share."""

import re
from datetime import timedelta
from functools import cached_property
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from triggerhub.values.durations import format_duration, parse_duration
from triggerhub.values.settings import Misplaced, Settings

RATE = re.compile(r"\s*([0-9]{1,9})\s*/\s*(\S.*)")


class Rate(NamedTuple):
    starts: int
    period: timedelta


def parse_rate(text: str) -> Rate:
    match = RATE.fullmatch(text[:100])
    if not match:
        raise ValueError(f"'{text[:100]}' is not a rate; write it like 10/1m or 5/s")
    rate = Rate(int(match[1]), parse_duration(match[2] if match[2][0].isdigit() else f"1{match[2]}"))
    if not (rate.starts and rate.period):
        raise ValueError("a rate needs at least one start, in a period longer than 0s")
    return rate


def _checked_rate(text: str) -> str:
    parse_rate(text)
    return text


class PoolSettings(Settings):
    description: str = ""
    """What it protects."""
    size: int | None = Field(None, ge=1, le=10_000)
    """How many attempts may be under way at once."""
    rate: Annotated[str, BeforeValidator(str), AfterValidator(_checked_rate)] | None = None
    """How many attempts may start within any period, such as `10/1m`."""

    @model_validator(mode="after")
    def _check_it_limits(self) -> Self:
        if not (self.size or self.rate):
            raise Misplaced("size", "is required, unless the pool has a rate")
        return self

    @cached_property
    def parsed_rate(self) -> Rate | None:
        return parse_rate(self.rate) if self.rate else None

    def summary(self) -> str:
        rate = self.parsed_rate
        limits = [
            f"{self.size} at a time" if self.size else "",
            f"{rate.starts} in {format_duration(rate.period, ' ')}" if rate else "",
        ]
        return self.unreadable or " and ".join(filter(None, limits))
