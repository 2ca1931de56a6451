import time
from argparse import ArgumentParser
from typing import Any

from triggerhub.actions import backfilling
from triggerhub.ledger.backfill_progress import BackfillRecord
from triggerhub.management.base import HubCommand, Progress, positive
from triggerhub.management.following import hub_is_running
from triggerhub.models import Backfill, Trigger
from triggerhub.values.errors import HubError, NotFound


class Command(HubCommand):
    help = "Run a schedule's slots over a past range, in order. Without a range, list its backfills."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("trigger", help="its name or id")
        parser.add_argument("--from", "--start", dest="start", help="the first day or time, in the trigger's zone")
        parser.add_argument("--to", "--end", dest="end", help="the last day or time, included")
        parser.add_argument("--concurrency", type=positive, default=1, help="how many slots run at once (1)")
        parser.add_argument("--rerun", action="store_true", help="also run the slots that have run before")
        parser.add_argument(
            "--only",
            action="append",
            default=[],
            choices=("failed", "missing"),
            help="these slots; give it twice for both",
        )
        parser.add_argument("--dry-run", action="store_true", help="only list the slots")
        parser.add_argument("--wait", action="store_true", help="follow it to its end")
        parser.add_argument("--cancel", type=positive, metavar="ID", help="drop what is left of this backfill")

    def perform(self, **options: Any) -> Progress | None:
        trigger = Trigger.objects.visible_to(self.access).find(options["trigger"])
        if options["cancel"]:
            self._show(backfilling.cancel(self.access, trigger, options["cancel"]))
            return None
        if not options["start"] and not options["end"]:
            records = [BackfillRecord.of(backfill) for backfill in trigger.backfills.order_by("id")]
            self.show([record.dump() for record in records], *map(_describe, records) if records else ["No backfills."])
            return None
        request = backfilling.BackfillRequest.parse(
            {key: options[key] for key in backfilling.BackfillRequest.known_keys()}
        )
        if request.dry_run:
            plan = backfilling.plan(self.access, trigger, request)
            self.show(
                plan.dump() | {"preview": backfilling.preview(trigger, plan.slots)},
                *(backfilling.in_schedule_zone(trigger, slot) for slot in plan.slots),
                f"{len(plan.slots)} slots would run; {len(plan.already_run)} have run before.",
            )
            return None
        backfill = backfilling.start(self.access, trigger, request)
        if not hub_is_running():
            self.warn("No worker is running; the slots wait for one.")
        if options["wait"]:
            return Progress(subject=str(backfill.pk))
        self._show(backfill)
        return None

    def follow(self, progress: Progress, **options: Any) -> Progress | None:
        record = BackfillRecord.of(self._followed(progress, options["trigger"]))
        if record.status == "running":
            return progress
        self.show(record.dump(), _describe(record))
        if record.results.keys() - {"success", "skipped"}:
            raise HubError("Not every slot succeeded.")
        return None

    def wait(self, progress: Progress, **options: Any) -> None:
        backfill = self._followed(progress, options["trigger"])
        with self.progress(f"Backfill {backfill.pk}", backfill.total) as advance:
            ended = 0
            while (record := BackfillRecord.of(backfill)).status == "running":
                advance(record.ended - ended)
                ended = record.ended
                time.sleep(0.5)
        self.follow(progress, **options)

    def _followed(self, progress: Progress, trigger: str) -> Backfill:
        backfills = Trigger.find_for(self.access, trigger).backfills
        for backfill in backfills.filter(pk=progress.subject) if progress.subject.isdecimal() else []:
            return backfill
        raise NotFound("There is no such backfill.")

    def _show(self, backfill: Backfill) -> None:
        record = BackfillRecord.of(backfill)
        self.show(record.dump(), _describe(record))


def _describe(backfill: BackfillRecord) -> str:
    results = "".join(f", {count} {status}" for status, count in backfill.results.items())
    results += f"; {backfill.waiting} wait at a join or for an approval" if backfill.waiting else ""
    return (
        f"Backfill {backfill.id} is {backfill.status}: {backfill.ended} of {backfill.total} slots have ended{results}."
    )
