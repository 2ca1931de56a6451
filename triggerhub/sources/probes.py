"""Each kind of check as SQL: an aggregate to add to the shared scan, and how to judge its value."""

import math
import re
import time
from array import array
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from triggerhub.sources.checks import AcceptedValues, Check, Freshness, Pattern, Range, RowCount, Schema
from triggerhub.sources.errors import SourceError
from triggerhub.sources.profiles import NUMERIC, TEMPORAL, UNKNOWN
from triggerhub.sources.tables import Table, enclosed
from triggerhub.values.durations import format_duration, parse_duration
from triggerhub.values.placeholders import as_text, fill, fill_data

WITH = re.compile(r"(\s|--.*\n|/\*[\s\S]*?\*/)*WITH(\s+RECURSIVE)?\b", re.IGNORECASE)
CLOCK_ERROR = timedelta(minutes=5)
EARLIEST_ZONE = timedelta(hours=14)  # A date has begun somewhere this long before it does in UTC.


@dataclass(frozen=True)
class Probe:
    judge: Callable[[Any], tuple[int, str]]
    """From the aggregate's value to the failing count and a sentence."""
    aggregate: str = "count(*)"
    offenders: str | None = None
    """A SELECT of the rows at fault."""


class Probes:
    """A method for each kind of check, named after it. They raise ValueError for a value that makes no sense."""

    def __init__(self, table: Table, check: Check, arguments: Mapping[str, Any]) -> None:
        self.table = table
        self.columns = check.columns
        self.arguments = arguments
        self.scope = enclosed(table.bind_placeholders(check.where or "1 = 1", arguments))
        self.rows = table.filtered(check.where and self.scope)

    def not_null(self, _: object) -> Probe:
        missing = " OR ".join(f"{self.table.value(name)} IS NULL" for name in self.columns)
        return self._rows_where(missing, f"a missing {' or '.join(self.columns)}")

    def unique(self, _: object) -> Probe:
        keys = {f"triggerhub_{place}": self.table.comparable(name) for place, name in enumerate(self.columns)}
        repeated = f"""(
            SELECT {", ".join(f"{key} AS {alias}" for alias, key in keys.items())}, count(*) AS triggerhub_rows
            FROM {self.rows} AS source WHERE {" AND ".join(f"{key} IS NOT NULL" for key in keys.values())}
            GROUP BY {", ".join(keys)} HAVING count(*) > 1"""
        same = " AND ".join(f"{key} = {alias}" for alias, key in keys.items())
        return Probe(
            _counting(f"a repeated {' and '.join(self.columns)}"),
            f"(SELECT sum(triggerhub_rows) FROM {repeated}) AS repeated)",
            f"SELECT source.* FROM {self.rows} AS source JOIN {repeated} LIMIT 2) AS repeated ON {same}",
        )

    def range(self, rule: Range) -> Probe:
        amounts = self.table.type_of(rule.column) == "text" and self.table.as_number(rule.column)
        value = amounts or self._typed(rule.column, NUMERIC + TEMPORAL, "numbers or dates")
        given = {("<", "below"): self._fill(rule.min), (">", "above"): self._fill(rule.max)}
        limits = {side: limit for side, limit in given.items() if limit is not None}
        outside = [
            f"{value} {sign} {self.table.bind(_number(limit)) if amounts else self._bind(rule.column, limit)}"
            for (sign, _), limit in limits.items()
        ]
        words = " or ".join(f"{word} {limit}" for (_, word), limit in limits.items())
        return self._rows_where(" OR ".join(outside) or "1 = 0", f"{rule.column} {words or 'out of range'}")

    def accepted_values(self, rule: AcceptedValues) -> Probe:
        filled = self._fill(rule.values)
        values = [item for item in (filled if isinstance(filled, list) else [filled]) if item is not None]
        listed = ", ".join(self._bind(rule.column, item) for item in values)
        condition = f"{self.table.comparable(rule.column)} {f'NOT IN ({listed})' if values else 'IS NOT NULL'}"
        shown = ", ".join(map(as_text, values[:10])) + (", …" if values[10:] else "")
        return self._rows_where(condition, f"{rule.column} outside [{shown}]")

    def pattern(self, rule: Pattern) -> Probe:
        regex, dialect = fill(rule.regex, self.arguments), self.table.dialect
        flags = "(?i)" if regex.startswith("(?i)") else ""  # Only allowed at the very start.
        whole = self.table.bind(f"{flags}^(?:{regex.removeprefix(flags)}){dialect.end_of_text}")
        matches = dialect.matches.format(self.table.value(rule.column), whole)
        return self._rows_where(f"NOT ({matches})", f"{rule.column} not matching {regex}")

    def row_count(self, rule: RowCount) -> Probe:
        least, most = (None if limit is None else _number(limit) for limit in self._fill([rule.min, rule.max]))

        def judge(rows: int) -> tuple[int, str]:
            if least is not None and rows < least:
                return 1, f"The row count is {rows:,}, below {least:,}."
            if most is not None and rows > most:
                return 1, f"The row count is {rows:,}, above {most:,}."
            return 0, f"The row count is {rows:,}."

        return Probe(judge, f"count(CASE WHEN {self.scope} THEN 1 END)")

    def freshness(self, rule: Freshness) -> Probe:
        value = self._typed(rule.column, TEMPORAL, "dates or timestamps")
        allowed = parse_duration(self._fill(rule.max_age))
        now, is_date = time.time(), self.table.types[rule.column] == "date"
        lasts = 86400 if is_date else 0  # Today's date is fresh all day.
        earliest = now - allowed.total_seconds() - lasts
        latest = now + (EARLIEST_ZONE if is_date else CLOCK_ERROR).total_seconds()
        limit = format_duration(allowed, " ")

        def judge(newest: Any) -> tuple[int, str]:
            if newest is None or newest == -math.inf:
                return 1, f"{rule.column} holds no date."
            if newest > latest:
                ahead = "" if newest == math.inf else f"{_span(float(newest) - now)} "
                return 1, f"The newest {rule.column} is {ahead}in the future, and none is from the last {limit}."
            age = _span(now - float(newest) - lasts)
            return int(newest < earliest), f"The newest {rule.column} is {age} old; the limit is {limit}."

        if self.table.types[rule.column] == UNKNOWN:
            return Probe(lambda _: judge(None))
        # A time in the future is no sign of fresh data, so it is reported only if no other time is fresh.
        fresh = f"{value} BETWEEN {self.table.bind(earliest)} AND {self.table.bind(latest)}"
        newest = [f"max(CASE WHEN {rows} THEN {value} END)" for rows in (f"{self.scope} AND {fresh}", self.scope)]
        return Probe(judge, f"coalesce({', '.join(newest)})")

    def schema(self, rule: Schema) -> Probe:
        found = self.table.types
        faults = [f"{name} is missing" for name in rule.columns if name not in found]
        faults += [f"{name} is not expected" for name in found if rule.exact and name not in rule.columns]
        for name, wanted in rule.columns.items() if isinstance(rule.columns, dict) else ():
            if found.get(name, wanted) not in (wanted, UNKNOWN) and (found[name], wanted) != ("integer", "number"):
                faults.append(f"{name} is {found[name]}, not {wanted}")
        message = f"The schema differs: {'; '.join(faults)}." if faults else "The schema is as expected."
        return Probe(lambda _: (len(faults), message))

    def sql(self, rule: str) -> Probe:
        select = self.table.bind_placeholders(rule, self.arguments)
        source = f"source AS (SELECT * FROM {self.rows} AS unfiltered)"
        if own := WITH.match(select):  # In MariaDB, an inner WITH does not see an outer one.
            found = enclosed(f"{own[0]} {source}, {select[own.end() :]}")
        else:
            found = enclosed(f"WITH {source} {select}")
        return Probe(
            lambda rows: (rows, f"The query found {rows:,} {'row' if rows == 1 else 'rows'}."),
            f"(SELECT count(*) FROM {found} AS offenders)",
            f"SELECT * FROM {found} AS offenders",
        )

    def _rows_where(self, condition: str, fault: str) -> Probe:
        condition = f"{self.scope} AND ({condition})"
        offenders = f"SELECT * FROM {self.table.relation} AS source WHERE {condition}"
        return Probe(_counting(fault), f"count(CASE WHEN {condition} THEN 1 END)", offenders)

    def _typed(self, column: str, types: tuple[str, ...], words: str) -> str:
        if (kind := self.table.type_of(column)) not in (*types, UNKNOWN):
            why = "".join(f" ({note.rstrip('.')})" for note in self.table.notes if note.startswith(f"Column {column} "))
            raise SourceError(f"it needs {words}, but {column} is {kind}{why}")
        return self.table.comparable(column)

    def _fill(self, value: Any) -> Any:
        return fill_data(value, self.arguments)

    def _bind(self, column: str, value: Any) -> str:
        """A value in the form that `Table.comparable` gives the column."""
        kind = self.table.type_of(column)
        if kind in TEMPORAL:
            moment = datetime.fromisoformat(as_text(value))
            return self.table.bind(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        if column in self.table.single_precision:  # 0.1 in single precision is greater than 0.1 as a double.
            return self.table.bind(array("f", [_number(value)])[0])
        return self.table.bind(_number(value) if kind in NUMERIC else as_text(value))


def _counting(fault: str) -> Callable[[Any], tuple[int, str]]:
    def judge(value: Any) -> tuple[int, str]:
        rows = int(value or 0)
        subject = {0: "No row has", 1: "1 row has"}.get(rows, f"{rows:,} rows have")
        return rows, f"{subject} {fault}."

    return judge


def _span(seconds: float) -> str:
    return format_duration(timedelta(seconds=round(max(0, seconds))), " ")


def _number(value: Any) -> float:
    text = as_text(value)
    try:
        number = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"'{text}' is not a number")
    return int(text) if text.lstrip("-").isdecimal() and abs(number) < 2**63 else number
