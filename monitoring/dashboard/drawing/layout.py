"""Lays out a graph without cycles from left to right, in columns, one connected part below the other."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import groupby, pairwise
from statistics import fmean
from typing import NamedTuple

NARROWEST, HEIGHT, GAP, ROW, MARGIN = 184, 52, 40, 68, 16
PADDING, LONGEST_LINE = 52, 24
ALL_ITEMS = "all items"
Edge = tuple[Hashable, Hashable]
Neighbours = dict[Hashable, list[Hashable]]


@dataclass
class Node:
    kind: str
    label: str
    caption: str
    status: str
    url: str
    current: bool = False
    x: int = 0
    y: int = 0
    width: int = NARROWEST

    @property
    def lines(self) -> list[str]:
        """The label, never shortened. A long one is broken at a separator near its middle."""
        label, middle = self.label, len(self.label) // 2
        if len(label) <= LONGEST_LINE:
            return [label]
        reach = max(6, LONGEST_LINE - middle)
        breaks = [at for at, letter in enumerate(label[:-1], 1) if letter in ":-_" and abs(at - middle) <= reach]
        at = min(breaks, key=lambda at: (label[at - 1] != ":", abs(at - middle)), default=middle)
        return [label[:at], label[at:]]


class Path(NamedTuple):
    data: str
    label: str
    x: int
    y: int
    """Where its label goes."""

    @property
    def conditional(self) -> bool:
        """Whether it is taken on anything but a success."""
        return self.label not in ("", ALL_ITEMS)


class Place(NamedTuple):
    x: int
    y: int
    width: int


class Graph(NamedTuple):
    nodes: list[Node]
    paths: list[Path]
    width: int
    height: int


def lay_out(nodes: dict[Hashable, Node], edges: Iterable[Edge], labels: Mapping[Edge, str] = frozendict()) -> Graph:
    kept = [(start, end) for start, end in dict.fromkeys(edges) if start in nodes and end in nodes]
    columns = _columns(nodes, kept)
    routes = [_route(edge, labels.get(edge, ""), columns) for edge in kept]
    before, after = _neighbours(step for route in routes for step in pairwise(route))
    widths = {key: max(map(_text_width, node.lines)) + PADDING for key, node in nodes.items()}
    gaps: dict[Hashable, int] = {}
    for (start, _), label in labels.items():
        gaps[start] = max(gaps.get(start, GAP), _text_width(label) + GAP // 2)
    places: dict[Hashable, Place] = {}
    top = 0.0
    for part in _parts(nodes, before, after):
        layers = [list(layer) for _, layer in groupby(sorted(part, key=columns.__getitem__), columns.__getitem__)]
        rows, x = _rows(layers, before, after), MARGIN
        top -= min(rows.values())
        for layer in layers:
            width = max(NARROWEST, *(widths.get(key, 0) for key in layer))
            places |= {key: Place(x, MARGIN + round((top + rows[key]) * ROW), width) for key in layer}
            x += width + max(gaps.get(key, GAP) for key in layer)
        top += max(rows.values()) + 1.1
    for key, node in nodes.items():
        node.x, node.y, node.width = places[key]
    return Graph(
        [nodes[key] for key in places if key in nodes],
        [_path([places[key] for key in route], labels.get((route[0], route[-1]), "")) for route in routes],
        max((x + width for x, _, width in places.values()), default=0) + MARGIN,
        max((y for _, y, _ in places.values()), default=0) + HEIGHT + MARGIN,
    )


def _text_width(text: str) -> int:
    """An estimate in pixels, on the generous side."""
    return round(sum(12 if letter in "mwMW" else 9.5 if letter.isupper() else 7.8 for letter in text))


def _neighbours(edges: Iterable[Edge]) -> tuple[Neighbours, Neighbours]:
    before: Neighbours = defaultdict(list)
    after: Neighbours = defaultdict(list)
    for start, end in edges:
        before[end].append(start)
        after[start].append(end)
    return before, after


def _columns(keys: Iterable[Hashable], edges: list[Edge]) -> dict[Hashable, int]:
    """Put each node in a column after all its predecessors, and then as close as possible to its successors."""
    before, after = _neighbours(edges)
    order = list(TopologicalSorter({key: before[key] for key in keys}).static_order())
    columns: dict[Hashable, int] = {}
    for key in order:
        columns[key] = max((columns[other] + 1 for other in before[key]), default=0)
    for key in reversed(order):
        columns[key] = min((columns[other] - 1 for other in after[key]), default=columns[key])
    return columns


def _route(edge: Edge, label: str, columns: dict[Hashable, int]) -> list[Hashable]:
    """Reserve a row for the edge in each column that it crosses, so that it never runs behind a node."""
    start, end = edge
    crossings: dict[Hashable, int] = {(start, label, at): at for at in range(columns[start] + 1, columns[end])}
    columns |= crossings
    return [start, *crossings, end]


def _parts(keys: Iterable[Hashable], before: Neighbours, after: Neighbours) -> Iterator[list[Hashable]]:
    seen = set()
    for first in keys:
        part, ahead = [], [first]
        while ahead:
            if (key := ahead.pop()) not in seen:
                seen.add(key)
                part.append(key)
                ahead += reversed(before[key] + after[key])
        if part:
            yield part


def _rows(layers: list[list[Hashable]], before: Neighbours, after: Neighbours) -> dict[Hashable, float]:
    """Sweep left and right, moving each node level with its neighbours. This also removes most crossings."""
    rows = {key: float(row) for layer in layers for row, key in enumerate(layer)}
    for sweep, neighbours in [(layers, before), (layers[::-1], after)] * 2 + [(layers, before)]:
        for layer in sweep:
            ideal_rows = {key: fmean(rows[other] for other in neighbours[key] or [key]) for key in layer}
            layer.sort(key=ideal_rows.__getitem__)
            rows.update(zip(layer, _spread([ideal_rows[key] for key in layer]), strict=True))
    return rows


def _spread(ideal_rows: list[float]) -> list[float]:
    """The nearest rows that are at least one apart: neighbours that would overlap move as a block."""
    blocks: list[list[float]] = []
    for index, ideal_row in enumerate(ideal_rows):
        blocks.append([ideal_row - index])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    return [start + index for index, start in enumerate(fmean(block) for block in blocks for _ in block)]


def _path(places: list[Place], label: str) -> Path:
    steps = [(one.x + one.width, one.y + HEIGHT // 2, next.x, next.y + HEIGHT // 2) for one, next in pairwise(places)]
    curves = (f"H{x0}C{(x0 + x1) // 2} {y0} {(x0 + x1) // 2 - 6} {y1} {x1 - 6} {y1}" for x0, y0, x1, y1 in steps)
    x0, y0, x1, y1 = steps[0]
    return Path(f"M{x0} {y0}{''.join(curves)}h5", label, (x0 + x1) // 2 - 3, (y0 + y1) // 2)
