from datetime import timedelta
from typing import Literal

from pydantic import Field

from triggerhub.sources.settings import Thresholds
from triggerhub.triggers.base import Period, TriggerSettings, WhenBusy
from triggerhub.values.data import Text
from triggerhub.values.durations import format_duration


class DataChangeTrigger(TriggerSettings):
    color = "amber"
    default_cooldown = 300

    type: Literal["data_change"] = "data_change"
    every: Period = timedelta(minutes=5)
    """The time between checks."""
    thresholds: Thresholds = Field(default_factory=Thresholds)
    """How far each metric may move; false turns one off."""
    columns: list[Text] | None = None
    """The columns to watch; left out, all of them."""

    @property
    def busy_policy(self) -> WhenBusy:
        return self.when_busy or "hold"  # Even without a cooldown, or one change would fire at each check.

    @property
    def timing(self) -> object:
        return self.every, self.thresholds, self.columns

    def summary(self) -> str:
        return f"When its source changes, checked every {format_duration(self.every, ' ')}"
