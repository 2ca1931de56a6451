from datetime import datetime
from typing import Literal

from triggerhub.triggers.schedule import Schedule
from triggerhub.values.cron import Cron, clock_change_effects, describe, slot_after, slot_before, uneven_steps


class CronTrigger(Schedule):
    color = "blue"

    type: Literal["cron"] = "cron"
    cron: Cron
    """Five fields as in a crontab, six with seconds first, or a macro such as @daily."""

    @property
    def timing(self) -> object:
        return self.cron, self.timezone, self.days_off

    def time_after(self, instant: datetime, anchor: datetime) -> datetime:
        return slot_after(self.cron, self.timezone, instant.replace(microsecond=0))

    def time_before(self, instant: datetime, anchor: datetime) -> datetime:
        return slot_before(self.cron, self.timezone, instant)

    def warnings(self, now: datetime) -> list[str]:
        return [*uneven_steps(self.cron), *clock_change_effects(self.cron, self.timezone, now.date())]

    def summary(self) -> str:
        return f"{describe(self.cron)} ({self.timezone}){self._excepting()}"
