"""Debian's cron. croniter finds wall-clock times; the rules for clock changes are here."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Annotated
from zoneinfo import ZoneInfo

from croniter import CroniterError, croniter
from pydantic import AfterValidator
lazy from cron_descriptor import ExpressionDescriptor, Options

from triggerhub.values.clock import clock_changes, first_instant, instants, wall_time
from triggerhub.values.errors import suggest

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
FIELDS = ("second", "minute", "hour", "day of month", "month", "day of week")
SECOND = timedelta(seconds=1)
# For each field but the last: its unit, the period in which it starts again, and the lengths of that period.
CYCLES = (
    *(("second", "minute", (60,)), ("minute", "hour", (60,)), ("hour", "day", (24,))),
    *(("day", "month", (30, 31)), ("month", "year", (12,))),
)


@lru_cache(maxsize=4096)
def fields_of(expression: str) -> tuple[str, ...]:
    """The six fields, seconds first, spelled as croniter understands them."""
    text = expression.strip().lower()
    if text.startswith("@") and text not in MACROS:
        raise ValueError(f"unknown macro '{text}'{suggest(text, MACROS)}")
    text = re.sub(r"\b(\w+)-\1(/\d+)?\b", r"\1", MACROS.get(text, text))  # croniter reads 5-5/2 as */2.
    fields = text.split()
    if len(fields) not in (5, 6):
        raise ValueError(f"'{expression}' has {len(fields)} fields; cron takes five, or six with seconds first")
    fields[-1] = re.sub(r"\b(\d)l\b", r"l\1", fields[-1])
    return tuple(fields if len(fields) == 6 else ["0", *fields])


def check_cron(expression: str) -> str:
    """Check each field separately, so that the cache helps: thousands of expressions share a few fields."""
    fields = fields_of(expression)
    for index, field in enumerate(fields):
        if problem := _problem_with(field, index):
            raise ValueError(f"{problem} in '{expression}'")
    if not _has_a_day(*fields[3:]):
        raise ValueError(f"'{expression}' never fires")
    return expression


@lru_cache(maxsize=4096)
def _problem_with(field: str, index: int) -> str | None:
    if re.search(r"\b[hr]\b", field):
        return "use jitter to spread starts, rather than a hashed or random field"
    alone = " ".join(field if other == index else "*" for other in range(6))
    return None if croniter.is_valid(alone, second_at_beginning=True) else f"'{field}' is not a valid {FIELDS[index]}"


@lru_cache(maxsize=4096)
def _has_a_day(day: str, month: str, weekday: str) -> bool:
    try:
        return bool(next(_wall_times(f"0 0 {day} {month} {weekday}", datetime.now(UTC).replace(tzinfo=None))))
    except CroniterError:
        return False


Cron = Annotated[str, AfterValidator(check_cron)]


def follows_the_clock(expression: str) -> bool:
    _, minute, hour, *_ = fields_of(expression)
    return minute.startswith("*") or hour.startswith("*")


@lru_cache(maxsize=4096)
def slot_after(expression: str, timezone: str, after: datetime) -> datetime:
    zone = ZoneInfo(timezone)
    wall = wall_time(after, zone)
    starts = [wall]
    if len(passes := instants(wall, zone)) == 2 and after == passes[0]:
        starts.append(wall - (passes[1] - passes[0]))  # The clock is about to go back and repeat earlier times.
    return min(next(slot for slot in _slots(expression, zone, start) if slot > after) for start in starts)


@lru_cache(maxsize=4096)
def slot_before(expression: str, timezone: str, before: datetime) -> datetime:
    zone = ZoneInfo(timezone)
    earlier = _wall_times(expression, wall_time(before, zone).replace(microsecond=0) + SECOND, backwards=True)
    slot = next(slot for wall in earlier for slot in _runs_at(expression, wall, zone) if slot < before)
    while (later := slot_after(expression, timezone, slot)) < before:
        slot = later
    return slot


def _slots(expression: str, zone: ZoneInfo, start: datetime) -> Iterator[datetime]:
    for wall in _wall_times(expression, start):
        yield from _runs_at(expression, wall, zone)


def _runs_at(expression: str, wall: datetime, zone: ZoneInfo) -> list[datetime]:
    return instants(wall, zone) if follows_the_clock(expression) else [first_instant(wall, zone)]


def _wall_times(expression: str, start: datetime, backwards: bool = False) -> Iterator[datetime]:
    text = " ".join(fields_of(expression))
    times = croniter(text, start.replace(microsecond=0), implement_cron_bug=True, second_at_beginning=True)
    while True:
        yield times.get_prev(datetime) if backwards else times.get_next(datetime)


@lru_cache(maxsize=4096)
def clock_change_effects(expression: str, timezone: str, today: date) -> tuple[str, ...]:
    """How the coming year's clock changes affect its slots. Nothing for a schedule that fires every hour."""
    if fields_of(expression)[2] == "*":
        return ()
    effects = []
    for old, new in clock_changes(ZoneInfo(timezone), today):
        wall = next(_wall_times(expression, min(old, new) - SECOND))
        if wall < max(old, new):
            if follows_the_clock(expression):
                result = "that slot is left out" if old < new else "it runs both times"
            else:
                result = f"it runs at {new:%H:%M}" if old < new else "it runs once, the first time"
            verb = "skip" if old < new else "repeat"
            effects.append(f"On {wall:%Y-%m-%d} the clocks in {timezone} {verb} {wall:%H:%M}; {result}.")
    return tuple(effects)


def _values_of(field: str, index: int) -> list[int]:
    alone = " ".join(field if other == index else "*" for other in range(6))
    expanded = croniter.expand(alone, second_at_beginning=True)[0][index - 1]  # It puts the seconds last.
    return [value for value in expanded if isinstance(value, int)]


@lru_cache(maxsize=4096)
def _misleading_step(field: str, index: int) -> list[int]:
    """The values of a field such as */45, if their gaps are uneven once the field wraps around. Otherwise empty."""
    found = re.fullmatch(r"(\*|\w+)(-\w+)?/(\d+)", field)
    if not found or (step := int(found[3])) == 1:
        return []
    values = _values_of(field, index)
    if index == 5 or (len(values) < 2 and found[2]):
        return values
    if not values or (found[2] and values[-1] + step < CYCLES[index][2][0]):  # A range says where the steps stop.
        return []
    gaps = {b - a for length in CYCLES[index][2] for a, b in pairwise([*values, values[0] + length])}
    return [] if gaps == {step} else values


def uneven_steps(expression: str) -> list[str]:
    """A warning for each step, such as */45, that looks like an even interval but is not."""
    warnings = []
    for index, (field, (unit, period, _)) in enumerate(zip(fields_of(expression), CYCLES, strict=False)):
        if "-" not in field and (values := _misleading_step(field, index)):
            warnings.append(
                f"'{field}' does not fire every {field.partition('/')[2]} {unit}s: it starts again each {period}, "
                f"so it means {unit} {', '.join(map(str, values))}. For even gaps use an interval trigger."
            )
    return warnings


def describe(expression: str) -> str:
    given = fields_of(expression)
    second, *fields = (
        ",".join(",".join(map(str, _misleading_step(part, index))) or part for part in field.split(","))
        for index, field in enumerate(given)
    )
    fields[-1] = re.sub(r"l(\d)", r"\1l", fields[-1])
    options = Options()
    options.use_24hour_time_format, options.locale_code = True, "en_US"
    text = " ".join(fields if second == "0" else [second, *fields]).upper()
    try:
        descriptor = ExpressionDescriptor(text, options)
        words: str = descriptor.get_description()
    except Exception:  # The library knows fewer spellings than croniter, and has no common base for its errors.
        return expression
    if not any(day.startswith(("*", "?")) for day in (given[3], given[5])):
        weekdays = descriptor.get_day_of_week_description()  # Cron fires on either day field.
        words = words.replace(weekdays, re.sub(r"^, (only on |on )?", ", and on ", weekdays)) if weekdays else words
    return words
