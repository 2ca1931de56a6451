import json
import sqlite3
from base64 import b64decode
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import psycopg
import pytest
import time_machine
from django.db import connection
from django_celery_beat.models import ClockedSchedule, CrontabSchedule, IntervalSchedule, PeriodicTask, SolarSchedule
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from redis import Redis

from tests.importing.conftest import enable_all
from tests.support.hub import START
from triggerhub.config.importing.beat_schedules import FIELDS, cron_trigger
from triggerhub.config.importing.draft import NotImported
from triggerhub.jobs.celery.fleet import stop_listening
from triggerhub.triggers import TYPES
from triggerhub.values.errors import HubError
from triggerhub.values.paths import matches

FUTURE, PAST = datetime(2099, 1, 1, tzinfo=UTC), datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def beat(patient_db, run_import, tmp_path, request):
    """Imports the rows that the test has made, from a copy in another database of the suite's kind."""

    def read(*options):
        if connection.vendor == "sqlite":
            url, other, mark = f"sqlite:///{tmp_path}/project.db", sqlite3.connect(tmp_path / "project.db"), "?"
        else:
            url = request.getfixturevalue("postgres").new_database()
            other, mark = psycopg.connect(url), "%s"
        with closing(other), connection.cursor() as ours:
            for model in PeriodicTask, CrontabSchedule, IntervalSchedule:
                table, fields = model._meta.db_table, model._meta.fields
                columns = ", ".join(f"{field.column} {field.db_type(connection)}" for field in fields)
                other.execute(f"CREATE TABLE {table} ({columns})")
                ours.execute(f"SELECT {', '.join(field.column for field in fields)} FROM {table}")
                other.cursor().executemany(
                    f"INSERT INTO {table} VALUES ({', '.join([mark] * len(fields))})", ours.fetchall()
                )
            other.commit()
        return run_import("celery-beat", url, *options)

    PeriodicTask.objects.all().delete()
    return read


def task(name, cron="0 4 * * *", timezone="UTC", **columns):
    if not columns.keys() & {"interval", "solar", "clocked"}:
        columns["crontab"] = CrontabSchedule.objects.create(
            **dict(zip(FIELDS, cron.split(), strict=True)), timezone=timezone
        )
    return PeriodicTask.objects.create(name=name, **{"task": "shop.tasks.work", "queue": "shop"} | columns)


def every(count, period):
    return IntervalSchedule.objects.create(every=count, period=period)


def celerys_times(schedule, after):
    """As beat finds them: after each run, it sleeps for as long as the schedule says."""
    while True:
        with time_machine.travel(after, tick=False):
            after += timedelta(seconds=schedule.is_due(after).next)
        yield after


def hubs_times(keys, after):
    trigger = TYPES.parse(keys)
    for slot in trigger.slots_from(trigger.slot_after(after, after)):
        if not trigger.when or matches(trigger.when, trigger.payload(slot, None)):
            yield slot


def field(whole):
    number = st.sampled_from(whole).map(str)
    span = st.tuples(number, number).map("-".join)
    stepped = st.tuples(st.just("*") | span, st.integers(1, 12).map(str)).map("/".join)
    return st.just("*") | st.lists(number | span | stepped, min_size=1, max_size=3).map(",".join)


@settings(max_examples=120)
@given(
    st.fixed_dictionaries({name: field(whole) for name, whole in FIELDS.items()}),
    st.sampled_from(["UTC", "Asia/Kolkata"]),
)
def test_any_crontab_fires_when_celery_would(drawn, timezone):
    once_a_day = drawn | {"minute": "5", "hour": "23"}  # So that the comparison reaches across many days.
    for fields in once_a_day, drawn | {"day_of_month": "*"}:
        try:
            keys = cron_trigger(fields | {"timezone": timezone})
        except NotImported:
            assume(False)
        expected = celerys_times(CrontabSchedule(**fields, timezone=ZoneInfo(timezone)).schedule, START)
        assert list(islice(hubs_times(keys, START), 8)) == list(islice(expected, 8))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("*/15 9-17 * * mon-fri", "*/15 9-17 * * 1-5"),
        ("0 22-2/2 */10 * *", "0 0,2,22 */10 * *"),
        ("0 9 1-7 * mon", "0 9 * * 1#1"),
        ("0 9 8-14,29-31 jan-jun fri-sun", "0 9 * 1-6 0#2,0#5,5#2,5#5,6#2,6#5"),
        ("0 9 13 * 5", "0 9 * * 5"),
        ("0 9 1-31 * 5", "0 9 * * 5"),
    ],
)
def test_expressions_are_rewritten_for_cron(beat, theirs, ours):
    row = task("report", theirs, "Europe/Berlin")
    keys = beat().triggers["report"]
    assert (keys["cron"], keys["timezone"]) == (ours, "Europe/Berlin")
    row.refresh_from_db()
    assert list(islice(hubs_times(keys, START), 12)) == list(islice(celerys_times(row.schedule, START), 12))


def test_the_hub_runs_them_at_those_times_and_lets_them_overlap(beat, hub):
    rows = {
        "both-days": task("Both days", "0 1 2,10-16 * tue", "Asia/Tokyo"),
        "slow": task("slow", interval=every(5, "days")),
    }
    enable_all(hub, beat())
    hub.advance("23d")
    for name, count in ("both-days", 2), ("slow", 4):
        rows[name].refresh_from_db()
        started = [execution.created_at.replace(microsecond=0) for execution in hub.executions(name)]
        assert started == list(islice(celerys_times(rows[name].schedule, START), count))


def test_the_task_is_sent_with_its_arguments_to_its_queue(beat, hub, redis, monkeypatch):
    args, kwargs = ["007", 1.5, "no", "x" * 500], {"to": {"grüß": None}, "10:30": True}
    task("send", args=json.dumps(args), kwargs=json.dumps(kwargs))
    monkeypatch.setenv("SHOP_BROKER", redis.url())
    imported = beat("--broker-env", "SHOP_BROKER")
    hub.apply(imported.manifest)
    assert (imported.notes, hub.perform("send").status) == ([], "waiting")
    stop_listening()
    message = json.loads(Redis(port=redis.port).lpop("shop"))
    assert message["headers"]["task"] == "shop.tasks.work"
    assert json.loads(b64decode(message["body"]))[:2] == [args, kwargs]


def test_what_is_left_out_or_differs_is_listed_by_row(beat, hub, monkeypatch):
    expected = {
        task(
            "sun", solar=SolarSchedule.objects.create(event="sunrise", latitude=1, longitude=1)
        ): "not imported: the hub has no solar",
        task(
            "at", clocked=ClockedSchedule.objects.create(clocked_time=FUTURE), one_off=True
        ): "not imported: it runs only once",
        task("over", expires=PAST): "not imported: it expired on 2020-01-01",
        task("fast", interval=every(5, "microseconds")): "not imported: an interval must be",
        task("typo", "0 25 * * *"): "not imported: Celery cannot read its crontab",
        task("quotes", args="['a']"): "not imported: its args are not valid JSON",
        task("shape", kwargs="[1]"): "not imported: its kwargs are not a JSON object",
        task("braces", args='["{{ execution.id }}"]'): "not imported: the hub would take {{ execution.id }}",
        task("off", enabled=False): "it was disabled there too",
        task("options", priority=0, headers='{"a": 1}', expire_seconds=5): "not carried over: headers, expire_seconds",
        task("later", start_time=FUTURE): "not carried over: start_time, 2099-01-01 00:00 UTC",
        task("ending", expires=FUTURE): "not carried over: expires",
        task("shop.tasks.tick", interval=every(90, "minutes")): "its 1h30m count from when it is enabled",
        task("unlucky", "0 0 13 * 5"): "both of its day fields",
        task("spring", "30 2 25-31 3 *", "Europe/Berlin"): "clock changes follow cron's rules",
    }
    task("Plain", queue=None)
    task("plain")
    imported = beat("--backend-env", "SHOP_RESULTS")
    for row, text in expected.items():
        assert f"\n# row {row.pk} ({row.name}): {text}" in imported.text
    assert [note.partition(":")[0] for note in imported.notes[-2:]] == ["all rows", "rows without a queue"]
    assert list(imported.jobs) == [
        "off",
        "options",
        "later",
        "ending",
        "shop-tasks-tick",
        "unlucky",
        "spring",
        "plain",
        "plain-2",
    ]
    monkeypatch.setenv("SHOP_RESULTS", "redis://127.0.0.1/1")
    hub.apply(imported.manifest)
    assert hub.job("plain").settings.backend == "{{ secrets.celery-backend }}"


def test_a_database_that_cannot_be_read_names_the_cause_and_no_password(run_import, postgres, tmp_path):
    causes = {
        f"sqlite:///{tmp_path}/absent.db": "no SQLite file",
        "project.db": "does not look like",
        postgres.url().replace("@", ":hunter2@"): "django_celery_beat_periodictask",
        postgres.url("absent").replace("@", ":hunter2@"): "cannot connect",
    }
    for url, cause in causes.items():
        with pytest.raises(HubError, match=cause) as error:
            run_import("celery-beat", url)
        assert "hunter2" not in str(error.value)
    assert not (tmp_path / "absent.db").exists()
