"""The web server answers runs, fires and events without their views, and the answers are the same."""

import httpx
import pytest

from tests.support.servers import LOOPBACK, wait_for

MANIFEST = {
    "jobs": {
        "job": {"kind": "command", "shell": "true", "parameters": {"n": {"type": "integer", "default": 0}}},
        "outside": {"kind": "external"},
    },
    "triggers": {
        "by-hand": {"type": "manual", "job": "job"},
        "nightly": {"type": "cron", "job": "job", "cron": "0 0 29 2 *"},
        "heard": {"type": "event", "job": "job", "events": ["order.made"], "map": {"n": "$.n"}},
    },
}
QUICK = [
    ("jobs/job/run", {"arguments": {"n": 1}}),
    ("jobs/job/run", {"arguments": {"n": "one"}}),
    ("triggers/by-hand/fire", {}),
    ("triggers/nightly/fire", {}),
    ("events", {"type": "order.made", "payload": {"n": 2}}),
    ("events", [{"type": "order.made", "payload": {"n": 3}}, {"type": "order.made", "payload": {}}]),
]
UNUSUAL = [
    ("jobs/jb/run", {}),
    ("jobs/other:job/run", {}),
    ("jobs/outside/run", {}),
    ("jobs/job/run", {"argument": {}}),
    ("triggers/by-hand/fire", {"dry_run": True}),
    ("events", [{"type": "order.made", "payload": {"n": 4}}, {"type": "order.lost"}]),
    ("events", {"type": "execution.failed"}),
    ("events", []),
]


@pytest.fixture
def operator(live):
    live.apply(MANIFEST)
    live.apply({"namespace": "other", "jobs": MANIFEST["jobs"]})
    token = live.command("token", "create", "ci", "--role", "operator", "--namespace", "default").stdout.strip()
    live.start()
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=f"{live.url}/api/v1/", headers=headers, **LOOPBACK) as client:
        client.get("jobs").raise_for_status()
        yield client


def by_a_view(response):
    return "Allow" in response.headers


def without_ids(data):
    if isinstance(data, list):
        return [without_ids(item) for item in data]
    if isinstance(data, dict):
        return {key: bool(value) if key.endswith("_id") else without_ids(value) for key, value in data.items()}
    return data


def test_the_answers_are_those_of_the_views(operator):
    def post_when_idle(place, body):
        wait_for(lambda: all(run["finished_at"] for run in operator.get("executions").json()["results"]))
        return operator.post(place, json=body)

    for place, body in QUICK + UNUSUAL:
        first, second = post_when_idle(place, body), post_when_idle(f"{place}/", body)
        assert (by_a_view(first), by_a_view(second)) == ((place, body) in UNUSUAL, True)
        assert (first.status_code, without_ids(first.json())) == (second.status_code, without_ids(second.json()))


def test_a_change_by_another_process_counts_at_once(live, operator):
    event = {"type": "order.made", "payload": {"n": 1}}
    assert len(operator.post("events", json=event).json()["results"]) == 1
    live.apply({"triggers": {"also": MANIFEST["triggers"]["heard"]}})
    assert [result["trigger"] for result in operator.post("events", json=event).json()["results"]] == ["heard", "also"]
    live.command("token", "revoke", "ci")
    assert [operator.post(place, json=body).status_code for place, body in QUICK] == [401] * len(QUICK)
