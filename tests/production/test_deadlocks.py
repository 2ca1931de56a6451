"""PostgreSQL may end any transaction to break a deadlock. Callers do not notice, and nothing is done twice."""

import httpx
import psycopg
import pytest

from tests.support.live import PASSWORD
from tests.support.servers import LOOPBACK

pytestmark = pytest.mark.standalone

MANIFEST = {
    "jobs": {
        "work": {"kind": "command", "command": ["true"]},
        **{name: {"kind": "external"} for name in ("outside", "other")},
    },
    "triggers": {
        "daily": {"type": "cron", "job": "work", "cron": "@daily"},
        "joined": {"type": "upstream", "job": "work", "mode": "and", "upstreams": ["outside", "other"]},
    },
}
# Jobs are written last, so all of a transaction's work is undone. A sequence is not.
LOSE_THE_FIRST_TRY = """
CREATE SEQUENCE writes;
CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF nextval('writes') = 1 THEN RAISE deadlock_detected; END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER lose BEFORE UPDATE ON triggerhub_job EXECUTE FUNCTION lose();
"""


def test_a_call_that_loses_a_deadlock_is_carried_out_once(separate):
    separate.apply(MANIFEST)
    separate.launch("web", "--port", separate.port)
    with psycopg.connect(separate.env["TRIGGERHUB_DATABASE_URL"], autocommit=True) as database:
        database.execute(LOSE_THE_FIRST_TRY)

        def losing(send, path, **content):
            database.execute("ALTER SEQUENCE writes RESTART")
            answer = send(path, **content)
            assert not answer.is_error, (path, answer.text)
            assert database.execute("SELECT last_value FROM writes").fetchone()[0] > 1, path
            return answer

        def call(path, **body):
            return losing(separate.api.post, path, json=body).json()

        execution = call("jobs/work/run")["execution_id"]
        call(f"executions/{execution}/stop")
        call(f"executions/{execution}/redrive")
        call("jobs/outside/report")
        assert call("triggers/joined/discard-joins")["message"] == "Discarded 1 waiting events."
        call("triggers/daily/backfill", start="2020-01-01", end="2020-01-03")
        assert call("triggers/daily/discard-held")["message"] == "Discarded 2 held events."
        for control in ("disable", "enable", "reset-cooldown", "evaluate"):
            call(f"triggers/daily/{control}")
        id = losing(separate.api.patch, "triggers/daily", json={"cron": "@weekly"}).json()["id"]

        with httpx.Client(base_url=separate.url, **LOOPBACK) as admin:
            login = {"username": "admin", "password": PASSWORD}
            admin.post("/login/", data=login, headers={"X-CSRFToken": admin.get("/login/").cookies["csrftoken"]})
            admin.headers["X-CSRFToken"] = admin.cookies["csrftoken"]
            losing(admin.post, f"/admin/triggerhub/trigger/{id}/delete/", data={"post": "yes"})

    assert separate.api.get("triggers/daily").status_code == 404
    assert [len(separate.executions(job=job)) for job in ("work", "outside")] == [3, 1]
    assert separate.json("verify")["problems"] == []
