from typing import Any

from django.db.models import QuerySet
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.actions import backfilling
from triggerhub.api.base import Endpoint, Listing, documented
from triggerhub.ledger.backfill_progress import BackfillRecord
from triggerhub.models import Backfill


class Backfills(Listing):
    """A schedule's backfills with their progress, newest first."""

    queryset = Backfill.objects.all()
    record = BackfillRecord
    newest_first = True

    def rows(self) -> QuerySet[Any]:
        return self.trigger().backfills.all()

    @documented(backfilling.BackfillRequest, BackfillRecord, 202)
    def post(self, request: Request, id: str) -> Response:
        """Run its slots over a past range. A dry run answers 200, with `slots`, `already_run` and `preview`."""
        trigger, body = self.trigger(), self.body(backfilling.BackfillRequest)
        if body.dry_run:
            plan = backfilling.plan(self.access, trigger, body)
            return Response(plan.dump() | {"preview": backfilling.preview(trigger, plan.slots)})
        return Response(BackfillRecord.of(backfilling.start(self.access, trigger, body)).dump(), 202)


class CancelBackfill(Endpoint):
    @documented(gives=BackfillRecord)
    def post(self, request: Request, id: str, backfill: int) -> Response:
        """Drop the slots that have not started."""
        return Response(BackfillRecord.of(backfilling.cancel(self.access, self.trigger(), backfill)).dump())
