"""How far a column's distribution has moved, and whether chance explains it."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import NormalDist

from triggerhub.sources.profiles import NUMERIC, TEMPORAL, Column

BINS = 10
RARE = 5  # Categories seen less often than this are counted together.
ID_WORDS = {"id", "uuid", "guid", "key", "pk"}
SERIAL_WORDS = {"no", "nr", "num", "number", "seq", "sequence", "serial"}
TIME_WORDS = {"at", "ts", "time", "timestamp", "epoch", "date", "day", "created", "updated", "modified"}
EARLIEST_TIME = 19000101  # As yyyymmdd. Seconds since 1970 are greater still.


@dataclass(frozen=True)
class Drift:
    counts: list[tuple[float, float]]
    """For each bin, how many baseline values and how many present values it holds."""

    @property
    def totals(self) -> tuple[float, float]:
        return sum(before for before, _ in self.counts), sum(now for _, now in self.counts)

    @property
    def index(self) -> float:
        """The population stability index. Each bin gets half a value extra, which keeps it finite."""
        all_before, all_now = self.totals
        extra = 0.5 / min(all_before, all_now)
        shares = [(before / all_before + extra, now / all_now + extra) for before, now in self.counts]
        return sum((now - before) * math.log(now / before) for before, now in shares)

    def beyond_chance(self, false_alarms: float) -> bool:
        """A test of homogeneity. Pearson's and the G statistic each overstate some sparse tables, so use both."""
        totals, freedom = self.totals, len(self.counts) - 1
        cells = [
            (seen, sum(pair) * total / sum(totals))
            for pair in self.counts
            for seen, total in zip(pair, totals, strict=True)
        ]
        pearson = sum((seen - expected) ** 2 / expected for seen, expected in cells)
        g = 2 * sum(seen * math.log(seen / expected) for seen, expected in cells if seen)
        return freedom > 0 and min(pearson, g) > _chi_squared_quantile(freedom, 1 - false_alarms)


def drift_between(baseline: Column, present: Column) -> Drift | None:
    """None if the two have no values of the same sort."""
    if baseline.histogram and present.histogram:
        counts = _on_baseline_bins(baseline, present)
    elif baseline.categories and present.categories:
        counts = _by_category(_any_line_ends(baseline), _any_line_ends(present))
    else:
        return None
    return Drift([pair for pair in counts if sum(pair) > 0])


def is_id_or_time(column: Column) -> bool:
    """Whether it looks like an id or a time, whose values are expected to keep changing."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column.name)] or [""]
    if column.type in TEMPORAL or words[-1] in ID_WORDS or words[0] == "id":
        return True
    if column.type not in NUMERIC or not isinstance(column.min, int | float) or not isinstance(column.max, int | float):
        return False
    if TIME_WORDS.intersection(words) and column.min >= EARLIEST_TIME:
        return True
    if column.type != "integer" or (column.distinct or 0) < column.examined:
        return False
    return words[-1] in SERIAL_WORDS or column.max - column.min < 3 * (column.distinct or 0)


def _on_baseline_bins(baseline: Column, present: Column) -> list[tuple[float, float]]:
    up_to = [(_rows_up_to(baseline, edge), _rows_up_to(present, edge)) for edge in _edges(baseline)]
    steps = pairwise([(0, 0), *up_to, (baseline.examined, present.examined)])
    return [(upper[0] - lower[0], upper[1] - lower[1]) for lower, upper in steps]


def _edges(column: Column) -> list[float]:
    """Its deciles. A value that fills a decile gets a bin of its own, so that a move to either side shows."""
    edges, seen = set(), 0
    for low, high, rows in column.histogram:
        if low == high and rows * BINS >= column.examined:
            edges |= {math.nextafter(low, -math.inf), high}
        elif seen * BINS // column.examined < (seen + rows) * BINS // column.examined < BINS:
            edges.add(high)
        seen += rows
    return sorted(edges)


def _rows_up_to(column: Column, edge: float) -> float:
    """How many values are at most `edge`. In the bin that contains the edge, values are assumed evenly spread."""
    return sum(
        rows if high <= edge else 1 + (rows - 2) * ((edge - low) / (high - low))
        for low, high, rows in column.histogram
        if low <= edge
    )


def _any_line_ends(column: Column) -> Column:
    """Normalize line ends in categories, so that the system that saved the file makes no difference."""
    categories: Counter[str] = Counter()
    for name, rows in column.categories.items():
        categories[re.sub(r"\r\n?", "\n", name)] += rows
    return replace(column, categories=categories)


def _by_category(baseline: Column, present: Column) -> list[tuple[float, float]]:
    names = sorted(baseline.categories.keys() | present.categories.keys())
    counts = [(_rows_of(name, baseline, present), _rows_of(name, present, baseline)) for name in names]
    common = [pair for pair in counts if sum(pair) >= RARE]
    rest_before = max(0, baseline.examined - sum(before for before, _ in common))
    rest_now = max(0, present.examined - sum(now for _, now in common))
    return [*common, (rest_before, rest_now)]


def _rows_of(category: str, column: Column, other: Column) -> float:
    """The category's count. If it is not among the most frequent, estimate the count that implies least change."""
    if category in column.categories:
        return column.categories[category]
    unlisted = column.examined - sum(column.categories.values())
    unmoved = other.categories[category] * column.examined / other.examined
    return min(unlisted, unmoved, *column.categories.values())


def _chi_squared_quantile(freedom: int, probability: float) -> float:
    """Wilson and Hilferty's approximation."""
    variance = 2 / (9 * freedom)
    return freedom * (1 - variance + NormalDist().inv_cdf(probability) * math.sqrt(variance)) ** 3
