"""What can be done with a trigger."""

from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpResponse
from pydantic import AwareDatetime, Field
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.actions import firing, kept_events, triggers
from triggerhub.api.answers import Answer, answer
from triggerhub.api.base import Endpoint, Listing, documented
from triggerhub.config import editing
from triggerhub.config.secrets import OVERLAP, rotate_token
from triggerhub.ledger.backtest import PERIOD, Backtest, backtest
from triggerhub.ledger.backtest_job import job_after
from triggerhub.ledger.filters import ExecutionFilter, filtered
from triggerhub.ledger.records import ExecutionRecord, Record
from triggerhub.models import Execution
from triggerhub.triggers import TYPES
from triggerhub.values.durations import Duration
from triggerhub.values.settings import Settings


class Done(Record):
    id: int
    name: str
    enabled: bool
    message: str


class Acceptance(Settings):
    profile: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    """The id of the profile that you have looked at; left out, the latest."""


class Seen(Settings):
    seen: Annotated[AwareDatetime, Field(strict=False)] | None = None
    """When you last looked. Events that came later stay."""


class Discard(Seen):
    join: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] | None = None
    """The id of one open join; left out, all of them."""


class Rotation(Settings):
    overlap: Duration = OVERLAP
    """How long the old token is still accepted."""
    replaces: str | None = None
    """The trigger's `token_revision`, as you read it. If the token has been replaced since, the answer is 409."""


class Period(Settings):
    since: Duration = PERIOD


class Fire(Endpoint):
    refuses_unknown_as = "unknown_trigger"

    @documented(firing.Fire, Answer, (200, 202))
    def post(self, request: Request, id: str) -> HttpResponse:
        """Fire it by hand. A dry run answers 200, with `checks`."""
        trigger, body = self.trigger(), self.body(firing.Fire)
        if body.dry_run:
            return Response(firing.dry_run(self.access, trigger, body))
        return answer(firing.fire(self.access, trigger, body, trace=self.caller_trace))


class History(Listing):
    """Its executions, newest first."""

    queryset = Execution.objects.all()
    record = ExecutionRecord
    filterset_class = ExecutionFilter
    newest_first = True

    def rows(self) -> QuerySet[Any]:
        return Execution.objects.visible_to(self.access)

    def filter_queryset(self, rows: QuerySet[Any]) -> Any:
        """The filter picks the trigger, because it also finds the items of a `for_each`."""
        return filtered(ExecutionFilter, rows, self.request.query_params.dict() | {"trigger": str(self.trigger().pk)})


class Control(Endpoint):
    def done(self, message: str, status: int = 200) -> Response:
        trigger = self.trigger()
        return Response(Done(id=trigger.pk, name=trigger.name, enabled=trigger.enabled, message=message).dump(), status)


class Enable(Control):
    @documented(gives=Done)
    def post(self, request: Request, id: str) -> Response:
        """A schedule starts from now, and held events are released."""
        kept = triggers.set_enabled(self.access, self.trigger(), True)
        return self.done(f"It is enabled. {kept or ''}".strip())


class Disable(Control):
    @documented(gives=Done)
    def post(self, request: Request, id: str) -> Response:
        """What it holds, and its open joins, stay."""
        triggers.set_enabled(self.access, self.trigger(), False)
        return self.done("It is paused.")


class Reset(Settings):
    key: str | None = None
    """The id of one of its keys. Left out, all are reset."""


class ResetCooldown(Control):
    @documented(Reset, Done)
    def post(self, request: Request, id: str) -> Response:
        """End the cooldown, clear the failure count, and release what is held."""
        triggers.reset_cooldown(self.access, self.trigger(), self.body(Reset).key)
        return self.done("Its cooldown has been reset.")


class Evaluate(Control):
    @documented(gives=Done, status=202)
    def post(self, request: Request, id: str) -> Response:
        """Have a worker check its source now."""
        return self.done(triggers.evaluate(self.access, self.trigger()), 202)


class AcceptBaseline(Control):
    @documented(Acceptance, Done)
    def post(self, request: Request, id: str) -> Response:
        """Take a profile of its source as the baseline."""
        return self.done(triggers.accept_baseline(self.access, self.trigger(), self.body(Acceptance).profile))


class DiscardJoins(Control):
    @documented(Discard, Done)
    def post(self, request: Request, id: str) -> Response:
        """Drop the events that wait in an open join, on record."""
        trigger, body = self.trigger(), self.body(Discard)
        count = triggers.discard_join(self.access, trigger, body.join, body.seen)
        return self.done(f"Discarded {count} waiting events.")


class DiscardHeld(Control):
    @documented(Seen, Done)
    def post(self, request: Request, id: str) -> Response:
        """Drop the events that it holds, on record."""
        count = triggers.discard_held(self.access, self.trigger(), self.body(Seen).seen)
        return self.done(f"Discarded {count} held events.")


class RunKept(Control):
    @documented(Seen, Done)
    def post(self, request: Request, id: str) -> Response:
        """Run the events that it kept while it was paused."""
        return self.done(kept_events.run(self.access, self.trigger(), self.body(Seen).seen))


class DiscardKept(Control):
    @documented(Seen, Done)
    def post(self, request: Request, id: str) -> Response:
        """Give up the events that it kept while it was paused."""
        count = kept_events.discard(self.access, self.trigger(), self.body(Seen).seen)
        return self.done(f"Discarded {count} kept events.")


class RotateToken(Endpoint):
    @documented(Rotation)
    def post(self, request: Request, id: str) -> Response:
        """Generate a new token for a webhook trigger. It is shown this once."""
        trigger, rotation = self.trigger(), self.body(Rotation)
        return Response({"token": rotate_token(self.access, trigger, rotation.overlap, rotation.replaces)})


class RunBacktest(Endpoint):
    @documented(dict, Backtest)
    def post(self, request: Request, id: str) -> Response:
        """Replay its stored events through edited settings. The body is a merge patch, and may add `since` (7d)."""
        trigger, edits = self.trigger(), self.json_object()
        period = Period.parse({"since": edits.pop("since", PERIOD)}).since
        edited = TYPES.parse(editing.patched(editing.shape_of(trigger), edits))
        return Response(backtest(trigger, edited, job_after(self.access, trigger, edited), period).dump())
