"""Bar charts over time. Places and sizes are percentages, so a chart is as wide as its panel."""

from datetime import datetime
from typing import NamedTuple

from monitoring.templatetags.dashboard import milliseconds
from triggerhub.models import Execution, Profile
from triggerhub.values.statuses import FAILURES

FEWEST_SLOTS = 20
TALLEST = 86  # Leaves room for a mark above.


class Bar(NamedTuple):
    x: str
    y: str
    width: str
    height: str
    middle: str
    tone: str
    title: str
    marked: bool


class Chart(NamedTuple):
    title: str
    summary: str
    bars: list[Bar]
    start: datetime
    end: datetime


def duration_chart(newest_first: list[Execution]) -> Chart | None:
    runs = [(run, run.duration_ms) for run in reversed(newest_first) if run.duration_ms is not None]
    if len(runs) < 2:
        return None
    durations = sorted(duration for _, duration in runs)
    summary = f"median {milliseconds(durations[len(runs) // 2])}, longest {milliseconds(durations[-1])}"
    bars = _bars([(duration, run.status, f"{run.status} in {milliseconds(duration)}") for run, duration in runs])
    return Chart(f"Duration of the last {len(runs)}", summary, bars, runs[0][0].created_at, runs[-1][0].created_at)


def row_count_chart(newest_first: list[Profile]) -> Chart | None:
    counts = [profile.row_count for profile in reversed(newest_first)]
    if len(counts) < 2:
        return None
    bars = _bars([(count, "blue", f"{count:,} rows") for count in counts])
    summary = f"from {min(counts):,} to {max(counts):,}"
    return Chart("Rows", summary, bars, newest_first[-1].taken_at, newest_first[0].taken_at)


def _bars(values: list[tuple[int, str, str]]) -> list[Bar]:
    most, slot = max(value for value, _, _ in values) or 1, 100 / len(values)
    width = 0.7 * min(slot, 100 / FEWEST_SLOTS)
    bars = []
    for index, (value, tone, title) in enumerate(values):
        height, middle = max(2, TALLEST * value / most), (index + 0.5) * slot
        x, y, wide, high, centre = (
            f"{part:.2f}%" for part in (middle - width / 2, 100 - height, width, height, middle)
        )
        bars.append(Bar(x, y, wide, high, centre, tone, title, tone in FAILURES))
    return bars
