"""A client that follows the ledger with `after` sees every decision, in whatever order transactions commit."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.servers import wait_for

pytestmark = pytest.mark.standalone

MANIFEST = {"jobs": {name: {"kind": "command", "command": ["true"]} for name in ("slow", "quick")}}
STALL_THE_SLOW_ONE = """
CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_advisory_xact_lock(1);
    RETURN NULL;
END $$;
CREATE TRIGGER stall AFTER INSERT ON triggerhub_decision FOR EACH ROW WHEN (NEW.event_id = 'slow')
    EXECUTE FUNCTION stall();
SELECT pg_advisory_lock(1);
"""
RUN_THE_SLOW_ONE = (
    "from triggerhub.actions.firing import Run, run; from triggerhub.models import Job;"
    "from triggerhub.values.roles import COMMAND_LINE;"
    "from triggerhub.engine import intake; intake.PATIENCE_SECONDS = 120;"
    "run(COMMAND_LINE, Job.objects.find('slow'), Run(event_id='slow'))"
)


def test_a_slower_transactions_decision_is_not_passed(separate):
    separate.apply(MANIFEST)
    separate.launch("web", "--port", separate.port)

    def page(**query):
        found = separate.api.get("ledger", params=query).json()
        return [decision["event_id"] for decision in found["results"]], found["next"]

    separate.api.post("jobs/quick/run", json={"event_id": "early"})
    with (
        ThreadPoolExecutor() as pool,
        psycopg.connect(separate.env["TRIGGERHUB_DATABASE_URL"], autocommit=True) as database,
    ):
        database.execute(STALL_THE_SLOW_ONE)
        slow = pool.submit(separate.command, "shell", "-c", RUN_THE_SLOW_ONE)
        wait_for(lambda: database.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())
        separate.api.post("jobs/quick/run", json={"event_id": "late"})
        seen, after = page()
        assert seen == ["early"]
        assert page(after=after) == ([], after)  # More is to come, so it is not the last page.
        assert separate.json("ledger")["next"] == after
        database.execute("SELECT pg_advisory_unlock(1)")
        slow.result()
    assert page(after=after) == (["slow", "late"], None)
