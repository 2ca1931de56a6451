"""Every way of starting, steering and editing work, all at once, on the same few jobs."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

from tests.support.servers import wait_for

CALLERS, CALLS = 8, 60
NAMES = ("a", "b", "c")
JOB = {"kind": "command", "command": ["true"], "limits": {"max_concurrency": 3}}
MANIFEST = {
    "jobs": dict.fromkeys([*NAMES, "joined"], JOB) | {"outside": {"kind": "external"}},
    "triggers": {
        **{name: {"type": "event", "job": name, "events": ["ping"], "when_disabled": "hold"} for name in NAMES},
        "moving": {"type": "upstream", "job": "a", "upstreams": ["outside"]},
        "joined": {"type": "upstream", "job": "joined", "mode": "and", "upstreams": list(NAMES)},
    },
}


def call(api, random, executions):
    """What was asked for, and whether the answer is one that it may get."""
    name, execution = random.choice(NAMES), random.choice(executions[-20:])
    method, path, body, allowed = random.choice(
        [
            *[("POST", f"jobs/{name}/run", None, {202})] * 4,
            ("POST", f"triggers/{name}/fire", None, {202}),
            ("POST", "jobs/outside/report", None, {202}),
            ("PATCH", "triggers/moving", {"job": name}, {200}),
            ("POST", "events", {"type": "ping"}, {202}),
            ("POST", f"triggers/{name}/{random.choice(['enable', 'disable', 'reset-cooldown'])}", None, {200}),
            ("POST", f"executions/{execution}/stop", None, {200, 409}),
            ("POST", f"executions/{execution}/redrive", None, {202, 409}),
            ("POST", "triggers/joined/discard-joins", None, {200}),
            ("PATCH", f"triggers/{name}", {"when_busy": random.choice(["hold", "allow"])}, {200}),
            ("PATCH", f"jobs/{name}", {"limits": {"max_concurrency": random.randint(1, 5)}}, {200}),
        ]
    )
    answer = api.request(method, path, json=body)
    if answer.status_code == 202 and answer.json()["execution_id"]:
        executions.append(answer.json()["execution_id"])
    return "as expected" if answer.status_code in allowed else f"{path}: {answer.status_code} {answer.text}"


def test_nothing_is_wrongly_refused_and_everything_accepted_ends(live):
    live.apply(MANIFEST)
    live.start()
    if live.separate:
        live.launch("worker")
    api = live.api
    executions = [api.post("jobs/a/run").json()["execution_id"]]

    def caller(seed):
        random = Random(seed)
        return Counter(call(api, random, executions) for _ in range(CALLS))

    with ThreadPoolExecutor(CALLERS) as callers:
        assert sum(callers.map(caller, range(CALLERS)), Counter()) == {"as expected": CALLERS * CALLS}
    for name in NAMES:
        api.post(f"triggers/{name}/enable")
    wait_for(lambda: not any(row["held"] or row["running"] for row in api.get("triggers/monitoring").json()["results"]))
    wait_for(lambda: not live.executions(status="queued") + live.executions(status="running"))
    assert set(executions) <= {execution["id"] for execution in live.executions()}
    assert live.json("verify")["problems"] == []
