"""Asks about the values of many columns at once, so that a wide file takes no more queries than a narrow one."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

from triggerhub.sources.files.spellings import is_value
from triggerhub.sources.files.workspace import Workspace
from triggerhub.sources.settings import SourceSettings
from triggerhub.sources.tables import chunks

type Questions = Generator[str, str | None]
"""Yields conditions on `v`, and is sent the first value of its column that meets each, or None."""

COLUMNS_AT_ONCE = 200


class Survey:
    def __init__(self, workspace: Workspace, table: str, source: SourceSettings) -> None:
        self.workspace = workspace
        self.table = table
        self.is_value = is_value("v", source)

    def first_values(self, cells: list[str], count: int) -> dict[str, list[str]]:
        """A column that is wholly null is left out."""
        found = self._by_column(cells, f"min_by(v, place, {count}) FILTER ({self.is_value})", "v IS NOT NULL")
        return {cell: values or [] for cell, values in found}

    def answer(self, askers: dict[str, Questions]) -> None:
        """Columns that ask the same question at the same turn share a query."""
        answers: dict[str, str | None] = dict.fromkeys(askers)
        while answers:
            asking = defaultdict(list)
            for cell, answer in answers.items():
                with suppress(StopIteration):
                    asking[askers[cell].send(answer)].append(cell)
            answers = {}
            for condition, cells in asking.items():
                answers |= dict.fromkeys(cells)
                answers.update(self._by_column(cells, "min_by(v, place)", f"({condition}) AND {self.is_value}"))

    def _by_column(self, cells: list[str], aggregate: str, condition: str) -> Iterator[tuple[str, Any]]:
        for part in chunks(cells, COLUMNS_AT_ONCE):
            pairs = f"rowid AS place, unnest(range({len(part)})) AS k, trim(unnest([{', '.join(part)}])) AS v"
            select = f"SELECT k, {aggregate} FROM (SELECT {pairs} FROM {self.table}) WHERE {condition} GROUP BY k"
            for position, found in self.workspace.rows(select):
                yield part[position], found
