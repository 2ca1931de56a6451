"""File and rows triggers: a look that finds nothing, and a burst of new things."""

import sqlite3
import tempfile
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import psycopg

from benchmarks.bench import MODES, report, timed
from tests.faults.records import query
from tests.support.servers import wait_for
from triggerhub.sources.settings import SourceSettings
from triggerhub.triggers import TYPES
from triggerhub.triggers.polling import PollContext

SERIES = "WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {}) "
SECONDS_AGO = {
    "SQLite": "datetime('now', -n || ' seconds')",
    "PostgreSQL": "now() - n * interval '1 second'",
}


class Looks:
    """A trigger's polls, without a hub. One that finds nothing reads no notes, so these can be in memory."""

    def __init__(self, trigger, source=None):
        self.settings, self.source = TYPES.parse(trigger), source and SourceSettings.parse(source)
        self.cursor, self.notes, self.now = {}, {}, datetime.now(UTC) + timedelta(seconds=1)

    def get(self, keys):
        return {key: self.notes[key] for key in keys if key in self.notes}

    def some(self, most):
        return dict(self.notes)

    def look(self):
        context = PollContext(
            self.cursor, threading.Event(), {}, "", self.source, {}, None, self, lambda: self.now, self.now
        )
        polled = self.settings.poll(context)
        assert all(found.skip for found in polled.found)
        self.cursor = polled.cursor
        if polled.notes:
            self.notes = {key: text for key, text in (self.notes | polled.notes).items() if text}

    def typical(self, times):
        return median(timed(self.look) for _ in range(times))


def add_files(folder, numbers):
    for number in numbers:
        (folder / f"orders_{number}.csv").touch()


def execute(url, *statements):
    is_file = url.startswith("sqlite")
    with closing(sqlite3.connect(url.removeprefix("sqlite:///")) if is_file else psycopg.connect(url)) as connection:
        for statement in statements:
            connection.execute(statement)
        connection.commit()


def add_rows(url, kind, count):
    execute(url, SERIES.format(count) + f"INSERT INTO orders SELECT n, {SECONDS_AGO[kind]} FROM series")


def new_table(bench, kind, folder):
    url = f"sqlite:///{folder}/orders.db" if kind == "SQLite" else bench.postgres.new_database()
    execute(url, "CREATE TABLE orders (id integer PRIMARY KEY, updated_at timestamp)")
    return url


def unchanged_folder(bench, count):
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        for before, files in ((0, count), (count, 10 * count)):
            add_files(Path(folder), range(before, files))
            looks = Looks({"type": "file", "path": f"{folder}/**/*.csv"})
            looks.look()
            report(f"A look at an unchanged folder of {files:,} files", looks.typical(3), "s")


def unchanged_table(bench, kind, count):
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        add_rows(url := new_table(bench, kind, folder), kind, count)
        execute(url, "CREATE INDEX by_time ON orders (updated_at)", "ANALYZE")
        for cursor in (None, "updated_at"):
            looks = Looks({"type": "rows", "cursor": cursor}, {"url": url, "table": "orders"})
            looks.look()
            at_first = looks.typical(9) * 1000
            for _ in range(8):
                looks.now += timedelta(minutes=2)
                looks.look()
            what = f"A look at {count:,} unchanged rows by {cursor or 'id'}, {kind}"
            report(what, looks.typical(31) * 1000, "ms", f"{at_first:.0f} ms within the first look-back")


def burst(bench, mode, type, count):
    """From resuming a paused trigger to its last decision. Its job starts to run meanwhile."""
    kind = "SQLite" if mode == "embedded" else "PostgreSQL"
    with bench.hub(mode) as hub:
        url = new_table(bench, kind, hub.folder)
        if type == "file":
            (hub.folder / "inbox").mkdir()
            add_files(hub.folder / "inbox", range(count))
            own = {"path": "inbox/*.csv", "settle": "1s", "map": {"n": "$.size"}}
        else:
            add_rows(url, kind, count)
            own = {"source": "orders", "map": {"n": "$.id"}}
        trigger = {"type": type, "job": "job", "existing": "run", "enabled": False, **own}
        sources = {"orders": {"url": url, "table": "orders"}}
        hub.apply({"sources": sources, "jobs": {"job": bench.marks.job}, "triggers": {"t": trigger}})
        hub.start()
        api, decided = hub.api, "SELECT count(*) FROM triggerhub_decision WHERE status = 'queued'"

        def admit():
            api.post("triggers/t/enable").raise_for_status()
            wait_for(lambda: query(hub, decided) == [(count,)], seconds=120, every=0.1)

        note = "with 1 s to settle" if type == "file" else ""
        report(f"Admitting {count:,} new {'files' if type == 'file' else 'rows'}, {mode}", timed(admit), "s", note)
        hub.stop()


def measure(bench, files=100_000, rows=10_000_000, new=10_000):
    unchanged_folder(bench, files)
    for kind in SECONDS_AGO:
        unchanged_table(bench, kind, rows)
    for mode in MODES:
        for type in ("file", "rows"):
            burst(bench, mode, type, new)
