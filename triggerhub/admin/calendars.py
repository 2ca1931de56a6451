from datetime import timedelta

from django.contrib import admin

from triggerhub.admin.definitions import DefinitionAdmin
from triggerhub.admin.deleting import Consequences
from triggerhub.admin.forms.declarations import group_of
from triggerhub.admin.forms.parts import Shape
from triggerhub.config.removal import obstacles
from triggerhub.models import Calendar, clock
from triggerhub.values.calendars import CalendarSettings


class CalendarAdmin(DefinitionAdmin):
    list_display = ("name", "namespace", "holds", "next_day")

    def shape(self) -> Shape:
        return group_of(CalendarSettings)

    def consequences(self, row: Calendar) -> Consequences:
        return Consequences([], "The audit trail keeps its definition.", obstacles(row))

    @admin.display
    def holds(self, calendar: Calendar) -> str:
        return calendar.settings.summary()

    @admin.display
    def next_day(self, calendar: Calendar) -> str:
        settings, today = calendar.settings, clock.now().date()
        days = (today + timedelta(ahead) for ahead in range(366))
        return next((f"{day} ({why})" for day in days if (why := settings.occasion(day))), "none within a year")
