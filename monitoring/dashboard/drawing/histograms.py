"""A column's distribution, beside that of the baseline if there is one."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice, pairwise
from typing import NamedTuple

from triggerhub.sources.profiles import TEMPORAL, Column, Profile

BINS, CATEGORIES, MOST_COLUMNS = 12, 5, 12


class Bucket(NamedTuple):
    place: str
    label: str
    shares: str
    present: str
    """The bar's size, as a percentage of the largest."""
    baseline: str = ""


class Histogram(NamedTuple):
    column: Column
    buckets: list[Bucket]
    ends: tuple[str, str] | None
    """The labels at the two ends of its axis. None for categories."""


def histograms(present: Profile, baseline: Profile | None = None, first: Sequence[str] = ()) -> list[Histogram]:
    columns, before = present.by_name, baseline.by_name if baseline else {}
    names = (name for name in dict.fromkeys([*first, *columns]) if name in columns)
    drawn = (_histogram(columns[name], before.get(name)) for name in names)
    return list(islice(filter(None, drawn), MOST_COLUMNS))


def _histogram(present: Column, baseline: Column | None) -> Histogram | None:
    if present.histogram:
        return _by_range([baseline, present] if baseline and baseline.histogram else [present])
    if present.categories:
        return _by_category([baseline, present] if baseline and baseline.categories else [present])
    return None


def _by_range(columns: list[Column]) -> Histogram:
    """A profile's bins hold equal numbers of rows. Convert them to bins of equal width, which show the shape."""
    low = min(column.histogram[0].low for column in columns)
    high = max(column.histogram[-1].high for column in columns)
    step = high / BINS - low / BINS
    edges = [low + step * index for index in range(BINS)] + [high] if step else [low, high]
    shares = []
    for column in columns:
        below = [0, *(_share_below(column, edge) for edge in edges[1:-1]), 1]
        shares.append([upper - lower for lower, upper in pairwise(below)])
    names = [_name(edge, columns[-1]) for edge in edges]
    labels = [f"{lower} to {upper}" for lower, upper in pairwise(names)]
    return Histogram(columns[-1], _buckets(labels, shares), (names[0], names[-1]))


def _share_below(column: Column, edge: float) -> float:
    rows = sum(
        rows if high < edge else rows * (edge - low) / (high - low)
        for low, high, rows in column.histogram
        if low < edge
    )
    return rows / sum(bin.rows for bin in column.histogram)


def _name(edge: float, column: Column) -> str:
    if column.type in TEMPORAL and abs(edge) < 6e10:  # Beyond that, Python has no dates.
        return f"{datetime.fromtimestamp(edge, UTC):%Y-%m-%d}"
    return f"{edge:,.0f}" if 1000 <= abs(edge) < 1e12 else f"{edge:.4g}"


def _by_category(columns: list[Column]) -> Histogram:
    known = [{name: rows / column.examined for name, rows in column.categories.items()} for column in columns]
    names = dict.fromkeys(name for side in known for name in side)
    labels = sorted(names, key=lambda name: -max(side.get(name, 0) for side in known))[:CATEGORIES]
    shares = [[side.get(name, 0) for name in labels] for side in known]
    if any(sum(side) < 0.9995 for side in shares):
        labels, shares = [*labels, "all others"], [[*side, max(0, 1 - sum(side))] for side in shares]
    return Histogram(columns[-1], _buckets(labels, shares), None)


def _buckets(labels: list[str], shares: list[list[float]]) -> list[Bucket]:
    """The first list in `shares` is the baseline's, if there is a baseline."""
    most = max(map(max, shares))
    buckets = []
    for place, (label, both) in enumerate(zip(labels, zip(*shares, strict=True), strict=True)):
        sizes = (f"{100 * share / most:.1f}" for share in reversed(both))
        buckets.append(Bucket(str(place), label, " → ".join(f"{share:.0%}" for share in both), *sizes))
    return buckets
