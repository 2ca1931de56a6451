"""The settings `debounce` and `batch`, with which several events lead to one execution."""

from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from triggerhub.values.durations import Duration
from triggerhub.values.names import Name
from triggerhub.values.settings import Misplaced, Settings


def _longer_than_zero(duration: timedelta) -> timedelta:
    if not duration:
        raise ValueError("must be longer than 0s")
    return duration


Wait = Annotated[Duration, AfterValidator(_longer_than_zero)]


class Debounce(Settings):
    shorthand = "quiet"

    quiet: Wait
    """How long no event must have come."""
    at_most: Wait | None = None
    """The longest wait from the first event; left out, ten times `quiet`."""

    @property
    def longest(self) -> timedelta:
        return self.at_most or 10 * self.quiet

    @model_validator(mode="wrap")
    @classmethod
    def _read_seconds(cls, data: Any, parse: Any) -> Any:
        return parse(str(data) if isinstance(data, int | float) else data)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.longest < self.quiet:
            raise Misplaced("at_most", "must not be shorter than quiet")
        return self


class Batch(Settings):
    size: int = Field(100, ge=1, le=10_000)
    """It runs when it has this many events."""
    wait: Wait
    """It runs at the latest this long after its first event."""
    collect: list[Name] = []
    """Parameters of type array, each of which gets the list of the events' values."""

    def listed(self, values: dict[str, Any], from_text: bool = False) -> dict[str, Any]:
        """Wrap each collected value in a list. Text from a form is left alone, because its parameter converts it."""
        whole = list | str | None if from_text else list | None
        return values | {name: [values[name]] for name in self.collect if not isinstance(values.get(name), whole)}
