"""CSV that is safe to open: a spreadsheet reads none of its cells as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

from triggerhub.ledger.pages import page_of
from triggerhub.ledger.records import ExecutionRecord
from triggerhub.models import Execution
from triggerhub.values.placeholders import as_text

COLUMNS = (
    *("id", "namespace", "job", "trigger", "trigger_type", "event_id", "status", "attempts", "dead_letter"),
    *("created_at", "started_at", "finished_at", "duration_ms", "error", "arguments", "outputs"),
)
# At the start, and after anything that a spreadsheet set to another separator would take for the start of a cell.
FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff1d\uff0b\uff0d\uff20])""")


def history_csv(executions: QuerySet[Execution], most: int | None = None) -> Iterator[str]:
    """Newest first, a page at a time."""
    yield csv_header(COLUMNS)
    after, left = None, most or float("inf")
    while left > 0:
        page = page_of(executions, int(min(left, 1000)), after, newest_first=True)
        yield history_lines(page.rows)
        after, left = page.next, left - len(page.rows) if page.next else 0


def history_lines(executions: Iterable[Execution]) -> str:
    return csv_lines(map(_row, executions))


def _row(execution: Execution) -> list[Any]:
    record = ExecutionRecord.of(execution).dump() | {"error": execution.details.get("error")}
    return [record[column] for column in COLUMNS]


def csv_header(columns: Iterable[str]) -> str:
    """The byte-order mark tells Excel that it is UTF-8."""
    return f"\ufeff{csv_lines([columns])}"


def csv_lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> str:
    """A negative number is no formula, and stays a number."""
    return as_text(value) if isinstance(value, int | float) else FORMULA.sub("'", as_text(value))
