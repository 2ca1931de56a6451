"""/readyz is 200 only while an event would be stored."""

import shutil

import pytest
from django.db import connection
from django.test import Client

from monitoring import readiness
from tests.faults.faults import full_disk
from tests.production.scenes import HOOKED, deliver, probe
from tests.support.servers import wait_for
from triggerhub.models import Process, database_file


def test_a_full_ledger_is_not_ready(hub, settings):
    settings.HUB_LEDGER_MAX_BYTES = 10**9
    hub.apply(HOOKED)
    hub.run("quick")
    assert Client().get("/readyz").status_code == 200
    settings.HUB_LEDGER_MAX_BYTES = 1
    response = Client().get("/readyz")
    assert (response.status_code, response.json()["message"]) == (503, "The ledger is full.")
    assert Client().get("/healthz").status_code == 200
    assert not Process.objects.exists()


def test_a_disk_with_no_room_left_is_not_ready_before_the_first_write_fails(hub, monkeypatch, tmp_path):
    monkeypatch.setattr(database_file, "path", lambda: tmp_path)
    monkeypatch.setattr(readiness, "LEAST_FREE_BYTES", shutil.disk_usage(tmp_path).total + 1)
    assert Client().get("/readyz").json()["message"] == "The database's disk is full."


def test_a_database_that_can_only_be_read_is_not_ready(transactional_db, monkeypatch):
    monkeypatch.setattr(readiness, "_try_writing", readiness.TrialWrite())
    switch = "PRAGMA query_only" if connection.vendor == "sqlite" else "SET default_transaction_read_only"
    connection.cursor().execute(f"{switch} = true")
    if connection.vendor == "postgresql":
        connection.pool.drain()  # So that the read-only connection is not handed out again.
    assert Client().get("/readyz").status_code == 503
    assert Client().get("/readyz").status_code == 200


@pytest.mark.standalone
def test_a_hub_that_cannot_write_is_not_ready_until_it_can(embedded):
    token = embedded.apply(HOOKED)["tokens"]["hook"]
    process = embedded.start()
    assert probe(embedded, "readyz").status_code == 200
    with full_disk(process.pid):
        assert deliver(embedded, token, "1").status_code == 503
        wait_for(lambda: probe(embedded, "readyz").status_code == 503)
    assert probe(embedded, "readyz").status_code == 200
