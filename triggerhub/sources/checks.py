"""The entries of a validation job's `checks`."""

from datetime import date
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from triggerhub.sources.settings import ColumnType, Text, explained
from triggerhub.values.durations import Duration
from triggerhub.values.patterns import check_pattern
from triggerhub.values.placeholders import PLACEHOLDER
from triggerhub.values.settings import Misplaced, Settings, policy


def _date_as_text(value: Any) -> Any:
    """YAML reads an unquoted 2024-01-31 as a date."""
    return value.isoformat() if isinstance(value, date) else value


def _column_names(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() in ({"column"}, {"columns"}):
        (value,) = value.values()
    return value


Placeholder = Annotated[str, Field(pattern=f"^{PLACEHOLDER.pattern}$")]
Value = Annotated[bool | int | float | str, explained("must be a number, date or text"), BeforeValidator(_date_as_text)]
Count = Annotated[Annotated[int, Field(ge=0)] | Placeholder, explained("must be a count or a {{ parameter }}")]
Columns = Annotated[
    Text | Annotated[list[Text], Field(min_length=1)],
    explained("must be a column's name or a list of names"),
    BeforeValidator(_column_names),
]


class Limits(Settings):
    min: Value | None = None
    """The least that passes."""
    max: Value | None = None
    """The most that passes."""

    @model_validator(mode="after")
    def _limit_something(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("needs a min, a max or both")
        if isinstance(self.min, int | float) and isinstance(self.max, int | float) and self.min > self.max:
            raise Misplaced("min", "is above max")
        return self


class Range(Limits):
    column: Text
    """A column of numbers, dates or timestamps."""


class RowCount(Limits):
    min: Count | None = None
    """The fewest rows that pass."""
    max: Count | None = None
    """The most rows that pass."""


class AcceptedValues(Settings):
    column: Text
    """The column to check."""
    values: Annotated[
        Annotated[list[Value], Field(min_length=1)] | Placeholder,
        explained("must be a list of values or a {{ parameter }}"),
    ]
    """The values that pass."""


class Pattern(Settings):
    column: Text
    """The column to check."""
    regex: Text
    """A regular expression that the whole value must match."""

    @field_validator("regex")
    @classmethod
    @policy
    def _compile(cls, regex: str) -> str:
        check_pattern(PLACEHOLDER.sub("x", regex))
        return regex


class Freshness(Settings):
    column: Text
    """A column of dates or timestamps."""
    max_age: Annotated[Duration | Placeholder, explained("must be a duration like 6h or a {{ parameter }}")]
    """How old its newest value may be."""


class Schema(Settings):
    columns: Annotated[
        Annotated[dict[str, ColumnType] | list[str], Field(min_length=1)],
        explained("must list names, or map each to integer, number, boolean, text, date or timestamp"),
    ]
    """The columns that must exist: a list of names, or names with their types."""
    exact: bool = False
    """Whether any other column fails the check."""


class Check(Settings):
    not_null: Columns | None = None
    """A column, or several, in which no value may be missing."""
    unique: Columns | None = None
    """A column, or a combination of several, whose values may not repeat."""
    range: Range | None = None
    """Limits for a column's values."""
    accepted_values: AcceptedValues | None = None
    """The only values that a column may hold."""
    pattern: Pattern | None = None
    """The form of a column's values."""
    row_count: RowCount | None = None
    """Limits for the number of rows."""
    freshness: Freshness | None = None
    """How recent the newest row must be."""
    schema_: Schema | None = Field(default=None, alias="schema")
    """The columns and their types."""
    sql: Text | None = None
    """A SELECT of the rows that are wrong. It calls the data `source`."""
    name: Text | None = None
    """What reports call this check. Left out, its kind."""
    where: Text | None = None
    """A SQL condition; only rows that meet it are checked."""

    @model_validator(mode="after")
    def _be_one_kind(self) -> Self:
        if len(self._kinds()) != 1:
            kinds = ", ".join(sorted(self.known_keys() - {"name", "where"}))
            raise ValueError(f"each check is exactly one of {kinds}")
        return self

    def _kinds(self) -> list[str]:
        return [key for key, value in self if value is not None and key not in ("name", "where")]

    @property
    def kind(self) -> str:
        return self._kinds()[0].removesuffix("_")

    @property
    def rule(self) -> Any:
        """The settings of its kind."""
        return getattr(self, self._kinds()[0])

    @property
    def columns(self) -> list[str]:
        if isinstance(self.rule, Range | AcceptedValues | Pattern | Freshness):
            return [self.rule.column]
        names = self.not_null or self.unique or []
        return [names] if isinstance(names, str) else names
