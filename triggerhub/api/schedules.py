from datetime import UTC, date, datetime
from itertools import islice
from typing import Annotated

from pydantic import AwareDatetime, Field
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.api.base import Endpoint, documented
from triggerhub.config.calendars import with_calendars
from triggerhub.config.references import Directory
from triggerhub.ledger.records import Record
from triggerhub.models import Calendar, clock
from triggerhub.triggers.cron import CronTrigger
from triggerhub.values.calendars import Except
from triggerhub.values.clock import Zone
from triggerhub.values.cron import Cron, describe
from triggerhub.values.names import DEFAULT_NAMESPACE, Name
from triggerhub.values.settings import Settings


class PreviewRequest(Settings):
    cron: Cron
    timezone: Zone = "UTC"
    calendars: Except = Field([], alias="except")
    namespace: Name = DEFAULT_NAMESPACE
    """That of the calendars."""
    after: (
        Annotated[AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), le=datetime(5000, 1, 1, tzinfo=UTC))] | None
    ) = None
    """Left out, now."""
    count: int = Field(5, ge=1, le=100)


class Preview(Record):
    next: list[datetime]
    description: str
    warnings: list[str]
    left_out: dict[date, str]
    """The days on the way that a calendar takes out, each with the occasion."""


class PreviewSchedule(Endpoint):
    @documented(PreviewRequest, Preview)
    def post(self, request: Request) -> Response:
        """The next slots of a cron expression."""
        body = self.body(PreviewRequest)
        schedule = CronTrigger.parse({"cron": body.cron, "timezone": body.timezone, "except": body.calendars})
        schedule = with_calendars(schedule, body.namespace, Directory(Calendar, self.access))
        after = body.after.astimezone(UTC) if body.after else clock.now()
        slots = list(islice(schedule.slots_from(schedule.slot_after(after, after)), body.count))
        words, left_out = describe(body.cron), dict(schedule.left_out(after, slots[-1], after))
        return Response(
            Preview(next=slots, description=words, warnings=schedule.warnings(after), left_out=left_out).dump()
        )
