"""When the hub's own periodic tasks run. No other task can be named, and none takes arguments."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from triggerhub.admin import cells
from triggerhub.admin.base import ByName
from triggerhub.admin.recorded import MergingForm, RecordedAdmin
from triggerhub.ledger.filters import choices
from triggerhub.runtime.beat import HOUSEKEEPING, HOUSEKEEPING_SECONDS
from triggerhub.values.durations import format_duration, parse_duration


def _every(task: Any) -> str:
    return format_duration(task.interval.schedule.run_every) if task.interval else ""


class HousekeepingForm(MergingForm):
    task = forms.ChoiceField(choices=choices(*(str(entry["task"]) for entry in HOUSEKEEPING.values())))
    every = forms.CharField(help_text="The time between runs, such as 90s or 6h.")

    class Meta:
        model = PeriodicTask
        fields = ("name", "task", "every", "enabled", "opened")

    def other_initial(self) -> dict[str, Any]:
        return {"every": _every(self.instance)}

    def clean_every(self) -> str:
        try:
            seconds = round(parse_duration(self.cleaned_data["every"]).total_seconds())
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        if seconds < HOUSEKEEPING_SECONDS:
            raise forms.ValidationError(f"Must be at least {HOUSEKEEPING_SECONDS}s.")
        return format_duration(parse_duration(seconds))

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if "every" in data:
            seconds = {"every": int(parse_duration(data["every"]).total_seconds()), "period": IntervalSchedule.SECONDS}
            self.instance.interval = IntervalSchedule.objects.filter(**seconds).first() or IntervalSchedule(**seconds)
        return data

    def validate_unique(self) -> None:
        if "every" in self.cleaned_data:  # Otherwise the model adds a second error, that it has no schedule.
            super().validate_unique()

    def save(self, commit: bool = True) -> Any:
        self.instance.interval.save()
        return super().save(commit)


class HousekeepingAdmin(RecordedAdmin):
    section = "Housekeeping"
    kind = "housekeeping"
    form = HousekeepingForm
    filterset = ByName
    ordering = ("name",)
    list_display = ("name", "task", "every", "enabled", cells.column("Last run", "last_run_at", cells.moment))

    def every(self, task: Any) -> str:
        return _every(task)

    def listed(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return rows.select_related("interval")

    def describe(self, row: Any) -> dict[str, Any]:
        return {"name": row.name, "task": row.task, "every": _every(row), "enabled": row.enabled}
