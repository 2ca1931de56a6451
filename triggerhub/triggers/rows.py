from datetime import timedelta
from typing import Any, Literal

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError
from triggerhub.sources.settings import SourceSettings, Text
from triggerhub.triggers.arrivals import Arrivals, event_id
from triggerhub.triggers.polling import Cursor, Found, PollContext, Polled
from triggerhub.values.durations import Period, format_duration
lazy from triggerhub.sources.databases.opening import connect
lazy from triggerhub.sources.databases.ordered import OrderedTable, is_above
lazy from triggerhub.triggers.row_scan import Progress, RowScan


class RowsTrigger(Arrivals):
    color = "olive"
    noun = "row"
    needs_source = True

    type: Literal["rows"] = "rows"
    id: Text = "id"
    """The column that tells rows apart. Without a cursor, it must rise with each new row."""
    cursor: Text | None = None
    """A column that rises with each change, such as updated_at. With it, a changed row fires again."""
    look_back: Period = timedelta(minutes=1)
    """How late a row may appear, besides the time for which the database knows its transaction to be open."""

    @property
    def cursor_scope(self) -> object:
        return self.id, self.cursor

    def poll(self, context: PollContext) -> Polled:
        source = context.source
        if not (source and source.url):
            raise SourceError(f"source '{context.source_name}' is not a database; for files, use a file trigger")
        deadline = Deadline(source.timeout, context.stop)
        try:
            with connect(source, context.source_secrets, deadline) as database:
                table = OrderedTable(database, source.where, self.id, self.cursor or self.id)
                return self._read(table, source, context)
        except SourceError:
            deadline.check()  # Report a timeout or stop instead of the driver's error.
            raise

    def _read(self, table: OrderedTable, source: SourceSettings, context: PollContext) -> Polled:
        reads = [source.table, _place_of(source.url or "")]
        goes_on = context.cursor.get("reads") == reads
        scan = RowScan(table, Progress.of(context.cursor) if goes_on else Progress(reads), self.look_back, context)
        if not goes_on:
            scan.start()
        if goes_on or self.existing == "run":
            found = [self._found(row) for row in scan.new_rows()]
        else:
            found = self.skipped(scan.skip_existing())
        message = "" if found else f"No new row.{self._warning(table, scan)}"
        return Polled(scan.progress.dump(), found, message, bool(scan.progress.scan), notes=scan.notes)

    def _found(self, row: dict[str, Any]) -> Found:
        return Found(event_id(f"row:{row[self.id]}{f'@{row[self.cursor]}' if self.cursor else ''}"), row)

    def _warning(self, table: OrderedTable, scan: RowScan) -> str:
        if self.cursor and table.has_rows_without_value():
            return f" Some rows have no {self.cursor}, and fire only when they get one."
        if scan.newest and (floor := scan.progress.floor) and is_above(floor, scan.newest):
            return f" The last rows are gone; a new one fires only if its {self.cursor or self.id} is above theirs."
        return ""

    def progress(self, cursor: Cursor) -> dict[str, Any]:
        newest, floor = (value.partition(":")[2] if (value := cursor.get(key)) else None for key in ("top", "floor"))
        return {
            "newest": newest,
            "done_up_to": floor,
            "knows_transactions": cursor.get("knows_transactions"),
            "open_transactions": len(cursor.get("open_transactions") or ()),
        }

    def awaited(self) -> str:
        return "a new or changed row" if self.cursor else "a new row"

    def waits_at(self, cursor: Cursor) -> str:
        return "has more rows to read" if cursor.get("scan") else super().waits_at(cursor)

    def summary(self) -> str:
        return f"For each {self.awaited().removeprefix('a ')}, checked every {format_duration(self.every, ' ')}"


def _place_of(url: str) -> str:
    """The URL's host and database, without the account and options, which do not change the rows."""
    return url.partition("?")[0].rpartition("://")[2].rpartition("@")[2]
