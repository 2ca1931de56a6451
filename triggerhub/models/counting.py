"""What jobs and triggers both keep about their executions."""

from datetime import datetime

from django.db import models


class Counting(models.Model):
    unfinished = models.PositiveIntegerField(default=0)
    counted_day = models.DateField(null=True)
    runs_that_day = models.PositiveIntegerField(default=0)
    last_status = models.CharField(max_length=10, default="")
    last_success_at = models.DateTimeField(null=True)
    overdue_at = models.DateTimeField(null=True)
    overdue = models.BooleanField(default=False)

    class Meta:
        abstract = True

    def runs_today(self, now: datetime) -> int:
        return self.runs_that_day if self.counted_day == now.date() else 0

    def count_run(self, now: datetime) -> None:
        self.runs_that_day, self.counted_day = self.runs_today(now) + 1, now.date()
        self.unfinished += 1
