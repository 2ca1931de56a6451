"""Lays out a graph without cycles from left to right, in columns, one connected part below the other."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import groupby, pairwise
from statistics import fmean
from typing import NamedTuple

WIDTH, HEIGHT, COLUMN, ROW, MARGIN = 184, 52, 224, 68, 16
LONGEST_LABEL = 18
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

    @property
    def short_label(self) -> str:
        """Cut in the middle, since names often differ only at their end."""
        return self.label if len(self.label) <= LONGEST_LABEL else f"{self.label[:9]}…{self.label[-7:]}"


class Graph(NamedTuple):
    nodes: list[Node]
    paths: list[str]
    width: int
    height: int


def lay_out(nodes: dict[Hashable, Node], edges: Iterable[Edge]) -> Graph:
    kept = [(start, end) for start, end in dict.fromkeys(edges) if start in nodes and end in nodes]
    columns = _columns(nodes, kept)
    routes = [_route(edge, columns) for edge in kept]
    before, after = _neighbours(step for route in routes for step in pairwise(route))
    places, top = {}, 0.0
    for part in _parts(nodes, before, after):
        rows, left = _rows(part, columns, before, after), min(columns[key] for key in part)
        top -= min(rows.values())
        for key in part:
            places[key] = MARGIN + (columns[key] - left) * COLUMN, MARGIN + round((top + rows[key]) * ROW)
        top += max(rows.values()) + 1.1
    for key, node in nodes.items():
        node.x, node.y = places[key]
    return Graph(
        [nodes[key] for key in places if key in nodes],
        [_path([places[key] for key in route]) for route in routes],
        max((x for x, _ in places.values()), default=0) + WIDTH + MARGIN,
        max((y for _, y in places.values()), default=0) + HEIGHT + MARGIN,
    )


def _neighbours(edges: Iterable[Edge]) -> tuple[Neighbours, Neighbours]:
    before: Neighbours = defaultdict(list)
    after: Neighbours = defaultdict(list)
    for start, end in edges:
        before[end].append(start)
        after[start].append(end)
    return before, after


def _columns(keys: Iterable[Hashable], edges: list[Edge]) -> dict[Hashable, int]:
    """Each comes after all that lead to it, and then as close as it can to what it leads to."""
    before, after = _neighbours(edges)
    order = list(TopologicalSorter({key: before[key] for key in keys}).static_order())
    columns: dict[Hashable, int] = {}
    for key in order:
        columns[key] = max((columns[other] + 1 for other in before[key]), default=0)
    for key in reversed(order):
        columns[key] = min((columns[other] - 1 for other in after[key]), default=columns[key])
    return columns


def _route(edge: Edge, columns: dict[Hashable, int]) -> list[Hashable]:
    """An edge takes a place of its own in each column that it crosses, so that it never runs behind a node."""
    start, end = edge
    crossings: dict[Hashable, int] = {("from", start, at): at for at in range(columns[start] + 1, columns[end])}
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


def _rows(
    part: list[Hashable], columns: dict[Hashable, int], before: Neighbours, after: Neighbours
) -> dict[Hashable, float]:
    """Sweeps to and fro, moving each node level with its neighbours, which also undoes most crossings."""
    layers = [list(layer) for _, layer in groupby(sorted(part, key=columns.__getitem__), columns.__getitem__)]
    rows = {key: float(row) for layer in layers for row, key in enumerate(layer)}
    for sweep, neighbours in [(layers, before), (layers[::-1], after)] * 2 + [(layers, before)]:
        for layer in sweep:
            wishes = {key: fmean(rows[other] for other in neighbours[key] or [key]) for key in layer}
            layer.sort(key=wishes.__getitem__)
            rows.update(zip(layer, _spread([wishes[key] for key in layer]), strict=True))
    return rows


def _spread(wishes: list[float]) -> list[float]:
    """The nearest rows that are at least one apart: neighbours that would overlap move as a block."""
    blocks: list[list[float]] = []
    for index, wish in enumerate(wishes):
        blocks.append([wish - index])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    return [start + index for index, start in enumerate(fmean(block) for block in blocks for _ in block)]


def _path(places: list[tuple[int, int]]) -> str:
    points = [(x, y + HEIGHT // 2) for x, y in places]
    bend = (COLUMN - WIDTH) // 2
    curves = (
        f"H{x0 + WIDTH}C{x1 - bend} {y0} {x1 - bend - 6} {y1} {x1 - 6} {y1}" for (x0, y0), (x1, y1) in pairwise(points)
    )
    return f"M{points[0][0] + WIDTH} {points[0][1]}{''.join(curves)}h5"
