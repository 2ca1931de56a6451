from argparse import ArgumentParser
from typing import Any

from triggerhub.ledger.filters import ExecutionFilter, filtered
from triggerhub.ledger.pages import page_of
from triggerhub.ledger.records import ExecutionRecord
from triggerhub.ledger.spreadsheet import COLUMNS, csv_header, history_lines
from triggerhub.management.base import HubCommand, Progress, positive
from triggerhub.models import Execution

CSV_PAGE = 1000


class Command(HubCommand):
    help = "List executions, newest first."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("trigger", nargs="?", help="only this trigger's")
        parser.add_argument("--job", help="only this job's")
        parser.add_argument("--status", choices=Execution.STATUSES)
        parser.add_argument("--dead-letters", dest="dead_letter", action="store_const", const="true", help="only those")
        parser.add_argument("--arg", dest="argument", metavar="NAME=VALUE", help="only those with this argument")
        parser.add_argument("--since", help="only those that were queued from this time on")
        parser.add_argument("--until", help="only those that were queued before this time")
        parser.add_argument("--group", help="only the items of this group")
        parser.add_argument("--grouped", action="store_const", const="true", help="list groups in place of their items")
        parser.add_argument("--limit", type=positive, help="how many (50; as CSV, all)")
        parser.add_argument("--csv", action="store_true", help="print CSV that is safe in a spreadsheet")

    def perform(self, **options: Any) -> Progress | None:
        executions = filtered(ExecutionFilter, Execution.objects.visible_to(self.access), options)
        if options["csv"]:
            self.stdout.write(csv_header(COLUMNS), ending="")
            return Progress(subject="")
        page = page_of(executions, options["limit"] or 50, newest_first=True)
        records = [ExecutionRecord.of(execution).dump() for execution in page.rows]
        if self.json or not records:
            self.show({"results": records, "next": page.next}, "No executions.")
        else:
            keys = ("created_at", "job", "trigger", "status", "duration_ms", "id")
            rows = [record | {"status": run.status_label} for record, run in zip(records, page.rows, strict=True)]
            self.print_table([key.upper() for key in keys], [[row[key] for key in keys] for row in rows])
        return None

    def follow(self, progress: Progress, **options: Any) -> Progress | None:
        """One page of the CSV."""
        executions = filtered(ExecutionFilter, Execution.objects.visible_to(self.access), options)
        left = options["limit"] - progress.count if options["limit"] else CSV_PAGE + 1
        page = page_of(executions, max(1, min(left, CSV_PAGE)), progress.subject, newest_first=True)
        self.stdout.write(history_lines(page.rows), ending="")
        return Progress(subject=page.next, count=progress.count + CSV_PAGE) if page.next and left > CSV_PAGE else None
