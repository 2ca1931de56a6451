from datetime import datetime
from functools import cached_property

from pydantic import Field

from triggerhub.triggers.cron import CronTrigger
from triggerhub.values.calendars import Except
from triggerhub.values.clock import Zone
from triggerhub.values.cron import Cron
from triggerhub.values.settings import Settings


class Deadline(Settings):
    """The times by which a job has to have succeeded."""

    shorthand = "cron"

    cron: Cron
    """The deadlines, as a cron expression."""
    timezone: Zone = "UTC"
    """Their zone."""
    calendars: Except = Field([], alias="except")
    """Calendars on whose days there is no deadline."""

    @cached_property
    def schedule(self) -> CronTrigger:
        return CronTrigger.model_construct(cron=self.cron, timezone=self.timezone, calendars=self.calendars)

    def after(self, instant: datetime) -> datetime:
        return self.schedule.slot_after(instant, instant)

    def first_unmet(self, now: datetime, last_success: datetime | None) -> datetime:
        """The next deadline that has not been met. A success meets the first deadline after it."""
        coming = self.after(now)
        return self.after(coming) if last_success and self.after(last_success) == coming else coming
