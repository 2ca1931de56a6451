"""Debounce and batches."""

import random

import pytest

from triggerhub.actions import redriving, triggers
from triggerhub.ledger.backtest import backtest
from triggerhub.values.errors import Invalid
from triggerhub.values.roles import COMMAND_LINE

PARAMETERS = {"file": {"type": "array", "default": []}, "customer": {"default": "a"}}
JOB = {"kind": "command", "command": ["true"], "parameters": PARAMETERS}
TRIGGER = {"type": "event", "events": ["e"], "job": "job", "map": {"file": "$.file", "customer": "$.customer"}}
BATCH = {"size": 3, "wait": "1m", "collect": ["file"]}


def define(hub, **settings):
    hub.apply({"jobs": {"job": JOB}, "triggers": {"t": TRIGGER | settings}})


def send(hub, *files, customer="a"):
    for file in files:
        answer = hub.api.post("events", {"type": "e", "payload": {"file": file, "customer": customer}})
        assert answer.status_code == 202, answer.content


def ran(hub):
    return hub.arguments("job", "file")


def why(hub):
    return hub.api.get("triggers/monitoring/t").json()["why"]


def test_a_debounce_runs_the_newest_event_after_the_quiet(hub):
    define(hub, debounce="30s")
    for n in range(3):
        send(hub, [n])
        hub.advance("20s")
    assert hub.verdicts("t") == ["skipped.superseded", "skipped.superseded", "held.debounce"]
    assert "The first waits another 10s. It runs when no event has come for 30s." in why(hub)
    hub.advance("10s")
    assert ran(hub) == [[2]]


@pytest.mark.parametrize(("debounce", "first"), [(30, 14), ({"quiet": "30s", "at_most": "50s"}, 2)])
def test_a_steady_stream_cannot_put_a_debounce_off_for_ever(hub, debounce, first):
    define(hub, debounce=debounce)
    for n in range(16):
        send(hub, [n])
        hub.advance("20s")
    assert ran(hub)[0] == [first]


def test_a_batch_runs_when_it_is_full_or_has_waited(hub):
    define(hub, batch=BATCH)
    send(hub, 1, 2)
    send(hub, 9, customer="b")
    assert "The first waits another 1m. Its batch has 2 of 3 events." in why(hub)
    send(hub, 3, 4)
    assert ran(hub) == [[1, 2, 3]]
    hub.jump("1h")
    hub.tick()
    assert ran(hub) == [[1, 2, 3], [9], [4]]
    first, second, third = (run.id for run in hub.executions())
    assert [decision.execution_id for decision in hub.decisions("t")] == [first, first, second, first, third]
    assert hub.verdicts("t")[:2] == ["queued", "skipped.batched"]


def test_a_batch_goes_on_filling_during_a_cooldown(hub):
    define(hub, batch=BATCH, cooldown_seconds=300)
    send(hub, 1, 2, 3)
    hub.work()
    for n in range(4, 8):
        send(hub, n)
        hub.advance("70s")
    hub.advance("1m")
    hub.work()
    assert ran(hub) == [[1, 2, 3], [4, 5, 6], [7]]


def test_a_batch_closes_before_it_outgrows_what_its_job_can_be_given(hub):
    define(hub, batch=BATCH | {"size": 100})
    send(hub, *(letter * 50_000 for letter in "vwxyz"))
    hub.advance("1m")
    hub.work()
    assert ["".join(file[0] for file in files) for files in ran(hub)] == ["vw", "xy", "z"]
    assert {run.status for run in hub.executions()} == {"success"}


def test_a_forced_event_and_a_redrive_wait_for_no_batch(hub):
    define(hub, batch=BATCH)
    send(hub, 1, 2, 3, 4)
    redriving.redrive(COMMAND_LINE, hub.end(status="failed"))
    hub.fire("t", arguments={"file": 5}, force=True)
    assert ran(hub) == [[1, 2, 3], [1, 2, 3], [5]]


def test_edits_and_discards_leave_every_other_event_in_a_batch(hub):
    define(hub, batch=BATCH | {"size": 10})
    send(hub, 0)
    seen = hub.clock.now()
    send(hub, 1, 2, 3, 4, 5)
    assert triggers.discard_held(COMMAND_LINE, hub.trigger("t"), seen) == 1
    define(hub, batch=BATCH, per=["customer"])
    assert ran(hub) == [[1, 2, 3]]
    define(hub)
    assert ran(hub) == [[1, 2, 3], [4], [5]]


def test_completed_joins_are_batched_and_every_input_leads_to_the_execution(hub):
    inputs = {name: {"type": "event", "events": [name], "map": {"file": "$.file"}} for name in "xy"}
    join = {"type": "composite", "job": "job", "key": ["file"], "triggers": inputs, "batch": BATCH}
    hub.apply({"jobs": {"job": JOB}, "triggers": {"t": join}})
    for type in "xy":
        for file in (1, 2, 3):
            hub.api.post("events", {"type": type, "payload": {"file": file}})
    assert ran(hub) == [[1, 2, 3]]
    assert {decision.execution_id for decision in hub.decisions("t")} == {hub.executions()[0].id}


@pytest.mark.parametrize(("change", "firings"), [({"debounce": "30s"}, 1), ({"batch": BATCH}, 3)])
def test_a_backtest_shows_what_each_would_have_done(hub, change, firings):
    define(hub)
    for n in range(7):
        send(hub, [n])
        hub.advance("1s")
    trigger = hub.trigger("t")
    result = backtest(trigger, type(trigger.settings).parse(trigger.settings.dump() | change), trigger.job)
    assert (result.firings_before, result.firings_after) == (7, firings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"debounce": "1s", "batch": BATCH}, "batch: cannot be combined with debounce"),
        ({"debounce": "1s", "delay": "1s"}, "debounce: cannot be combined with delay"),
        ({"debounce": {"quiet": "1m", "at_most": "1s"}}, "at_most: must not be shorter"),
        ({"batch": BATCH, "when_busy": "latest"}, "when_busy: latest, which drops events"),
        ({"batch": BATCH | {"collect": ["customer"]}}, "type: array"),
        ({"batch": BATCH, "per": ["file"]}, "also in per"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(hub, settings, cause):
    with pytest.raises(Invalid, match=cause):
        define(hub, **settings)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("control", ["debounce", "batch"])
def test_the_engine_agrees_with_a_model_for_each_key(hub, control, seed):
    settings = {"debounce": {"quiet": 4, "at_most": 9}, "batch": BATCH | {"wait": 7}}[control]
    define(hub, per=["customer"], **{control: settings})
    dice, now, waiting, expected = random.Random(seed), 0, {}, []
    for step in range(100):
        if dice.random() < 0.7:
            send(hub, [step], customer=(customer := dice.choice("ab")))
            since, _, files = waiting.get(customer, (now, None, []))
            if control == "debounce":
                waiting[customer] = since, min(now + 4, since + 9), [step]
            else:
                waiting[customer] = since, now if len(files) == 2 else since + 7, [*files, step]
        else:
            hub.advance(seconds := dice.choice([1, 2, 3]))
            now += seconds
        expected += [waiting.pop(key)[2] for key, (_, due, _) in list(waiting.items()) if due <= now]
        assert sorted(ran(hub)) == sorted(expected), step
    assert len(expected) > 5


@pytest.mark.parametrize(("size", "verdict"), [(1, ("queued", None)), (3, ("skipped", "batched"))])
def test_the_event_that_starts_its_batch_is_answered_with_the_execution(hub, size, verdict):
    define(hub, batch=BATCH | {"size": size})
    send(hub, *[["early"]] * (size - 1))
    response = hub.api.post("events", {"type": "e", "payload": {"file": ["last"], "customer": "a"}})
    answer, (execution,) = response.json(), hub.executions()
    assert (response.status_code, answer["status"], answer["reason"]) == (202, *verdict)
    assert answer["execution_id"] == str(execution.id)
