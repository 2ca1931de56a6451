"""django-celery-beat's schedules, as the keys of triggers that fire at the same times."""

from collections.abc import Set
from datetime import timedelta
from itertools import groupby

from celery.schedules import ParseException, crontab

from triggerhub.config.importing.draft import Data, NotImported
from triggerhub.values.durations import format_duration

FIELDS = {
    "minute": range(60),
    "hour": range(24),
    "day_of_month": range(1, 32),
    "month_of_year": range(1, 13),
    "day_of_week": range(7),
}
WEEKS = {number: set(range(7 * number - 6, min(7 * number, 31) + 1)) for number in range(1, 6)}


def interval_trigger(row: Data) -> Data:
    try:
        every = timedelta(**{row["period"]: row["every"]})
    except TypeError, OverflowError:
        raise NotImported(f"{row['every']} {row['period']} is no interval") from None
    if every < timedelta(seconds=1) or every.microseconds % 1000:
        raise NotImported("an interval must be whole milliseconds, and at least 1s")
    return {"type": "interval", "every": format_duration(every)}


def cron_trigger(row: Data) -> Data:
    """Celery expands the fields itself, as it reads steps and ranges differently from cron."""
    try:
        schedule = crontab(**{name: row[name] for name in FIELDS})
    except (ValueError, ParseException) as error:
        raise NotImported(f"Celery cannot read its crontab: {error}") from None
    values = {name: getattr(schedule, name) for name in FIELDS}
    fields = {name: _field(values[name], whole) for name, whole in FIELDS.items()}
    days, weekdays, filter = values["day_of_month"], sorted(values["day_of_week"]), {}
    # Celery requires both day fields to match; cron requires only one.
    if "*" not in (fields["day_of_month"], fields["day_of_week"]):
        fields["day_of_month"] = "*"
        weeks = [number for number, week in WEEKS.items() if week <= days]
        if days == {day for number in weeks for day in WEEKS[number]}:
            fields["day_of_week"] = ",".join(f"{day}#{n}" for day in weekdays for n in weeks)
        else:
            filter = {"when": f"match($.date, '.*-({'|'.join(f'{day:02}' for day in sorted(days))})')"}
    return {"type": "cron", "cron": " ".join(fields.values()), "timezone": row.get("timezone") or "UTC", **filter}


def _field(values: Set[int], whole: range) -> str:
    """The values as a short cron field, using steps and ranges."""
    ordered = sorted(values)
    if len(ordered) > 2 and ordered == list(whole[:: (step := ordered[1] - ordered[0])]):
        return "*" if step == 1 else f"*/{step}"
    runs = [[value for _, value in run] for _, run in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
