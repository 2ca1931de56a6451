"""Finds each version of each row once, in whatever order transactions commit.

All rows up to the `floor` have been handled. Each handled row above it has a note, so a row that commits late is still
found. The floor rises to a value only when no row can appear below it: the look-back has passed since that value was
seen, the transactions that were open then have ended, and a whole scan has run since.
"""

from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any, Self

from triggerhub.sources.databases.ordered import OrderedTable, Packed, Place, Span, is_above
from triggerhub.triggers.arrivals import PAGE, key_of
from triggerhub.triggers.polling import Cursor, PollContext

# Late rows of a transaction that is open at the start are found if they are among this many newest.
NOTED_AT_START = 10_000
MOST_TIDIED = 50_000


@dataclass
class Progress:
    """A rows trigger's cursor."""

    reads: list[str | None]
    floor: Packed | None = None
    top: Packed | None = None
    checksum: str = ""
    """The checksum from floor to top at the last scan. While it is unchanged, only rows above the top are read."""
    next_floor: Packed | None = None
    next_floor_seen_at: str = ""
    open_transactions: list[str] | None = None
    """The transactions that must end before the floor rises; None during the look-back."""
    knows_transactions: bool | None = None
    scan: dict[str, Any] = field(default_factory=dict)
    """The state of a scan that spans several polls: its position, and the floor, top and checksum for its end."""
    untidy: bool = False
    """There may be notes below the floor."""

    @classmethod
    def of(cls, cursor: Cursor) -> Self:
        return cls(**cursor)

    def dump(self) -> Cursor:
        return asdict(self)


class RowScan:
    def __init__(self, table: OrderedTable, progress: Progress, look_back: timedelta, context: PollContext) -> None:
        self._table, self._look_back, self._context = table, look_back, context
        self.progress = progress
        self.notes: dict[str, str | None] = {}
        self.newest = table.newest()

    def start(self) -> None:
        long_ago = self._context.now() - self._look_back
        self._begin(None, self._table.newest_by(long_ago, Span(None, self.newest), skip=NOTED_AT_START))

    def skip_existing(self) -> int:
        """Mark the existing rows as handled, and return their number. Call it after `start`."""
        scan = self.progress.scan
        scan["above"] = scan["floor"]
        while self.progress.scan:
            self._next_page()
        return self._table.count()

    def new_rows(self) -> list[dict[str, Any]]:
        """Return about a page of new rows. While `progress.scan` is set, there may be more."""
        if self.progress.untidy:
            self._tidy()
        if not self.progress.scan:
            self._begin_next()
        rows: list[dict[str, Any]] = []
        while self.progress.scan and len(rows) < PAGE:
            if places := self._next_page():
                rows += self._table.rows_at(places)
        if not self.progress.scan:
            self._prepare_next_floor()
        return rows

    def _begin_next(self) -> None:
        progress = self.progress
        floor, known = progress.floor, Span(progress.floor, progress.top)
        if progress.open_transactions == []:
            floor, progress.next_floor, progress.open_transactions = progress.next_floor, None, None
        intact = self._table.checksum(known) == progress.checksum
        if not (intact and known == (floor, self.newest)):
            top_counts = intact and known.top and is_above(known.top, known.floor)
            self._begin(known.top if top_counts else known.floor, floor)

    def _begin(self, above: Packed | None, floor: Packed | None) -> None:
        checksum = self._table.checksum(Span(floor, self.newest))
        self.progress.scan = {"above": above, "after": None, "floor": floor, "top": self.newest, "checksum": checksum}

    def _next_page(self) -> list[Place]:
        """Read the next page, and return the places that are new."""
        progress, scan = self.progress, self.progress.scan
        places = self._table.places(Span(scan["above"], scan["top"]), scan["after"] and Place(*scan["after"]), PAGE)
        by_key = {key_of(repr((progress.reads, *place))): place for place in places}
        known = self._context.notes.get(by_key)
        new = {key: place for key, place in by_key.items() if key not in known}
        self.notes |= {key: place.value for key, place in new.items() if is_above(place.value, scan["floor"])}
        if len(places) == PAGE:
            scan["after"] = list(places[-1])
        else:
            progress.untidy |= progress.floor != scan["floor"]
            progress.floor, progress.top, progress.checksum = scan["floor"], scan["top"], scan["checksum"]
            progress.scan = {}
        return list(new.values())

    def _prepare_next_floor(self) -> None:
        progress, now = self.progress, self._context.now()
        if progress.next_floor is None:
            progress.next_floor = self._table.newest_by(now, Span(progress.floor, progress.top))
            progress.next_floor_seen_at = now.isoformat() if progress.next_floor else ""
        elif now >= datetime.fromisoformat(progress.next_floor_seen_at) + self._look_back:
            found = self._table.database.open_transactions()
            progress.knows_transactions = found is not None
            awaited = found if progress.open_transactions is None else progress.open_transactions
            progress.open_transactions = sorted(set(found or ()).intersection(awaited or ()))

    def _tidy(self) -> None:
        notes = self._context.notes.some(MOST_TIDIED)
        below = [key for key, value in notes.items() if not is_above(value, self.progress.floor)]
        self.notes |= dict.fromkeys(below)
        self.progress.untidy = len(notes) == MOST_TIDIED and bool(below)
