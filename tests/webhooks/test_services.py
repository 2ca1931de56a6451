"""Senders that others run do not wait out a pause or a limit, and most of them punish an error answer."""

import json
from urllib.parse import urlencode

import pytest

from tests.webhooks.conftest import outcome
from tests.webhooks.senders import SECRET, accepted, signed
from triggerhub.engine import intake
from triggerhub.ledger.retention import archive_if_nearly_full
from triggerhub.ledger.size import share_used
from triggerhub.models import LedgerSize
from webhooks import views
from webhooks.payloads import FORM

DEAF = ["github", "gitlab", "shopify", "slack", "grafana", "dbt"]
RETRYING = ["stripe", "standard"]
NEEDS_A_FIELD = {"map": {"word": "$.absent"}}


@pytest.mark.parametrize("scheme", DEAF + RETRYING)
def test_a_delivery_past_the_daily_limit_runs_the_next_day_and_once(hook, hub, scheme):
    hook.define(scheme, limits={"max_runs_per_day": 1})
    assert outcome(hook.post(*signed(scheme, {"word": "a"}, id="1"))) == f"{accepted(scheme)} queued"
    assert outcome(hook.post(*signed(scheme, {"word": "b"}, id="2"))) == f"{accepted(scheme)} held.daily_limit"
    assert outcome(hook.post(*signed(scheme, {"word": "b"}, id="2"))) == "200 refused.replay"
    hub.end()
    hub.advance("1d")
    assert hook.words() == ["a", "b"]


def deliver(hook, id, word="a"):
    return outcome(hook.post(*signed("github", {"word": word}, id=str(id))))


def test_deliveries_are_held_up_to_twice_the_backlog_and_then_an_alert_is_raised_once(hook, hub, settings):
    settings.HUB_MAX_BACKLOG = 2
    hook.define("github")
    alert = {"type": "event", "job": "alarm", "events": ["trigger.failed"]}
    hub.apply({"jobs": {"alarm": {"kind": "command", "command": ["true"]}}, "triggers": {"alert": alert}})
    answers = [deliver(hook, id, str(id)) for id in range(6)]
    assert answers == ["202 queued"] * 2 + ["202 held.capacity"] * 2 + ["503 refused.backlog_full"] * 2
    assert hub.verdicts("alert") == ["queued"]
    hub.work()
    hub.advance("10s")
    assert (deliver(hook, 4, "4")[:3], hook.words()[:4]) == ("202", ["0", "1", "2", "3"])


def test_a_delivery_is_held_while_others_have_filled_the_ledger(hook, hub, settings):
    settings.HUB_LEDGER_MAX_BYTES = 10**9
    hook.define("github")
    LedgerSize.add(10**9)
    assert deliver(hook, 1) == "202 held.capacity"
    LedgerSize.add(-(10**9))
    hub.advance("10s")
    assert hook.words() == ["a"]


@pytest.mark.parametrize("keys", [{"limits": {"max_runs_per_day": 1}}, {"enabled": False}], ids=["held", "kept"])
def test_deliveries_that_pile_up_stop_no_other_job(hook, hub, settings, tmp_path, keys):
    settings.HUB_LEDGER_MAX_BYTES, settings.HUB_HOME = 500_000, tmp_path
    hook.define("github", **keys)
    hub.apply({"jobs": {"other": {"kind": "command", "command": ["true"]}}})
    for id in range(70):
        last = deliver(hook, id, "x" * 10_000)
        archive_if_nearly_full()
    assert (last, share_used() < 0.9) == ("503 refused.ledger_full", True)
    assert hub.api.post("jobs/other/run").json()["status"] == "queued"


def test_held_deliveries_that_fill_the_ledger_still_run(hook, hub, settings, tmp_path):
    settings.HUB_LEDGER_MAX_BYTES, settings.HUB_HOME = 100_000, tmp_path
    hook.define("github", limits={"max_concurrency": 1}, when_busy="allow")
    accepted = sum(deliver(hook, id, "x" * 10_000).startswith("202") for id in range(12))
    hub.work()
    assert len(hook.words()) == accepted < 12


def test_a_redelivery_to_a_paused_trigger_is_kept_once(hook, hub):
    hook.define("github", enabled=False)
    assert {deliver(hook, id, id) for id in "aab"} == {"200 refused.disabled"}
    assert "It kept 2 events" in hub.api.post("triggers/hook/enable").json()["message"]
    assert hub.api.post("triggers/hook/run-kept").json()["message"] == "Accepted 2 kept events."
    hub.work()
    assert hook.words() == ["a", "b"]


@pytest.mark.parametrize("scheme", DEAF + RETRYING)
def test_a_pause_is_no_error_to_a_service(hook, scheme):
    hook.define(scheme, enabled=False)
    response = hook.post(*signed(scheme))
    assert response.status_code in (200, accepted(scheme))
    assert response.json()["reason"] == "disabled"
    assert hook.words() == []


@pytest.mark.parametrize("scheme", ["token", "hmac"])
def test_a_program_of_ones_own_is_still_refused(hook, scheme):
    hook.define(scheme, limits={"max_runs_per_day": 1})
    assert [hook.post(*signed(scheme, id=id)).status_code for id in "12"] == [202, 429]


@pytest.mark.parametrize("scheme", DEAF)
@pytest.mark.parametrize(
    ("keys", "reason"), [(NEEDS_A_FIELD, "missing_argument"), ({"payload": {"format": "form"}}, "content_type")]
)
def test_a_refusal_that_the_sender_does_not_hear_is_on_record_and_raises_an_alert(hook, hub, scheme, keys, reason):
    hook.define(scheme, **keys)
    alert = {"type": "event", "job": "alarm", "events": ["trigger.failed"]}
    hub.apply({"jobs": {"alarm": {"kind": "command", "command": ["true"]}}, "triggers": {"alert": alert}})
    assert outcome(hook.post(*signed(scheme))) == f"200 refused.{reason}"
    assert [decision.reason for decision in hub.decisions("hook")] == [reason]
    assert len(hub.executions("alarm")) == 1


@pytest.mark.parametrize("scheme", RETRYING)
def test_a_sender_that_retries_for_days_gets_through_once_the_trigger_is_mended(hook, scheme):
    hook.define(scheme, **NEEDS_A_FIELD)
    assert outcome(hook.post(*signed(scheme))) == "422 refused.missing_argument"
    hook.define(scheme)
    assert outcome(hook.post(*signed(scheme))) == "202 queued"


def test_what_is_not_on_record_is_never_answered_as_a_success(hook, monkeypatch):
    hook.define("github")
    assert hook.post(*signed("github", secret="another")).status_code == 401
    monkeypatch.setattr(views, "submit", lambda events: [intake.unavailable()])
    assert outcome(hook.post(*signed("github"))) == "503 refused.unavailable"


def test_gitlabs_token_is_known_before_a_body_that_is_too_large(hook):
    hook.define("gitlab", payload={"max_bytes": 5})
    assert outcome(hook.post({"word": "long"}, {"X-Gitlab-Token": SECRET})) == "200 refused.payload_too_large"
    assert hook.post({"word": "long"}, {"X-Gitlab-Token": "wrong"}).status_code == 401


def test_slacks_unsigned_certificate_check_is_answered_and_carries_no_event(hook, hub):
    hook.define("slack")
    smuggled = urlencode({"ssl_check": 1, "payload": json.dumps({"word": "a"})}).encode()
    bodies = [b"ssl_check=1&token=old", b"token=old&ssl_check=1", smuggled, b"ssl_check=0", b"text=ssl_check=1"]
    assert [hook.post(body, content_type=FORM).status_code for body in bodies] == [200, 200, 200, 401, 401]
    assert hub.decisions("hook") == []
    assert outcome(hook.post(*signed("slack", {"word": "a&ssl_check=1&b"}))) == "200 queued"


def test_whoever_types_a_slash_command_reads_the_decision(hook):
    hook.define("slack", limits={"max_runs_per_day": 1})
    commands = [signed("slack", f"command=%2Fdeploy&trigger_id={id}".encode()) for id in "12"]
    first, second = (hook.post(*command, content_type=FORM).json()["text"] for command in commands)
    assert first.startswith("Queued.")
    assert second == "Held. The trigger has had its 1 runs for this UTC day."


def test_a_slack_dialog_is_closed_by_an_empty_answer(hook):
    hook.define("slack")
    form = urlencode({"payload": json.dumps({"type": "view_submission", "word": "a"})}).encode()
    response = hook.post(*signed("slack", form), content_type=FORM)
    assert (response.status_code, response.content, hook.words()) == (200, b"", ["a"])


def test_a_backtest_holds_a_services_deliveries_as_the_hub_would(hook, hub):
    hook.define("github", limits={"max_runs_per_day": 1})
    for id in "12":
        hook.post(*signed("github", id=id))
    hub.end()
    hub.advance("1d")
    hub.end()
    report = hub.api.post("triggers/hook/backtest", {}).json()
    assert (report["firings_before"], report["lost"]) == (2, 0)
