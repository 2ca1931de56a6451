"""Limits on executions, and the arithmetic of waiting longer after each failure."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from triggerhub.values.durations import Duration
from triggerhub.values.errors import Invalid
from triggerhub.values.settings import Settings

Count = Annotated[int, Field(ge=1, le=2_000_000_000)]


class Limits(Settings):
    timeout_ms: Count | None = None
    """How long one attempt may take, in milliseconds."""
    max_runs_per_day: Count | None = None
    """Executions per UTC day. Retries do not count."""
    max_concurrency: Count | None = None
    """Executions that may run at once."""

    def check_within(self, job: Limits) -> None:
        for key, own in self:
            if own and (widest := getattr(job, key)) and own > widest:
                raise Invalid({f"limits.{key}": f"{own} is above the job's {widest}; a trigger may only narrow it"})

    def within(self, job: Limits) -> dict[str, int | None]:
        """The limits in force."""
        return {key: min(filter(None, [own, getattr(job, key)]), default=None) for key, own in self}


class Retry(Settings):
    attempts: int = Field(1, ge=1, le=100)
    """How often to try in all."""
    delay: Duration = timedelta(seconds=1)
    """The wait before the second attempt. It doubles each time."""
    max_delay: Duration = timedelta(hours=1)
    """The longest wait between attempts."""


def back_off(first: timedelta, failures: int, longest: timedelta) -> timedelta:
    """The wait after the n-th failure in a row: doubled each time, capped, and never less than the first."""
    doubled = first.total_seconds() * 2 ** min(failures - 1, 40)
    return max(first, timedelta(seconds=min(doubled, longest.total_seconds())))
