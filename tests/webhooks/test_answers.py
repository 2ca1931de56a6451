"""Each status and reason that a webhook can meet."""

import hashlib

import pytest
from django.db import OperationalError

from tests.support.hub import Api
from tests.webhooks.conftest import JOB, outcome
from triggerhub.models import LedgerSize


def test_an_accepted_request_names_its_event_decision_and_execution(hook, hub):
    hook.define()
    answer = hook.send(b'{"word": "hello"}').json()
    (decision,), (execution,) = hub.decisions("hook"), hub.executions()
    assert list(answer) == ["status", "reason", "message", "event_id", "decision_id", "execution_id"]
    assert (answer["decision_id"], answer["execution_id"]) == (str(decision.id), str(execution.id))
    assert answer["event_id"] == execution.event_id
    assert (decision.details["size"], decision.details["sha256"]) == (
        17,
        hashlib.sha256(b'{"word": "hello"}').hexdigest(),
    )


def test_deliveries_held_by_a_cooldown_each_run_and_only_bare_pings_merge(hook, hub):
    hook.define(cooldown_seconds=None)
    assert [outcome(hook.send(id=id)) for id in "ab"] == ["202 queued", "202 held.running"]
    hub.end()
    held = hook.send(id="c")
    assert outcome(held) == "202 held.cooldown"
    assert held.json()["until"].startswith("2027-03-01T12:05:00")
    assert outcome(hook.send(id="c")) == "200 refused.replay"
    hook.send(), hook.send()
    hub.advance("301s")
    for _ in range(3):
        hub.end()
    assert [execution.event_id for execution in hub.executions()][:3] == ["a", "b", "c"]
    assert sorted(hub.verdicts("hook")) == [*["queued"] * 4, "refused.replay", "skipped.merged"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"delay": "1m"}, "202 held.delay"),
        ({"window": {"from": "22:00", "to": "06:00"}}, "202 held.window"),
        ({"enabled": False, "when_disabled": "hold"}, "202 held.disabled"),
        ({"enabled": False}, "409 refused.disabled"),
        ({"when": "$.word == 'other'"}, "200 skipped.filtered"),
        ({"events": ["push"], "require_event_id": True}, "200 skipped.filtered"),
        ({"require_event_id": True}, "400 refused.missing_event_id"),
        ({"payload": {"max_bytes": 10}}, "413 refused.payload_too_large"),
        ({"payload": {"format": "form"}}, "415 refused.content_type"),
        ({"map": {"word": "$.absent"}}, "422 refused.missing_argument"),
        ({"map": {"word": "$"}}, "422 refused.invalid_argument"),
    ],
)
@pytest.mark.parametrize("shared", [False, True])
def test_a_triggers_keys_decide_on_record(hook, hub, keys, expected, shared):
    hook.define(**keys)
    payload = {"word": "hello"}
    response = (
        hook.send({"trigger_id": "hook", "payload": payload}, path="triggers/webhook") if shared else hook.send(payload)
    )
    assert outcome(response) == expected
    assert hub.verdicts("hook") == [expected[4:]]
    assert hub.executions() == []


def test_skip_drops_what_comes_while_it_is_busy(hook, hub):
    hook.define(cooldown_seconds=60, when_busy="skip")
    assert [outcome(hook.send(id=id)) for id in "ab"] == ["202 queued", "200 skipped.running"]
    hub.end()
    assert outcome(hook.send(id="c")) == "200 skipped.cooldown"


def test_a_trigger_at_its_concurrency_holds(hook):
    hook.define(limits={"max_concurrency": 1})
    assert [outcome(hook.send(id=id)) for id in "ab"] == ["202 queued", "202 held.capacity"]


def test_an_input_of_a_join_waits_and_a_completed_join_is_held_past_the_limit(hub):
    inputs = {"first": {"type": "webhook"}, "second": {"type": "webhook"}}
    both = {"type": "composite", "job": "work", "mode": "and", "triggers": inputs, "cooldown_seconds": 0}
    hub.apply({"jobs": {"work": JOB | {"limits": {"max_runs_per_day": 1}}}, "triggers": {"both": both}})
    answers = [outcome(hub.webhook(name)) for name in ("both.first", "both.second") * 2]
    assert answers == ["202 waiting.join", "202 queued", "202 waiting.join", "202 held.daily_limit"]


def test_an_id_again_is_a_replay_or_with_other_content_a_conflict(hook):
    hook.define()
    hook.send(b'{"a": 1, "b": 2}', "id")
    assert outcome(hook.send(b'{"b":2,"a":1}', "id")) == "200 refused.replay"
    assert outcome(hook.send(b'{"a": 1, "b": 3}', "id")) == "409 refused.replay_conflict"


def test_a_filtered_event_again_is_a_replay(hook):
    hook.define(events=["push"])
    assert [outcome(hook.send({}, "id")) for _ in range(2)] == ["200 skipped.filtered", "200 refused.replay"]


def test_a_refusal_does_not_consume_its_id(hook):
    hook.define(map={"word": "$.word"})
    assert [hook.send(body, "id").status_code for body in (b"{", {}, {"word": "now"})] == [400, 422, 202]


def test_the_daily_limit_says_when_to_come_back(hook, hub):
    hook.define(limits={"max_runs_per_day": 1})
    hook.send(id="a")
    response = hook.send(id="b")
    assert (outcome(response), response["Retry-After"]) == ("429 refused.daily_limit", str(12 * 3600))
    hub.advance("12h")
    assert outcome(hook.send(id="b")) == "202 queued"


def test_a_full_backlog_asks_for_a_retry(hook, settings):
    hook.define()
    settings.HUB_MAX_BACKLOG = 1
    hook.send(id="a")
    response = hook.send(id="b")
    assert (outcome(response), response["Retry-After"]) == ("503 refused.backlog_full", "10")


def test_a_full_ledger_asks_for_a_retry_and_still_knows_a_replay(hook, settings):
    hook.define()
    settings.HUB_LEDGER_MAX_BYTES = 65_536
    hook.send(id="a")
    settings.HUB_LEDGER_MAX_BYTES = LedgerSize.read()
    response = hook.send(id="b")
    assert (outcome(response), response["Retry-After"]) == ("503 refused.ledger_full", "10")
    assert outcome(hook.send(id="a")) == "200 refused.replay"


def test_a_database_that_is_down_asks_for_a_retry(hook, monkeypatch):
    def unreachable(reference):
        raise OperationalError

    monkeypatch.setattr("webhooks.hooks.by_reference", unreachable)
    monkeypatch.setattr("django.db.connection.close", lambda: None)  # The test's own transaction is on it.
    response = hook.send()
    assert (outcome(response), response["Retry-After"]) == ("503 refused.unavailable", "5")


@pytest.mark.parametrize("method", ["GET", "HEAD", "DELETE", "OPTIONS"])
def test_only_post_and_put_are_taken(hook, method):
    hook.define()
    response = Api().call(method, "triggers/webhook/hook")
    assert (response.status_code, response["Allow"]) == (405, "POST, PUT")
