from django.db import models

from triggerhub.models.base import Addressed, Named
from triggerhub.models.reading import read_calendar
from triggerhub.values.calendars import CalendarSettings


class Calendar(Named):
    """Each trigger and job that names it stores a copy, so that working out a slot takes no query."""

    spec = models.TextField()

    objects = Addressed["Calendar"].as_manager()

    @property
    def settings(self) -> CalendarSettings:
        return read_calendar(self.spec)
