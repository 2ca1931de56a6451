"""Operators at work on PostgreSQL and Redis, with several workers."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.production.scenes import GATED, QUICK, open_gate, run, starts
from tests.support.browser import browse
from tests.support.live import LiveHub
from tests.support.servers import Redis, need, wait_for

pytestmark = pytest.mark.standalone
MANIFEST = {
    "jobs": {
        "fail": {"kind": "command", "shell": 'echo "$TRIGGERHUB_EXECUTION_ID" >> failures; exit 1'},
        "narrow": GATED | {"limits": {"max_concurrency": 2}},
        "quick": QUICK,
        "slow": {"kind": "command", "command": ["sleep", "600"], "queue": "slow"},
    },
    "triggers": {
        name: {"type": "cron", "job": job, "cron": "0 3 1 1 *"} for name, job in (("a", "narrow"), ("b", "quick"))
    },
}


@pytest.fixture(scope="module")
def hub(tmp_path_factory, postgres):
    need(Redis.program)
    with Redis() as redis, LiveHub(tmp_path_factory.mktemp("operators"), postgres.new_database(), redis.url()) as hub:
        hub.apply(MANIFEST)
        hub.start()
        hub.launch("worker")
        yield hub
        hub.command("verify")


def at_once(hub, path, times=8, **body):
    with ThreadPoolExecutor(times) as pool:
        return Counter(pool.map(lambda _: hub.api.post(path, json=body).status_code, range(times)))


def backfill(hub, trigger, years):
    asked = {"start": f"{2020 - years}-01-01", "end": "2019-12-31", "concurrency": years}
    return hub.api.post(f"triggers/{trigger}/backfill", json=asked).raise_for_status().json()["id"]


def results(hub, trigger):
    def ended():
        (found,) = hub.api.get(f"triggers/{trigger}/backfill").json()["results"]
        return found["status"] != "running" and found["results"]

    return wait_for(ended)


def test_of_eight_redrives_at_once_one_runs(hub):
    letter = hub.ended(run(hub, "fail"))["id"]
    assert at_once(hub, f"executions/{letter}/redrive") == {202: 1, 409: 7}
    (redriven,) = hub.executions(caused_by=letter)
    hub.ended(redriven["id"])
    assert (hub.folder / "failures").read_text().split() == [letter, redriven["id"]]


def test_a_cancelled_backfill_starts_none_of_its_queued_slots(hub):
    id = backfill(hub, "a", years=7)
    wait_for(lambda: sum(bool(starts(hub, each["id"])) for each in hub.executions(job="narrow")) == 2)
    assert at_once(hub, f"triggers/a/backfill/{id}/cancel", times=4) == {200: 4}
    open_gate(hub)
    assert results(hub, "a") == {"success": 2, "cancelled": 5}
    assert len(list(hub.folder.glob("started-*"))) == 2


def test_a_cancel_that_races_the_workers_counts_each_slot_once(hub):
    hub.api.post(f"triggers/b/backfill/{backfill(hub, 'b', years=45)}/cancel").raise_for_status()
    counted = Counter(results(hub, "b"))
    ran = Counter("success" if each["attempts"] else "cancelled" for each in hub.executions(job="quick"))
    assert counted == ran and counted.total() == 45


def test_the_workers_page_follows_each_worker_and_its_work(hub):
    third = hub.launch("worker", "--queues", "slow")
    slow = run(hub, "slow")
    with browse(hub) as page:
        page.goto("/workers/")
        workers = page.locator("#processes tbody tr", has=page.locator("th", has_text="worker"))
        expect(workers).to_have_count(3)
        expect(page.locator(f"#running #run-{slow}")).to_be_visible(timeout=30_000)
        expect(workers.filter(has_text="1 of")).to_have_count(1)
        hub.api.post(f"executions/{slow}/stop").raise_for_status()
        expect(page.locator("#running")).to_contain_text("Nothing is running.")
        third.terminate()
        expect(workers).to_have_count(2)
