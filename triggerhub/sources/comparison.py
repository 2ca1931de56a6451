"""The four metrics by which a profile is compared with a baseline."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from triggerhub.sources.drift import drift_between, is_id_or_time
from triggerhub.sources.errors import SourceError
from triggerhub.sources.profiles import UNKNOWN, Column, Profile
from triggerhub.sources.settings import Thresholds
from triggerhub.values.errors import suggest

FALSE_ALARMS = 0.001  # The chance that one comparison finds drift, in any column, where there is none.


@dataclass(frozen=True)
class Measure:
    metric: str
    column: str | None
    baseline: float | str | None
    present: float | str | None
    value: float | None
    """The value that is compared with the threshold; None if it cannot be measured."""
    threshold: float | bool
    exceeded: bool
    message: str

    def dump(self) -> dict[str, Any]:
        return asdict(self)


def compare(
    baseline: Profile, present: Profile, thresholds: Thresholds, columns: list[str] | None = None
) -> list[Measure]:
    """A measure for each metric that is on and each column that it watches, exceeded or not."""
    before, now = baseline.by_name, present.by_name
    for name in columns or []:
        if before and now and name not in before | now:
            raise SourceError(f"the watched column '{name}' is not in the source{suggest(name, now)}")
    pairs = [(before[name], now[name]) for name in columns or now if name in before and name in now]

    measures: list[Measure] = []
    if thresholds.row_count is not False:
        measures.append(_row_count(baseline.row_count, present.row_count, thresholds.row_count))
    if thresholds.schema_ and before and now:  # An empty file has no columns to compare.
        measures += _schema(before, now)
    if thresholds.null_rate is not False:
        measures += [_null_rate(*pair, baseline.row_count, present.row_count, thresholds.null_rate) for pair in pairs]
    if thresholds.distribution is not False:
        false_alarms = FALSE_ALARMS / max(len(pairs), 1)
        measures += [_distribution(*pair, thresholds.distribution, false_alarms, bool(columns)) for pair in pairs]
    return measures


def _row_count(before: int, now: int, threshold: float) -> Measure:
    if before == now:
        return Measure("row_count", None, before, now, 0, threshold, False, f"Rows stayed at {now:,}.")
    if not before:
        return Measure("row_count", None, before, now, None, threshold, True, f"Rows went from 0 to {now:,}.")
    change = (now - before) / before
    message = f"Rows went from {before:,} to {now:,} ({change:+.1%})."
    return Measure("row_count", None, before, now, abs(change), threshold, abs(change) > threshold or not now, message)


def _schema(before: dict[str, Column], now: dict[str, Column]) -> Iterator[Measure]:
    for name in before | now:
        old, new = (columns[name].type if name in columns else None for columns in (before, now))
        if not old or not new:
            changed, message = True, f"Column {name} was {'removed' if old else 'added'}."
        elif old == new or UNKNOWN in (old, new):
            changed, message = False, f"Column {name} kept its type."
        else:
            changed, message = True, f"Column {name} went from {old} to {new}."
        yield Measure("schema", name, old, new, int(changed), True, changed, message)


def _null_rate(before: Column, now: Column, rows_before: int, rows_now: int, threshold: float) -> Measure:
    if not rows_before or not rows_now:
        return _unmeasured("null_rate", now, threshold, "there are no rows on one side")
    old, new = before.nulls / rows_before, now.nulls / rows_now
    change = round(abs(new - old), 12)  # Without rounding, 0.20 - 0.15 would exceed 0.05.
    moved = f"went from {old:.1%} to" if change else "stayed at"
    message = f"Nulls in {now.name} {moved} {new:.1%}."
    return Measure("null_rate", now.name, old, new, change, threshold, change > threshold, message)


def _distribution(before: Column, now: Column, threshold: float, false_alarms: float, listed: bool) -> Measure:
    if not listed and is_id_or_time(before):
        return _unmeasured("distribution", now, threshold, "an id or a time counts only when listed in columns")
    drift = drift_between(before, now)
    if not drift:
        return _unmeasured("distribution", now, threshold, "there are no values of the same type on both sides")
    index = drift.index
    exceeded = index > threshold and drift.beyond_chance(false_alarms)
    verdict = "shifted" if exceeded else "differs no more than chance allows" if index > threshold else "held"
    message = f"The distribution of {now.name} {verdict} (PSI {index:.2f})."
    return Measure("distribution", now.name, _typical(before), _typical(now), index, threshold, exceeded, message)


def _unmeasured(metric: str, column: Column, threshold: float, cause: str) -> Measure:
    return Measure(metric, column.name, None, None, None, threshold, False, f"{column.name} is not compared: {cause}.")


def _typical(column: Column) -> str:
    if column.categories:
        name, rows = max(column.categories.items(), key=lambda item: (item[1], item[0]))
        return f"{rows / column.examined:.0%} {name}"
    if isinstance(column.min, str):
        return f"{column.min} to {column.max}"
    seen = 0
    for _, high, rows in column.histogram:
        seen += rows
        if seen * 2 >= column.examined:
            return f"median about {high:.6g}"
    return ""
