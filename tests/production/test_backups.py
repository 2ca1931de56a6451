"""Backups, and moving between SQLite and PostgreSQL with them."""

import json
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.production.scenes import HOOKED, QUICK, deliver, run
from tests.support.live import LiveHub
from tests.support.servers import wait_for

pytestmark = pytest.mark.standalone
ECHO = {"kind": "command", "command": ["echo", "{{ key }}"], "parameters": {"key": {"type": "string"}}}
HALF = {"type": "manual", "map": {"key": "$.key"}}
SCENE = {
    "jobs": {"quick": QUICK, "echo": ECHO, "broken": {"kind": "command", "command": ["false"]}},
    "triggers": HOOKED["triggers"]
    | {
        "resting": HALF | {"job": "echo", "cooldown_seconds": 3600},
        "both": {"type": "composite", "job": "echo", "mode": "and", "key": ["key"], "triggers": {"a": HALF, "b": HALF}},
        "yearly": {"type": "cron", "job": "quick", "cron": "0 0 1 1 *"},
    },
}
OF_THE_MOMENT = (
    *("triggerhub_definitionsversion", "triggerhub_ledgersize", "triggerhub_leasecheck", "triggerhub_clockcheck"),
    "triggerhub_process",
    "django_migrations",
    "django_content_type",
    "auth_permission",
)


def fire(hub, trigger, key):
    return hub.api.post(f"triggers/{trigger}/fire", json={"payload": {"key": key}, "event_id": key}).json()


def restore_into(new, old, file):
    (new.folder / "home").mkdir(exist_ok=True)
    shutil.copy(old.folder / "home" / "secret_key", new.folder / "home")
    new.command("restore", file)


@pytest.fixture
def elsewhere(tmp_path_factory):
    with LiveHub(tmp_path_factory.mktemp("elsewhere")) as hub:
        yield hub


def contents(file):
    """Every table's rows. PostgreSQL orders the keys of JSON in its own way."""
    with closing(sqlite3.connect(file)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {
            table: sorted(repr(list(map(_ordered, row))) for row in database.execute(f"SELECT * FROM {table}"))
            for table in tables
            if table not in OF_THE_MOMENT and not table.startswith(("sqlite_", "django_celery_beat"))
        }


def _ordered(value):
    return json.dumps(json.loads(value), sort_keys=True) if str(value).startswith(("{", "[")) else value


def test_moving_from_sqlite_to_postgresql_keeps_everything(elsewhere, separate):
    old, new = elsewhere, separate
    token = old.apply(SCENE)["tokens"]["hook"]
    old.start()
    first = old.ended(deliver(old, token, "seen").json()["execution_id"])
    logged = old.ended(fire(old, "resting", "zürich")["execution_id"])
    dead = old.ended(run(old, "broken"))
    assert [fire(old, "resting", "later")["status"], fire(old, "both.a", "monday")["status"]] == ["held", "waiting"]
    removed = old.api.post("triggers", json=HALF | {"name": "removed", "job": "echo"}).raise_for_status().json()
    old.ended(fire(old, "removed", "used")["execution_id"])
    old.api.delete("triggers/removed").raise_for_status()
    old.stop()

    old.command("backup", old.folder / "moving.sqlite3")
    restore_into(new, old, old.folder / "moving.sqlite3")
    new.command("backup", "arrived.sqlite3")
    assert contents(new.folder / "arrived.sqlite3") == contents(old.folder / "home" / "triggerhub.sqlite3")

    new.start()
    new._api = old.api
    new.api.base_url = f"{new.url}/api/v1/"
    replay = deliver(new, token, "seen").json()
    assert (replay["reason"], replay["execution_id"]) == ("replay", first["id"])
    assert new.executions(dead_letter="true") == [dead]
    assert "zürich" in str(new.api.get(f"executions/{logged['id']}/log").text).replace("\\u00fc", "ü")
    assert new.ended(fire(new, "both.b", "monday")["execution_id"])["arguments"] == {"key": "monday"}
    new.api.post("triggers/resting/reset-cooldown").raise_for_status()
    wait_for(lambda: len(new.executions(trigger="resting", status="success")) == 2)
    successor = new.api.post("triggers", json=HALF | {"name": "successor", "job": "echo"}).json()
    assert successor["id"] > removed["id"]
    assert fire(new, "successor", "used")["status"] == "queued"
    new.command("verify")


def test_a_backup_of_a_busy_hub_is_consistent(either, elsewhere):
    hub, enough, acknowledged = either, threading.Event(), []
    token = hub.apply(HOOKED)["tokens"]["hook"]
    hub.start()

    def send():
        for number in range(5000):
            if not enough.is_set() and deliver(hub, token, f"event-{number}").status_code == 202:
                acknowledged.append(f"event-{number}")

    with ThreadPoolExecutor(1) as pool:
        pool.submit(send)
        try:
            before = wait_for(lambda: len(acknowledged) > 20 and list(acknowledged))
            hub.command("backup", "busy.sqlite3")
        finally:
            enough.set()
    assert len(acknowledged) > len(before)

    restore_into(elsewhere, hub, hub.folder / "busy.sqlite3")
    elsewhere.command("verify")
    kept = {entry["event_id"] for entry in elsewhere.json("ledger", "--limit", 5000)["results"]}
    assert kept >= set(before)


def test_backup_and_restore_refuse_to_do_harm(embedded, elsewhere):
    def refusal(hub, *command):
        done = hub.command(*command, check=False)
        assert done.returncode == 1
        return done.stderr

    file = embedded.folder / "backup.sqlite3"
    embedded.apply(HOOKED)
    embedded.command("backup", file)
    assert "not overwritten" in refusal(embedded, "backup", file)
    assert "in use already" in refusal(embedded, "restore", file)
    assert "Cannot read" in refusal(elsewhere, "restore", embedded.folder / "hub.yaml")
    assert "This key does not open" in refusal(elsewhere, "restore", file)
    restore_into(elsewhere, embedded, file)  # The refusals left it empty.
    assert elsewhere.command("export").stdout == embedded.command("export").stdout


def test_a_restore_does_not_erase_a_hub_that_has_only_a_calendar(embedded):
    file = embedded.folder / "backup.sqlite3"
    embedded.command("backup", file)
    embedded.apply({"calendars": {"bank": {"holidays": "GB-ENG"}}})
    assert "in use already" in embedded.command("restore", file, check=False).stderr
