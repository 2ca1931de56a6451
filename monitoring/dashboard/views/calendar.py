"""The next 24 hours in steps of five minutes, and the minutes in which schedules pile up."""

import math
from datetime import datetime
from statistics import median
from typing import NamedTuple

from django.http import HttpResponse

from monitoring.dashboard.timetable import MINUTE, MINUTES, Timetable, timetable
from monitoring.dashboard.visit import Visit, page
from monitoring.state import monitored
from triggerhub.values.errors import Invalid

STEP, SHADES, SMALLEST_PILE, MOST_PILES, MOST_LISTED = 5, 4, 3, 6, 25


class Cell(NamedTuple):
    at: int
    """Its start, in minutes since 1970."""
    peak: int
    """The most triggers that start in any one of its minutes."""
    shade: int


class Pile(NamedTuple):
    time: datetime
    size: int
    at: int


@page
def calendar(visit: Visit) -> HttpResponse:
    table = timetable(visit.access, visit.now)
    first, passed = int(table.start.timestamp()) // 60, visit.now.minute + 1
    counts = [count if passed <= minute < passed + 24 * 60 else 0 for minute, count in enumerate(table.counts)]
    most, usual = max(counts), median(counts)
    peaks = {minute: max(counts[minute : minute + STEP]) for minute in range(0, MINUTES, STEP)}
    cells = [Cell(first + minute, peak, _shade(peak, usual, most)) for minute, peak in peaks.items()]
    crowded = [minute for minute, count in enumerate(counts) if count >= SMALLEST_PILE and count > usual]
    worst = sorted(crowded, key=lambda minute: -counts[minute])[:MOST_PILES]
    chosen = _chosen(visit, first, default=counts.index(most)) if most else None
    return visit.render(
        "calendar",
        steps=range(0, 60, STEP),
        hours=[
            (table.start + minute * MINUTE, cells[minute // STEP :][: 60 // STEP]) for minute in range(0, MINUTES, 60)
        ],
        piles=[Pile(table.start + minute * MINUTE, counts[minute], first + minute - minute % STEP) for minute in worst],
        chosen=None if chosen is None else _listing(visit, table, chosen) | {"at": first + chosen},
    )


def _shade(peak: int, usual: float, most: int) -> int:
    """A usual minute gets the lightest shade, so that only busy ones are dark."""
    return 1 + math.ceil((SHADES - 1) * max(0, peak - usual) / max(most - usual, SHADES))


def _chosen(visit: Visit, first: int, default: int) -> int:
    """The first minute of the selected cell. If that is no longer in the calendar, the busiest cell is used."""
    text = visit.request.GET.get("at") or "0"
    if not (text.isdecimal() and len(text) < 12):
        raise Invalid({"at": "must be a number of minutes since 1970"})
    minute = int(text) - first if 0 <= int(text) - first < MINUTES else default
    return minute - minute % STEP


def _listing(visit: Visit, table: Timetable, minute: int) -> dict[str, object]:
    ids = table.starting(range(minute, minute + STEP))
    return {
        "start": table.start + minute * MINUTE,
        "end": table.start + (minute + STEP) * MINUTE,
        "triggers": monitored(visit.access).filter(pk__in=ids[:MOST_LISTED]).order_by("name"),
        "more": len(ids[MOST_LISTED:]),
    }
