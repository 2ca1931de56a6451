from datetime import datetime
from typing import Literal

from triggerhub.triggers.schedule import Schedule
from triggerhub.values.durations import Period, format_duration


class IntervalTrigger(Schedule):
    color = "green"

    type: Literal["interval"] = "interval"
    every: Period
    """The time between slots, such as 90s or 6h."""

    @property
    def timing(self) -> object:
        return self.every, self.days_off

    def time_after(self, instant: datetime, anchor: datetime) -> datetime:
        return anchor + ((instant - anchor) // self.every + 1) * self.every

    def time_before(self, instant: datetime, anchor: datetime) -> datetime:
        return anchor - ((anchor - instant) // self.every + 1) * self.every

    def count_slots(self, first: datetime, before: datetime, most: int) -> int:
        if self.calendars:
            return super().count_slots(first, before, most)
        return max(0, -((first - before) // self.every))

    def summary(self) -> str:
        return f"Every {format_duration(self.every, ' ')}{self._excepting()}"
