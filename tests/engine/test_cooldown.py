import pytest

from triggerhub.engine.admission import holding

pytestmark = pytest.mark.django_db(transaction=True)

JOB = {"kind": "command", "command": ["true"], "parameters": {"n": {"type": "integer", "default": 0}}}


def manual(hub, job=JOB, **keys):
    hub.apply({"jobs": {"job": job}, "triggers": {"t": {"type": "manual", "job": "job", **keys}}})


def fire(hub, *numbers):
    return [hub.fire("t", arguments={"n": n}).counter for n in numbers]


def remaining(hub):
    return hub.api.get("triggers/monitoring/t").json()["cooldown_remaining_seconds"]


def test_the_cooldown_starts_when_the_execution_ends(hub):
    manual(hub, cooldown_seconds=60)
    fire(hub, 1)
    hub.advance("5m")
    assert remaining(hub) == 0
    hub.end()
    assert remaining(hub) == 60


def test_failures_double_the_cooldown_up_to_its_limit_and_a_success_resets_it(hub):
    manual(hub, cooldown_seconds=10, max_cooldown=50)
    waits = []
    for status in ["failed"] * 5 + ["success", "failed"]:
        fire(hub, 1)
        hub.end(status=status)
        waits.append(remaining(hub))
        hub.advance(waits[-1])
    assert waits == [10, 20, 40, 50, 50, 10, 10]


def test_a_failure_can_start_no_cooldown(hub):
    manual(hub, cooldown_seconds=10, cooldown_on_failure=False)
    fire(hub, 1, 2)
    hub.end(status="failed")
    assert hub.verdicts("t") == ["queued", "queued"]
    assert hub.trigger("t").failures == 1


def test_what_was_held_when_the_cooldown_ended_runs_in_order_and_the_next_cooldown_follows_it(hub):
    manual(hub, cooldown_seconds=60)
    assert fire(hub, 1, 2) == ["queued", "held.running"]
    hub.end()
    assert fire(hub, 3) == ["held.cooldown"]
    hub.advance("60s")
    assert fire(hub, 4) == ["held.running"]
    assert hub.arguments("job", "n") == [1, 2]
    hub.end()
    assert (hub.arguments("job", "n"), remaining(hub)) == ([1, 2, 3], 0)
    hub.end()
    assert (hub.arguments("job", "n"), remaining(hub)) == ([1, 2, 3], 60)
    hub.advance("60s")
    assert hub.arguments("job", "n") == [1, 2, 3, 4]


def test_a_failure_interrupts_the_held_events(hub):
    manual(hub, cooldown_seconds=60)
    fire(hub, 1, 2, 3)
    hub.end()
    hub.advance("60s")
    hub.end(status="failed")
    assert (hub.verdicts("t")[2], remaining(hub)) == ("held.cooldown", 60)


def test_an_event_does_not_overtake_held_ones_while_the_scheduler_is_away(hub):
    manual(hub, cooldown_seconds=60)
    fire(hub, 1, 2)
    hub.end()
    hub.jump("2m")
    assert fire(hub, 3) == ["held.running"]
    assert hub.arguments("job", "n") == [1, 2]


def test_only_bare_pings_are_merged(hub):
    manual(hub, cooldown_seconds=60)
    for request in ({}, {}, {"event_id": "a"}, {"arguments": {"n": 1}}, {}, {}):
        hub.fire("t", **request)
    assert hub.verdicts("t") == ["queued", "skipped.merged", *["held.running"] * 2, "skipped.merged", "held.running"]


@pytest.mark.parametrize(
    ("policy", "verdicts", "ran"),
    [
        ("latest", ["queued", "skipped.superseded", "skipped.superseded", "queued"], [1, 4]),
        ("skip", ["queued", "skipped.running", "skipped.cooldown", "skipped.cooldown"], [1]),
        ("allow", ["queued"] * 4, [1, 2, 3, 4]),
    ],
)
def test_when_busy(hub, policy, verdicts, ran):
    manual(hub, cooldown_seconds=60, when_busy=policy)
    fire(hub, 1, 2)
    hub.end()
    fire(hub, 3, 4)
    assert 4 not in hub.arguments("job", "n")
    hub.advance("60s")
    assert (hub.verdicts("t"), hub.arguments("job", "n")) == (verdicts, ran)


def test_a_reset_ends_the_cooldown_forgets_failures_and_releases(hub):
    manual(hub, cooldown_seconds=60)
    fire(hub, 1, 2, 3)
    hub.end(status="failed")
    assert hub.api.post("triggers/t/reset-cooldown").status_code == 200
    hub.end()
    assert (hub.arguments("job", "n"), hub.trigger("t").failures) == ([1, 2, 3], 0)


def test_force_passes_a_cooldown(hub):
    manual(hub, cooldown_seconds=60)
    fire(hub, 1)
    hub.end()
    assert hub.fire("t", force=True).status == "queued"


def test_force_also_passes_the_cooldown_after_the_execution_that_it_waited_for(hub):
    manual(hub, cooldown_seconds=60)
    fire(hub, 1)
    assert hub.fire("t", arguments={"n": 2}, force=True).counter == "held.running"
    fire(hub, 3)
    hub.end()
    hub.end()
    assert hub.verdicts("t") == ["queued", "queued", "held.cooldown"]


def test_a_delay_holds_each_event_for_its_own_time(hub):
    manual(hub, delay="1m")
    assert hub.api.post("triggers/t/fire").json()["until"].startswith("2027-03-01T12:01:00")
    hub.advance("30s")
    fire(hub, 2)
    hub.advance("31s")
    assert hub.verdicts("t") == ["queued", "held.delay"]
    hub.advance("30s")
    assert hub.verdicts("t") == ["queued", "queued"]


def test_a_window_holds_events_until_it_opens(hub):
    manual(hub, window={"from": "22:00", "to": "06:00"})
    assert fire(hub, 1, 2) == ["held.window"] * 2
    hub.advance("9h59m")
    assert not hub.executions()
    hub.advance("1m")
    assert hub.arguments("job", "n") == [1, 2]


def test_a_held_event_runs_the_job_as_it_is_then_or_is_a_dead_letter(hub):
    manual(hub, delay="1m")
    fire(hub, 1, 2)
    manual(
        hub,
        JOB | {"parameters": {"n": {"type": "integer", "enum": [2], "default": 2}, "new": {"default": "x"}}},
        delay="1m",
    )
    hub.advance("61s")
    letter, fitting = hub.executions()
    assert (letter.status, letter.dead_letter, letter.attempts) == ("failed", True, 0)
    assert "no longer fits" in letter.details["error"]
    assert fitting.arguments == {"n": 2, "new": "x"}
    assert hub.trigger("t").failed
    fire(hub, 2)
    assert not hub.trigger("t").failed


def test_a_trigger_can_pause_itself_after_failures(hub):
    manual(hub, pause_after_failures=2)
    for status in ("failed", "success", "failed", "failed"):
        assert fire(hub, 1) == ["queued"]
        hub.end(status=status, error="No luck.")
    assert fire(hub, 1) == ["refused.disabled"]
    assert "paused itself after 2 failures in a row: No luck." in hub.api.get("triggers/monitoring/t").json()["why"]


def test_a_shortened_delay_applies_to_new_events_at_once(hub):
    manual(hub, delay="1h")
    fire(hub, 0)
    manual(hub, delay="10s")
    for n in (1, 2):
        fire(hub, n)
        hub.advance("6s")
    hub.advance("6s")
    assert hub.arguments("job", "n") == [1, 2]


def test_many_held_events_are_all_released(hub, monkeypatch):
    monkeypatch.setattr(holding, "MOST_RELEASED", 3)
    manual(hub, window={"from": "13:00", "to": "14:00"})
    fire(hub, *range(10))
    hub.advance("61m")
    assert hub.arguments("job", "n") == list(range(10))
