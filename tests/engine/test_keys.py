"""`per`: a trigger's pacing, counted for each value of some arguments."""

import random

import pytest

from tests.engine.test_model import COOLDOWN, LONGEST, Model
from triggerhub.ledger.backtest import backtest
from triggerhub.models import TriggerKey
from triggerhub.values.errors import Invalid

JOB = {"kind": "command", "command": ["true"], "parameters": {"customer": {}, "n": {"type": "integer", "default": 0}}}
TRIGGER = {"type": "event", "events": ["e"], "job": "job", "map": {"customer": "$.customer", "n": "$.n"}}


def define(hub, **settings):
    trigger = TRIGGER | {"per": ["customer"], "cooldown_seconds": 60} | settings
    hub.apply({"jobs": {"job": JOB}, "triggers": {"t": trigger}})


def send(hub, customer, n=0):
    answer = hub.api.post("events", {"type": "e", "payload": {"customer": customer, "n": n}}).json()
    return ".".join(filter(None, [answer["status"], answer["reason"]]))


def keys(hub, **query):
    return {key["values"].get("customer"): key for key in hub.api.results("triggers/t/keys", **query)}


def cards(hub):
    stats, (row,) = hub.api.get("triggers/monitoring/stats").json(), hub.api.results("triggers/monitoring")
    assert bool(row["cooldown_remaining_seconds"]) == stats["in_cooldown"] == bool(keys(hub, state="cooling"))
    return stats["failed_triggers"], stats["in_cooldown"], row["status"]


def test_one_customers_failure_holds_back_no_other(hub):
    define(hub)
    assert [send(hub, customer) for customer in "aab"] == ["queued", "held.running", "queued"]
    hub.end(status="failed")
    hub.end()
    assert send(hub, "c") == "queued"
    hub.end()
    assert cards(hub) == (1, 1, "failed")
    assert list(keys(hub, state="failing")) == list(keys(hub, q='"a"')) == ["a"]
    why = hub.api.get("triggers/monitoring/t").json()["why"]
    assert "The first, for customer=a, waits another 1m. Its key is cooling down after a failure." in why
    assert "Its keys: 3 cooling, 1 failing, 1 holding." in why


def test_resetting_one_key_and_all(hub):
    define(hub)
    for customer in "abab":
        send(hub, customer)
    hub.end()
    hub.end(status="failed")
    assert hub.api.post("triggers/t/reset-cooldown", {"key": keys(hub)["b"]["id"]}).status_code == 200
    assert hub.arguments("job", "customer") == list("abb")
    assert hub.api.post("triggers/t/reset-cooldown", {"key": "0" * 32}).status_code == 404
    hub.end()
    hub.api.post("triggers/t/reset-cooldown")
    assert hub.arguments("job", "customer") == list("abba")
    assert cards(hub) == (0, 0, "active")


def test_idle_keys_leave_nothing_behind(hub):
    define(hub)
    send(hub, "a"), send(hub, "b")
    hub.end(status="failed")
    hub.end()
    hub.advance("62s")
    assert [key.values for key in TriggerKey.objects.all()] == [{"customer": "a"}]
    hub.advance("1d")
    assert not TriggerKey.objects.exists()
    assert (hub.trigger("t").due_at, cards(hub)) == (None, (0, 0, "active"))


def test_concurrency_and_a_pause_count_by_key(hub):
    define(hub, cooldown_seconds=0, limits={"max_concurrency": 2}, when_disabled="hold")
    assert [send(hub, customer) for customer in "aaab"] == ["queued", "queued", "held.capacity", "queued"]
    hub.api.post("triggers/t/disable")
    assert send(hub, "c") == "held.disabled"
    hub.finish(hub.claim())
    hub.api.post("triggers/t/enable")
    assert sorted(run.arguments["customer"] for run in hub.claim()) == ["a", "c"]


def test_an_edit_sorts_what_is_held_and_running_into_the_new_keys(hub):
    define(hub, per=[])
    for customer in "aabb":
        send(hub, customer)
    define(hub)
    assert hub.arguments("job", "customer") == list("ab")
    hub.check_books()
    define(hub, per=[], cooldown_seconds=0, when_busy="hold")
    hub.work()
    assert (hub.arguments("job", "customer"), TriggerKey.objects.count()) == (list("abab"), 0)


def test_a_backfill_keeps_its_concurrency_across_keys(hub):
    daily = {"type": "cron", "cron": "0 0 * * *", "job": "job", "per": ["customer"]}
    hub.apply({"jobs": {"job": JOB}, "triggers": {"t": daily | {"map": {"customer": "$.scheduled_time"}}}})
    hub.api.post("triggers/t/backfill", {"start": "2027-01-01", "end": "2027-01-05", "concurrency": 2})
    assert len(hub.executions()) == 2
    hub.work()
    assert len(hub.executions()) == 5


def test_a_backtest_shows_what_keys_would_have_done(hub):
    define(hub, per=[], when_busy="skip")
    for customer in "abca":
        send(hub, customer)
        hub.work()
    trigger = hub.trigger("t")
    result = backtest(
        trigger, trigger.settings.model_copy(update={"per": ["customer"], "when_busy": "hold"}), trigger.job
    )
    assert (result.firings_before, result.firings_after) == (1, 4)


def test_a_key_must_be_a_parameter(hub):
    with pytest.raises(Invalid, match="per: the job has no parameter 'custome'"):
        define(hub, per=["custome"])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("policy", ["hold", "latest", "skip", "allow"])
def test_each_key_behaves_like_the_model_of_a_trigger_of_its_own(hub, policy, seed):
    define(hub, cooldown_seconds=COOLDOWN, max_cooldown=LONGEST, when_busy=policy)
    models, dice, running = {name: Model(policy) for name in "xyz"}, random.Random(seed), []
    for step in range(120):
        action, name = dice.choices(["send", "end", "advance", "reset"], [10, 8, 4, 1])[0], dice.choice("xyz")
        running += hub.claim()
        if action == "send":
            models[name].send("a", name, step, step)
            assert send(hub, name, step) == models[name].send("b", name, step, step), step
        elif action == "end" and running:
            run, failed = running.pop(dice.randrange(len(running))), dice.random() < 0.3
            hub.finish(run, "failed" if failed else "success")
            models[run.arguments["customer"]].end(failed)
        elif action == "advance":
            hub.advance(seconds := dice.choice([1, 3, 10]))
            for model in models.values():
                model.advance(seconds)
        elif action == "reset" and (key := keys(hub).get(name)):
            hub.api.post("triggers/t/reset-cooldown", {"key": key["id"]})
            models[name].failures = 0
            models[name].end_cooldown()
        for claimed in running:  # No worker renews these leases.
            type(claimed).objects.filter(pk=claimed.pk).update(lease_until=hub.clock.time.replace(year=2030))
        trigger = hub.trigger("t")
        assert trigger.held == sum(len(model.held) for model in models.values()), step
        assert trigger.failing_keys == sum(bool(model.failures) for model in models.values()), step
        assert trigger.cooling_down(hub.clock.time) == any(model.cooldown_ends for model in models.values()), step
    for name, model in models.items():
        started = [run.arguments["n"] for run in hub.executions() if run.arguments["customer"] == name]
        assert started == [n for _, n, _ in model.started] != []


def test_a_fan_out_is_one_firing_of_its_key_and_its_items_share_a_pool(hub):
    fan = TRIGGER | {"for_each": "$.n", "map": {"customer": "$.event.customer", "n": "$.item"}, "when_busy": "hold"}
    manifest = {"pools": {"p": {"size": 2}}, "jobs": {"job": JOB | {"pool": "p"}}}
    with pytest.raises(Invalid, match="'n' differs by item"):
        hub.apply(manifest | {"triggers": {"t": fan | {"per": ["n"]}}})
    hub.apply(manifest | {"triggers": {"t": fan | {"per": ["customer"]}}})
    assert [send(hub, customer, [1, 2]) for customer in "aab"] == ["queued", "held.running", "queued"]
    failed, other = hub.claim()
    hub.finish(failed, "failed"), hub.finish(other)
    hub.work()
    assert hub.verdicts("t") == ["queued"] * 3
    assert hub.api.post(f"executions/{failed.id}/redrive").status_code == 202
    assert keys(hub)["a"]["running"] == 1
    hub.work()
    assert keys(hub) == {}
