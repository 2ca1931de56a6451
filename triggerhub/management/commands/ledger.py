from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from triggerhub.ledger.archive_file import open_archive, record_of
from triggerhub.ledger.filters import DecisionFilter, counters_of, filtered
from triggerhub.ledger.pages import page_of
from triggerhub.ledger.records import DecisionRecord
from triggerhub.management.base import HubCommand, positive
from triggerhub.models import Decision, Trigger
from triggerhub.values.errors import HubError
from triggerhub.values.names import Address
from triggerhub.values.roles import Access


class Command(HubCommand):
    help = "List decisions, oldest first: the hub's, or an archive's."
    works_remotely = True
    needs_hub = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("archive", nargs="?", type=Path, help="read this file instead of the hub")
        parser.add_argument("--trigger", help="only this trigger's, with its counters")
        parser.add_argument("--event-id", help="only this event's")
        parser.add_argument("--status", choices=Decision.STATUSES)
        parser.add_argument("--reason")
        parser.add_argument("--limit", type=positive, default=100, help="how many (100)")
        parser.add_argument("--after", metavar="CURSOR", help="go on after an earlier page")

    def perform(self, **options: Any) -> None:
        if options["archive"] and self.caller.is_remote:
            raise HubError("An archive is read without a remote; unset TRIGGERHUB_REMOTE and TRIGGERHUB_TOKEN.")
        if not options["archive"]:
            self.open_hub()
        page = _archived(options) if options["archive"] else _live(self.access, options)
        if self.json:
            return self.print_json(page)
        keys = ("created_at", "trigger", "event_id", "status", "reason", "execution_id")
        self.print_table([key.upper() for key in keys], [[row[key] for key in keys] for row in page["results"]])
        counters = ", ".join(
            f"{count} {name}" for name, count in page.get("counters", {}).items() if name != "by_reason"
        )
        more = f"More follow: --after {page['next']}" if page["next"] else "" if page["results"] else "No decisions."
        return self.print(*filter(None, [counters, more])) if counters or more else None


def _live(access: Access, options: dict[str, Any]) -> dict[str, Any]:
    page = page_of(
        filtered(DecisionFilter, Decision.objects.visible_to(access), options), options["limit"], options["after"]
    )
    trigger = Trigger.objects.visible_to(access).addressed(options["trigger"] or "").first()
    if options["trigger"] and not (trigger or page.rows):
        Trigger.objects.visible_to(access).find(options["trigger"])  # Says that there is none, and which is nearest.
    results = [DecisionRecord.of(decision).dump() for decision in page.rows]
    return {"results": results, "next": page.next} | ({"counters": counters_of(trigger)} if trigger else {})


def _archived(options: dict[str, Any]) -> dict[str, Any]:
    limit, trigger = options["limit"], options["trigger"] and Address.of(options["trigger"])
    match = {key: options[key] for key in ("event_id", "status", "reason") if options[key]}
    with open_archive(options["archive"]) as archive:
        found = archive.entries(limit + 1, options["after"] or "", trigger, **match)
        # The table shows no execution, and each may hold megabytes of log.
        entries = [entry if options["json"] else entry._replace(execution=None) for entry in found]
    return {
        "results": list(map(record_of, entries[:limit])),
        "next": entries[limit - 1].id if entries[limit:] else None,
    }
