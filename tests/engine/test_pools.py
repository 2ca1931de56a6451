"""Limits that jobs share."""

import random

import pytest
from django.db.models import Q

from triggerhub.actions import executions
from triggerhub.config.export import export
from triggerhub.engine.runs import claims
from triggerhub.values.errors import Conflict, Invalid
from triggerhub.values.roles import COMMAND_LINE

JOB = {"kind": "command", "command": ["true"], "pool": "shared"}


def define(hub, pool, **more):
    jobs = {"a": JOB | more, "b": JOB, "free": JOB | {"pool": None}}
    hub.apply({"pools": {"shared": pool}, "jobs": jobs, "triggers": {"t": {"type": "manual", "job": "b"}}})


def names(claimed):
    return [execution.job_name for execution in claimed]


def test_a_size_holds_across_jobs_in_order_of_arrival(hub):
    define(hub, {"size": 2})
    for job in ("a", "b", "a", "free", "b"):
        hub.run(job)
    first = hub.claim()
    assert names(first) == ["a", "b", "free"]
    assert hub.claim(worker="other") == []
    hub.finish(first[1])
    assert names(hub.claim()) == ["a"]


def test_a_place_is_kept_for_the_next_in_line_on_another_queue(hub):
    define(hub, {"size": 1}, queue="gpu")
    hub.run("a"), hub.run("b")
    assert hub.claim(wanted=Q(queue="default")) == []
    assert names(hub.claim(wanted=Q(queue="gpu"))) == ["a"]


def test_a_wait_keeps_its_place_and_the_pause_before_a_retry_does_not(hub):
    define(hub, {"size": 1}, retry={"attempts": 2, "delay": "10s"})
    hub.run("a"), hub.run("b"), hub.run("b")
    hub.finish(hub.claim(), "waiting", resume={}, resume_in=5)
    assert hub.claim() == []
    hub.advance("5s")
    hub.end("a", "failed")
    running = hub.claim()
    assert names(running) == ["b"]
    hub.advance("10s")
    assert hub.claim() == []
    hub.finish(running)
    assert names(hub.claim()) == ["a"]


def test_the_place_of_a_dead_worker_and_of_a_stopped_execution_come_back(hub):
    define(hub, {"size": 1})
    _, second, third = hub.run("a"), hub.run("b"), hub.run("b")
    hub.claim()
    executions.stop(COMMAND_LINE, second)
    for _ in range(3):
        hub.advance("15s")
    assert hub.claim() == [third]


def test_a_rate_counts_starts_in_any_period(hub):
    define(hub, {"rate": "3/1m"})
    hub.run("a"), hub.run("a")
    hub.advance("10m")  # Time without a worker saves nothing up.
    hub.finish(hub.claim())
    hub.advance("30s")
    for _ in range(5):
        hub.fire("t")
    hub.finish(claimed := hub.claim())
    assert len(claimed) == 1
    assert "pool shared (3 in 1m): the next start is in 30s" in hub.api.get("triggers/monitoring/t").json()["why"]
    assert round((claims.next_offer(Q(), hub.clock.now()) - hub.clock.now()).total_seconds()) == 30
    hub.advance("29s")
    assert hub.claim() == []
    hub.advance("1s")
    assert len(hub.claim()) == 2


@pytest.mark.parametrize("seed", range(3))
def test_neither_limit_is_ever_exceeded_or_left_unused(hub, seed):
    define(hub, {"size": 3, "rate": "4/5s"}, limits={"max_concurrency": 3})
    dice, line, running, starts, now = random.Random(seed), [], [], [], 0
    for _ in range(120):
        action = dice.choices(["run", "end", "advance"], [3, 3, 2])[0]
        if action == "run":
            line.append(hub.run(dice.choice("ab")))
        elif action == "end" and running:
            hub.finish(running.pop(dice.randrange(len(running))))
        elif action == "advance":
            hub.jump("1s")
            now += 1
        room = min(3 - len(running), 4 - sum(at > now - 5 for at in starts))
        claimed = hub.claim()
        assert sorted(run.id for run in claimed) == [run.id for run in line[:room]]
        line, running, starts = line[room:], running + claimed, starts + [now] * len(claimed)
    assert len(starts) > 10


def test_edits_apply_to_what_is_queued_and_running(hub):
    hub.apply({"jobs": {"a": JOB | {"pool": None}}})
    for _ in range(4):
        hub.run("a")
    hub.claim(1)
    define(hub, {"size": 1})
    assert hub.claim() == []
    define(hub, {"size": 2})
    assert len(hub.claim()) == 1
    hub.apply({"jobs": {"a": JOB | {"pool": None}}}, prune=True)
    assert len(hub.claim()) == 2


def test_the_api_defines_pools_and_shows_who_holds_and_waits(hub):
    assert hub.api.post("pools", {"name": "shared", "size": 5}).status_code == 201
    hub.api.call("PATCH", "pools/shared", {"size": 1})
    hub.apply({"jobs": {"a": JOB, "b": JOB}, "triggers": {"t": {"type": "manual", "job": "b"}}})
    hub.run("a"), hub.fire("t"), hub.claim()
    state = hub.api.get("pools/shared/state").json()
    assert [[run["job"] for run in state[part]] for part in ("holders", "line")] == [["a"], ["b"]]
    assert "pool shared (1 at a time): held by a; it is next" in hub.api.get("triggers/monitoring/t").json()["why"]
    assert export()[0]["pools"] == {"shared": {"size": 1}}
    assert "needed by job 'a'" in hub.api.call("DELETE", "pools/shared").json()["message"]
    assert hub.client("admin", "default").call("PATCH", "pools/shared", {"size": 9}).status_code == 403


def test_a_pool_stays_while_executions_of_a_removed_job_need_it(hub):
    define(hub, {"size": 1})
    hub.run("a")
    with pytest.raises(Conflict, match="needed by execution"):
        hub.apply({"jobs": {}}, prune=True)


@pytest.mark.parametrize(
    ("pool", "job", "cause"),
    [
        ({}, JOB, "size: is required"),
        ({"rate": 10}, JOB, "like 10/1m"),
        ({"rate": "0/1m"}, JOB, "at least one"),
        ({"size": 1}, JOB | {"pool": "shard"}, "unknown pool 'shard'"),
        ({"size": 1}, {"kind": "external", "pool": "shared"}, "another system starts"),
    ],
)
def test_what_makes_no_sense_is_refused(hub, pool, job, cause):
    with pytest.raises(Invalid, match=cause):
        hub.apply({"pools": {"shared": pool}, "jobs": {"a": job}})
