import pytest
from django.db.models import Q

from triggerhub.engine.runs import claims
from triggerhub.engine.store.transactions import writing
from triggerhub.models import Execution, Rank

pytestmark = pytest.mark.django_db(transaction=True)

JOB = {"kind": "command", "command": ["true"], "parameters": {"n": {"type": "integer", "default": 0}}}


@pytest.fixture
def chain(hub):
    def apply(**job):
        downstream = {
            "type": "upstream",
            "job": "next",
            "upstreams": [{"job": "job", "statuses": ["success", "failed"]}],
        }
        hub.apply(
            {
                "jobs": {"job": JOB | job, "next": JOB},
                "triggers": {"t": {"type": "manual", "job": "job"}, "after": downstream},
            }
        )

    return apply


def shown(hub, execution):
    return hub.api.get(f"executions/{execution.id}").json()


def lose(hub):
    """Fire, claim, and let the lease run out."""
    hub.fire("t")
    (claimed,) = hub.claim()
    hub.advance("20s")
    return claimed


def test_retries_wait_twice_as_long_each_time_and_end_as_a_dead_letter(hub, chain):
    chain(retry={"attempts": 4, "delay": "10s", "max_delay": "30s"})
    hub.fire("t")
    for wait in (10, 20, 30):
        hub.end("job", "failed")
        assert not hub.executions("next")
        hub.advance(wait - 1)
        assert not hub.claim()
        hub.advance("1s")
    ended = hub.end("job", "failed", error="Still no luck.")
    assert (ended.status, ended.attempts, ended.dead_letter, len(hub.executions("next"))) == ("failed", 4, True, 1)
    steps = [step["step"] for step in hub.api.get(f"executions/{ended.id}/trace").json()["steps"]]
    assert steps == ["received", "accepted", *["started", "attempt_ended"] * 3, "started", "completed"]


def test_a_slot_that_fails_without_retries_is_no_dead_letter(hub):
    hub.apply({"jobs": {"job": JOB}, "triggers": {"t": {"type": "interval", "job": "job", "every": "1m"}}})
    hub.advance("61s")
    assert not hub.end(status="failed").dead_letter


def test_an_execution_runs_its_job_as_it_was_when_it_was_queued(hub, chain):
    chain(command=["echo", "old"])
    old = hub.run("job")
    chain(command=["echo", "new"])
    hub.work()
    assert old.log() == "old\n"


def test_max_concurrency_lets_executions_through_in_order(hub, chain):
    chain(limits={"max_concurrency": 2})
    for n in range(5):
        hub.run("job", n=n)
    first, _ = hub.claim()
    hub.finish(first, "stopped")
    assert [execution.arguments["n"] for execution in hub.claim()] == [2]
    chain(limits={"max_concurrency": 9})
    assert [execution.arguments["n"] for execution in hub.claim()] == [3, 4]


def test_a_flood_of_one_job_does_not_starve_another(hub):
    hub.apply({"jobs": {"flood": JOB, "other": JOB}})
    for _ in range(150):
        hub.run("flood")
    hub.run("other")
    hub.run("other")
    rooms = [claims.Room(Rank.ORDINARY, 4), claims.Room(Rank.ALONE, 8)]
    with writing():
        assert [run.job_name for run in claims.claim("w", Q(), rooms, hub.clock.now())] == ["flood"] * 4 + ["other"]
    assert [execution.job_name for execution in hub.claim(200)] == ["flood"] * 96 + ["other"]


def test_a_repeated_result_changes_nothing(hub, chain):
    chain()
    hub.fire("t")
    (claimed,) = hub.claim()
    hub.finish(claimed)
    hub.finish(claimed, "failed")
    assert (shown(hub, claimed)["status"], len(hub.executions("next"))) == ("success", 1)


def test_a_vanished_worker_leaves_its_execution_uncertain(hub, chain):
    chain(retry={"attempts": 3})
    lost = shown(hub, lose(hub))
    assert (lost["status"], lost["dead_letter"], lost["attempts"]) == ("uncertain", True, 1)
    assert not hub.executions("next")
    assert hub.api.get("triggers/monitoring/stats").json()["failed_triggers"] == 1


def test_an_outage_alone_makes_nothing_uncertain(hub, chain):
    chain()
    hub.fire("t")
    (claimed,) = hub.claim()
    hub.tick()
    hub.jump("40s")
    hub.advance("2s")
    with writing():
        claims.renew("tester", [claimed.id])
    hub.advance("12s")
    assert shown(hub, claimed)["status"] == "running"


def test_a_late_result_settles_it(hub, chain):
    chain()
    claimed = lose(hub)
    hub.finish(claimed, outputs={"rows": 3})
    settled = shown(hub, claimed)
    assert (settled["status"], settled["dead_letter"], settled["outputs"]) == ("success", False, {"rows": 3})
    assert (len(hub.executions("next")), hub.trigger("t").failures, hub.trigger("t").recent) == (1, 0, "s")


@pytest.mark.parametrize("action", ["redrive", "resolve"])
def test_a_late_result_is_ignored_after_a_person_has_acted(hub, chain, action):
    chain()
    claimed = lose(hub)
    assert hub.api.post(f"executions/{claimed.id}/{action}").status_code in (200, 202)
    hub.finish(claimed)
    assert (shown(hub, claimed)["status"], shown(hub, claimed)["dead_letter"]) == ("uncertain", False)


def test_an_idempotent_job_is_run_again_a_bounded_number_of_times(hub, chain):
    chain(idempotent=True)
    first = lose(hub)
    (second,) = hub.claim()
    hub.finish(first)  # The frozen worker wakes, and must not overwrite the later attempt.
    assert (shown(hub, second)["status"], second.attempts) == ("running", 2)
    hub.advance("20s")
    while hub.claim():
        hub.advance("20s")
    assert (shown(hub, first)["status"], shown(hub, first)["attempts"]) == ("uncertain", 4)


def test_resolving_as_a_success_starts_the_downstream(hub, chain):
    chain()
    claimed = lose(hub)
    resolved = hub.api.post(f"executions/{claimed.id}/resolve", {"status": "success", "outputs": {"a": 1}}).json()
    assert (resolved["status"], resolved["outputs"], len(hub.executions("next"))) == ("success", {"a": 1}, 1)
    assert hub.api.post(f"executions/{claimed.id}/resolve").status_code == 409


def test_dead_letters_are_listed_redriven_and_dismissed(hub):
    hub.apply({"jobs": {"job": JOB}, "triggers": {"t": {"type": "manual", "job": "job", "cooldown_seconds": 1}}})
    for n in range(3):
        hub.fire("t", arguments={"n": n})
        hub.end(status="failed")
        hub.advance("2s" if n < 2 else "0s")
    newest, *older = [letter["id"] for letter in hub.api.results("executions", dead_letter="true")]
    assert hub.api.post(f"executions/{newest}/dismiss").json()["status"] == "failed"
    answers = hub.api.post("executions/redrive", {"ids": older}).json()["results"]
    assert [answer["status"] for answer in answers] == ["queued", "queued"]
    assert hub.arguments("job", "n") == [0, 1, 2, 0, 1]
    assert str(hub.executions()[-1].caused_by_id) == older[0]
    assert hub.api.results("executions", dead_letter="true") == []
    assert hub.api.post(f"executions/{answers[0]['execution_id']}/redrive").status_code == 409


def test_a_queued_execution_is_stopped_at_once_and_makes_room(hub, chain):
    chain(limits={"max_concurrency": 1})
    first, blocked, last = (hub.run("job") for _ in range(3))
    for execution in (blocked, first):
        assert hub.api.post(f"executions/{execution.id}/stop").json()["status"] == "stopped"
    assert hub.claim() == [last]
    assert hub.api.post(f"executions/{first.id}/stop").status_code == 409


def test_a_stopped_execution_is_not_retried(hub, chain):
    chain(retry={"attempts": 3})
    hub.run("job")
    (claimed,) = hub.claim()
    hub.api.post(f"executions/{claimed.id}/stop")
    hub.finish(claimed, "failed")
    assert Execution.objects.get(pk=claimed.id).finished


def test_redrives_that_have_to_wait_are_never_superseded(hub):
    schedule = {"type": "interval", "job": "job", "every": "1h", "limits": {"max_concurrency": 1}}
    hub.apply({"jobs": {"job": JOB}, "triggers": {"t": schedule}})
    ids = []
    for n in range(4):
        hub.fire("t", arguments={"n": n})
        ids.append(str(hub.end(status="uncertain").id))
    hub.api.post("executions/redrive", {"ids": ids})
    hub.work()
    assert hub.arguments("job", "n") == [0, 1, 2, 3] * 2


def test_resolving_an_old_execution_does_not_make_a_failing_trigger_healthy(hub, chain):
    chain()
    for _ in range(3):
        hub.fire("t")
        hub.end("job", "failed")
    hub.api.post(f"executions/{hub.executions('job')[0].id}/resolve", {"status": "success"})
    assert (hub.trigger("t").failures, hub.trigger("t").last_status, hub.job("job").last_status) == (
        3,
        "failed",
        "failed",
    )
