"""A clock that jumps, and runs that take too long."""

from datetime import timedelta

import pytest

from triggerhub.engine.admission import gate
from triggerhub.engine.runs import claims
from triggerhub.engine.store.transactions import writing
from triggerhub.engine.timers.scheduler import Scheduler

pytestmark = pytest.mark.django_db(transaction=True)

MANIFEST = """
    jobs:
      job: {kind: command, command: ["true"], parameters: {event: {type: object, default: {}}}}
      retried: {kind: command, command: ["true"], retry: {attempts: 2, delay: 10s}}
      alert: {kind: command, command: ["true"], queue: alerts, parameters: {message: {}}}
    triggers:
      t: {type: interval, every: 1h, job: job, map: {event: $}}
      cooling: {type: manual, job: retried, cooldown_seconds: 60}
      alert: {type: event, events: [execution.overdue], job: alert, map: {message: $.message}}
"""


def hours(hub):
    return [event["scheduled_time"][8:13] for event in hub.arguments("job", "event")]


@pytest.mark.parametrize("restarted", [False, True])
def test_everything_goes_on_when_a_clock_that_was_a_day_ahead_is_corrected(hub, restarted):
    hub.apply(MANIFEST)
    hub.advance("61m")
    hub.work()
    hub.jump("1d")
    hub.tick()
    hub.fire("cooling")
    hub.work()
    hub.fire("cooling")
    retried = hub.run("retried")
    hub.end("retried", "failed")

    hub.clock.time -= timedelta(days=1)
    if restarted:
        hub.scheduler = Scheduler()
    hub.advance("61s")
    hub.work()
    retried.refresh_from_db()
    assert (retried.status, hub.verdicts("cooling")) == ("success", ["queued", "queued"])
    for _ in range(25):
        hub.advance("1h")
        hub.work()
    assert hours(hub) == [f"01T{hour}" for hour in range(13, 24)] + [f"02T{hour:02}" for hour in range(15)]
    assert hub.verdicts("t").count("refused.replay") == 1  # The slot that ran early.
    assert hub.arguments("job", "event")[1]["last_success_time"] == "2027-03-01T13:00:00Z"


def test_a_small_step_back_repeats_no_slot(hub):
    hub.apply(MANIFEST)
    hub.advance("3610s")
    hub.clock.time -= timedelta(seconds=30)
    hub.advance("1m")
    assert hub.verdicts("t") == ["queued"]


def every_slot(cron):
    trigger = {"type": "cron", "job": "job", "cron": cron, "catch_up": "all"}
    return {"jobs": {"job": {"kind": "command", "command": ["true"]}}, "triggers": {"t": trigger}}


def run_ahead_and_return(hub):
    """Runs three slots early."""
    hub.apply(every_slot("0 * * * *"))
    hub.jump("3h")
    hub.tick()
    hub.work()
    hub.clock.time -= timedelta(hours=3)
    hub.scheduler = Scheduler()
    hub.tick()


def test_an_edit_does_not_repeat_a_due_slot_that_ran_early(hub):
    run_ahead_and_return(hub)
    hub.jump("1h")
    hub.apply(every_slot("0 0 * * *"))
    assert sorted(hub.verdicts("t")) == [*["queued"] * 3, "refused.replay"]


def test_a_scheduler_that_has_not_seen_the_step_back_repeats_no_slot(hub):
    other = hub.scheduler
    run_ahead_and_return(hub)
    hub.jump("1h")
    other._attend_due(hub.clock.now() + timedelta(hours=2))  # Its pass began before the step.
    assert sorted(hub.verdicts("t")) == [*["queued"] * 3, "refused.replay"]


def test_an_edit_after_a_small_step_back_repeats_no_slot(hub):
    hub.apply(every_slot("0 * * * *"))
    hub.advance("3610s")
    hub.work()
    hub.clock.time -= timedelta(seconds=30)
    hub.apply(every_slot("0,30 * * * *"))
    hub.advance("1m")
    assert hub.verdicts("t") == ["queued", "refused.replay"]


def test_a_backtest_leaves_the_ids_of_real_history_in_order(hub):
    hub.apply(MANIFEST)
    hub.fire("cooling")
    hub.api.post("triggers/cooling/backtest", {"delay": "30s"})
    assert hub.run("job").id.time == pytest.approx(hub.clock.now().timestamp() * 1000, abs=10)


def keep_running(hub, execution, minutes):
    for _ in range(minutes):
        hub.jump("1m")
        with writing():
            claims.renew("tester", [execution.id])
        hub.tick()


@pytest.mark.parametrize(("usual", "limit"), [(None, 60), (0, 5), (4, 12)])
def test_a_run_that_lasts_far_longer_than_usual_is_overdue_once(hub, usual, limit):
    hub.apply(MANIFEST)
    if usual is not None:
        hub.run("retried")
        (earlier,) = hub.claim()
        keep_running(hub, earlier, usual)
        hub.finish(earlier)
    hub.fire("cooling")
    (hung,) = hub.claim()
    keep_running(hub, hung, limit - 1)
    assert hub.executions("alert") == []
    keep_running(hub, hung, 4)
    (message,) = hub.arguments("alert", "message")
    assert message.startswith("Job retried has been running for")
    assert hub.api.get(f"executions/{hung.id}").json()["overdue"]
    assert "far longer than usual" in hub.api.get("triggers/monitoring/cooling").json()["why"]


def test_keys_and_rates_follow_a_clock_that_is_set_back(hub):
    job = {"kind": "command", "command": ["true"], "pool": "api", "parameters": {"customer": {"default": "a"}}}
    trigger = {"type": "manual", "job": "sync", "per": ["customer"], "cooldown_seconds": 60}
    hub.apply({"pools": {"api": {"rate": "1/2m"}}, "jobs": {"sync": job}, "triggers": {"t": trigger}})
    hub.jump("1d")
    hub.tick()
    hub.fire("t")
    hub.end()
    assert hub.fire("t").reason == "cooldown"
    hub.clock.time -= timedelta(days=1)
    hub.advance("50s")
    assert hub.trigger("t").held == 1
    hub.advance("20s")
    assert (hub.verdicts("t"), hub.claim()) == (["queued", "queued"], [])
    hub.advance("1m")
    hub.end()
    hub.advance("2m")
    assert not hub.trigger("t").keys.exists()


def test_a_jump_ahead_while_a_slot_is_decided_ends_no_healthy_run(hub, monkeypatch):
    hub.apply("""
        jobs: {job: {kind: command, command: ["true"]}, long: {kind: command, command: ["true"]}}
        triggers: {t: {type: interval, job: job, every: 10s}}
    """)
    running = hub.run("long")
    hub.claim()
    hub.advance("9s")
    decide = gate.decide

    def decide_and_jump(*arguments):
        monkeypatch.setattr(gate, "decide", decide)
        hub.jump("90s")
        return decide(*arguments)

    monkeypatch.setattr(gate, "decide", decide_and_jump)
    hub.advance("1s")
    running.refresh_from_db()
    assert (gate.decide is decide, running.status) == (True, "running")
