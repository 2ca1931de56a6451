"""Another project's django-celery-beat tasks, read from its database, as a manifest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from triggerhub.config.importing.beat_schedules import cron_trigger, interval_trigger
from triggerhub.config.importing.draft import Data, Draft, NotImported, refuse_placeholders
from triggerhub.sources.databases.opening import open_database
from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError
from triggerhub.sources.settings import SourceSettings
from triggerhub.triggers import TYPES
from triggerhub.values.data import load_json
from triggerhub.values.errors import HubError

TABLES = ("periodictask", "crontabschedule", "intervalschedule")
SEND_OPTIONS = ("exchange", "routing_key", "headers", "expire_seconds")


@dataclass
class BeatImport:
    broker_env: str | None = None
    """The variables from which `apply` will read the project's broker and result backend."""
    backend_env: str | None = None
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    draft: Draft = field(default_factory=Draft)

    def read(self, url: str) -> Draft:
        tasks, crontabs, intervals = _read_tables(url)
        for row in tasks.values():
            place = f"row {row['id']} ({row['name']})"
            try:
                trigger = self._trigger(row, crontabs.get(row["crontab_id"]), intervals.get(row["interval_id"]))
                name = self.draft.add(row["name"], self._job(row), trigger)
            except NotImported as cause:
                self.draft.note(place, f"not imported: {cause}")
            else:
                for difference in self._differences(row, self.draft.triggers[name]):
                    self.draft.note(place, difference)
        if not self.broker_env:
            self.draft.note("all rows", "tasks go to the hub's own broker; --broker-env names another")
        if not all(row["queue"] for row in tasks.values()):
            self.draft.note(
                "rows without a queue", "tasks go to the queue celery; routes in the project's code are unknown"
            )
        return self.draft

    def _trigger(self, row: Data, crontab: Data | None, interval: Data | None) -> Data:
        if row.get("one_off") or row.get("clocked_id"):
            raise NotImported("it runs only once")
        if (expires := _instant(row["expires"])) and expires <= self.now:
            raise NotImported(f"it expired on {expires:%Y-%m-%d}")
        if interval:
            return interval_trigger(interval)
        if crontab:
            return cron_trigger(crontab)
        raise NotImported("the hub has no solar schedules" if row.get("solar_id") else "it has no schedule")

    def _job(self, row: Data) -> Data:
        return {
            "kind": "celery",
            "description": row["description"] or row["name"],
            "task": row["task"],
            "args": _arguments(row, "args", list),
            "kwargs": _arguments(row, "kwargs", dict),
            "queue": row["queue"] or "celery",
            **({"broker": self._secret("celery-broker", self.broker_env)} if self.broker_env else {}),
            **({"backend": self._secret("celery-backend", self.backend_env)} if self.backend_env else {}),
            **({} if row.get("priority") is None else {"priority": row["priority"]}),
        }

    def _secret(self, name: str, variable: str) -> str:
        self.draft.secrets[name] = {"env": variable}
        return f"{{{{ secrets.{name} }}}}"

    def _differences(self, row: Data, trigger: Data) -> Iterator[str]:
        if not row["enabled"]:
            yield "it was disabled there too"
        if options := [name for name in SEND_OPTIONS if row.get(name) not in (None, "", "{}")]:
            yield f"not carried over: {', '.join(options)}"
        for name in ("start_time", "expires"):
            if (instant := _instant(row.get(name))) and instant > self.now:
                yield f"not carried over: {name}, {instant:%Y-%m-%d %H:%M} UTC; switch the trigger by hand then"
        if trigger["type"] == "interval":
            yield f"its {trigger['every']} count from when it is enabled, not from its last run"
        if "when" in trigger:
            yield "both of its day fields must match, so `when` skips the slots on other days of the month"
        for warning in TYPES.parse(trigger).warnings(self.now):
            yield f"clock changes follow cron's rules, not Celery's. {warning}"


def _read_tables(url: str) -> list[dict[int, Data]]:
    """Whole rows by id, since the columns differ between versions."""
    source = SourceSettings(url="{{ secrets.url }}", table=f"django_celery_beat_{TABLES[0]}")
    tables = []
    try:
        with open_database(source, {"url": url}, Deadline(source.timeout)) as database:
            for table in TABLES:
                columns, rows = database.query(f"SELECT * FROM django_celery_beat_{table} ORDER BY id")
                records = (dict(zip((column[0] for column in columns), row, strict=True)) for row in rows)
                tables.append({record["id"]: record for record in records})
    except SourceError as error:
        raise HubError(f"Cannot read django-celery-beat's tables: {error}") from None
    return tables


def _arguments(row: Data, name: str, kind: type) -> Any:
    try:
        value = load_json(row[name].encode()) if row[name] else None
    except ValueError as error:
        raise NotImported(f"its {name} are {error}") from None
    if not isinstance(value, kind | None):
        raise NotImported(f"its {name} are not a JSON {'array' if kind is list else 'object'}")
    refuse_placeholders(value, name)
    return value or kind()


def _instant(value: object) -> datetime | None:
    """SQLite gives text, and MySQL no zone; Django stores UTC in both."""
    if not value:
        return None
    instant = datetime.fromisoformat(str(value))
    return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)
