from datetime import UTC, datetime
from itertools import islice
from typing import Annotated

from pydantic import AwareDatetime, Field
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.api.base import Endpoint, documented
from triggerhub.ledger.records import Record
from triggerhub.models import clock
from triggerhub.triggers.cron import CronTrigger
from triggerhub.values.clock import Zone
from triggerhub.values.cron import Cron, describe
from triggerhub.values.settings import Settings


class PreviewRequest(Settings):
    cron: Cron
    timezone: Zone = "UTC"
    after: (
        Annotated[AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), le=datetime(5000, 1, 1, tzinfo=UTC))] | None
    ) = None
    """Left out, now."""
    count: int = Field(5, ge=1, le=100)


class Preview(Record):
    next: list[datetime]
    description: str
    warnings: list[str]


class PreviewSchedule(Endpoint):
    @documented(PreviewRequest, Preview)
    def post(self, request: Request) -> Response:
        """The next slots of a cron expression."""
        body = self.body(PreviewRequest)
        schedule = CronTrigger(cron=body.cron, timezone=body.timezone)
        after = body.after.astimezone(UTC) if body.after else clock.now()
        slots = list(islice(schedule.slots_from(schedule.slot_after(after, after)), body.count))
        return Response(Preview(next=slots, description=describe(body.cron), warnings=schedule.warnings(after)).dump())
