from datetime import timedelta
from typing import Any, Literal
from uuid import uuid7

from pydantic import Field

from triggerhub.sources.comparison import compare
from triggerhub.sources.settings import Thresholds
from triggerhub.triggers.common_keys import WhenBusy
from triggerhub.triggers.polling import Cursor, Found, PollContext, Polled, Polling
from triggerhub.values.data import Text
from triggerhub.values.durations import Period, format_duration

MOST_CHANGES = 50
LONGEST_REUSE = timedelta(minutes=1)


class DataChangeTrigger(Polling):
    """Its cursor holds two profiles' ids: the `baseline`, and the one that has `fired` and does not fire again."""

    color = "amber"
    default_cooldown = 300
    recurs = True
    needs_source = True
    polls_while_busy = False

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

    def poll(self, context: PollContext) -> Polled:
        cursor, profiles = context.cursor, context.profiles
        present = profiles.current(reuse_for=min(self.every / 2, LONGEST_REUSE))
        baseline = profiles.get(cursor.get("baseline"))
        if baseline is None:
            return Polled(cursor | {"baseline": present.id}, message="Stored the first baseline.")
        measures = compare(baseline.value, present.value, self.thresholds, self.columns)
        changes = [measure.dump() for measure in measures if measure.exceeded][:MOST_CHANGES]
        if not changes:
            return Polled({"baseline": baseline.id}, message="No metric passed its threshold.")
        if (fired := profiles.get(cursor.get("fired"))) and fired.value.digest == present.value.digest:
            return Polled(cursor, message="This change has fired already.")
        payload = {"source": context.source_name, "changes": changes, "row_count": present.value.row_count}
        change = Found(f"profile:{uuid7()}", payload, {"changes": changes}, mark=present.id)
        return Polled(cursor | {"fired": present.id}, [change])

    def after_run(self, cursor: Cursor, mark: Any, succeeded: bool, may_repeat: bool) -> Cursor:
        if succeeded and cursor:  # An empty cursor means that the trigger now has a different source.
            return cursor | {"baseline": max(mark, cursor["baseline"])}
        return {"baseline": cursor["baseline"]} if may_repeat and cursor.get("fired") == mark else cursor

    def profiles_in(self, cursor: Cursor) -> set[int]:
        return set(cursor.values())

    def waits_at(self, cursor: Cursor) -> str:
        return "has fired for the present change already" if "fired" in cursor else "waits for its source to change"

    def summary(self) -> str:
        return f"When its source changes, checked every {format_duration(self.every, ' ')}"
