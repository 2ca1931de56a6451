"""A bounded summary of a data set, complete enough to compare with any other without reading either again."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

NUMERIC = ("integer", "number")
TEMPORAL = ("date", "timestamp")
CATEGORICAL = ("text", "boolean")
UNKNOWN = "unknown"  # The type of a column that holds no value and declares no type.


class Bin(NamedTuple):
    """The least and greatest value that it holds, times as seconds since 1970."""

    low: float
    high: float
    rows: int


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    nulls: int
    distinct: int | None = None
    min: float | str | None = None
    max: float | str | None = None
    examined: int = 0
    """How many values the histogram or the categories were taken from."""
    histogram: list[Bin] = field(default_factory=list)
    """Ascending bins of about equal weight. A frequent value has one to itself."""
    categories: dict[str, int] = field(default_factory=dict)
    """The most frequent values and their counts."""

    @classmethod
    def load(cls, data: dict[str, Any]) -> Self:
        return replace(cls(**data), histogram=[Bin(*item) for item in data["histogram"]])

    def dump(self) -> dict[str, Any]:
        return asdict(self) | {"histogram": [list(item) for item in self.histogram]}


@dataclass(frozen=True)
class Profile:
    row_count: int
    columns: list[Column]
    digest: str
    """Equal for equal data, in any row order."""
    sampled: bool = False
    """Whether distinct counts are estimates, and histograms and categories those of a random sample."""
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed in reading."""

    @classmethod
    def load(cls, data: dict[str, Any]) -> Self:
        return replace(cls(**data), columns=[Column.load(column) for column in data["columns"]])

    def dump(self) -> dict[str, Any]:
        return vars(self) | {"columns": [column.dump() for column in self.columns]}

    @property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}
