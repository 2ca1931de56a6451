"""Generated tokens, rotation, the scheme `none`, and what is kept of requests that fail."""

import time
from types import SimpleNamespace

import pytest

from tests.webhooks.conftest import JOB, outcome
from tests.webhooks.senders import OTHER_SECRET, SECRET, signed
from triggerhub.engine.store.tallies import Tallies
from triggerhub.models import Process, Secret, Tally
from triggerhub.models.cache import forget_definitions
from triggerhub.values.errors import Invalid
from webhooks import hooks

GENERATED = {"jobs": {"work": JOB}, "triggers": {"hook": {"type": "webhook", "job": "work"}}}
LOCAL = {"Host": "127.0.0.1:8787"}


def opens(hook, *tokens):
    return [hook.post({}, {"X-Trigger-Token": token}).status_code != 401 for token in tokens]


def rotate(hub, overlap):
    return hub.api.post("triggers/hook/rotate-token", {"overlap": overlap}).json()["token"]


def test_a_token_is_generated_and_shown_once(hook, hub):
    (token,) = hub.apply(GENERATED).tokens.values()
    assert hub.apply(GENERATED).tokens == {}
    assert opens(hook, token, token[:-1], f"{token}x") == [True, False, False]
    for path in "triggers/hook", "triggers/monitoring/hook":
        assert token not in hub.api.get(path).content.decode()


def test_old_and_new_tokens_overlap_until_the_time_is_up(hook, hub, monkeypatch):
    (old,) = hub.apply(GENERATED).tokens.values()
    new = rotate(hub, "1h")
    assert opens(hook, old, new) == [True, True]
    hub.jump("61m")
    with monkeypatch.context() as patch:  # For a process that has had them in memory all along.
        patch.setattr(hooks, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 3601))
        assert opens(hook, old, new) == [False, True]
    forget_definitions()  # For one that has just started.
    assert opens(hook, old, new) == [False, True]


def test_a_repeated_rotation_ends_no_overlap_unless_it_has_none(hook, hub):
    (first,) = hub.apply(GENERATED).tokens.values()
    second, third = rotate(hub, "1h"), rotate(hub, "1h")
    assert opens(hook, first, second, third) == [True, True, True]
    fourth = rotate(hub, 0)
    assert opens(hook, first, second, third, fourth) == [False, False, False, True]


def test_a_later_rotation_extends_no_overlap(hook, hub):
    (first,) = hub.apply(GENERATED).tokens.values()
    second, _ = rotate(hub, "1h"), rotate(hub, "1d")
    hub.jump("61m")
    forget_definitions()
    assert opens(hook, first, second) == [False, True]


def test_a_rotation_that_names_what_it_replaces_happens_once(hub):
    hub.apply(GENERATED)
    read = hub.api.get("triggers/hook").json()
    body = {"replaces": read["token_revision"]}
    assert [hub.api.post("triggers/hook/rotate-token", body).status_code for _ in range(2)] == [200, 409]
    assert hub.api.call("PUT", "triggers/hook", read).status_code == 200


@pytest.mark.parametrize(("overlap", "old_status"), [("1h", 202), (None, 401)])
def test_a_stored_signing_secret_overlaps_when_asked_to(hook, hub, overlap, old_status):
    hook.define("stripe")
    hub.apply({"secrets": {"key": {"value": OTHER_SECRET, "overlap": overlap}}})
    assert hook.post(*signed("stripe", id="1", secret=SECRET)).status_code == old_status
    assert hook.post(*signed("stripe", id="2", secret=OTHER_SECRET)).status_code == 202


def test_a_secret_that_cannot_be_had_asks_the_sender_to_retry(hook, settings):
    hook.define()
    settings.SECRET_KEY = "another key"
    assert outcome(hook.send({})) == "503 refused.unavailable"
    Secret.objects.all().delete()
    assert outcome(hook.send({})) == "503 refused.unavailable"


@pytest.mark.parametrize(
    ("headers", "peer", "status"),
    [
        (LOCAL, "127.0.0.1", 202),
        ({"Host": "[::1]:8787"}, "::1", 202),
        ({"Host": "localhost", "Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, "127.0.0.1", 202),
        (LOCAL, "192.0.2.7", 401),
        ({"Host": "localhost.example.com"}, "127.0.0.1", 401),
        (LOCAL | {"Origin": "https://example.com"}, "127.0.0.1", 401),
        (LOCAL | {"Origin": "http://127.0.0.1:3000"}, "127.0.0.1", 401),
        (LOCAL | {"Origin": "null"}, "127.0.0.1", 401),
        (LOCAL | {"Sec-Fetch-Site": "cross-site"}, "127.0.0.1", 401),
        (LOCAL | {"X-Forwarded-For": "192.0.2.7"}, "127.0.0.1", 401),
    ],
)
def test_none_is_for_programs_on_this_machine(hook, headers, peer, status):
    hook.define("none")
    assert hook.post({}, headers, REMOTE_ADDR=peer).status_code == status


def test_none_cannot_be_saved_while_a_hub_listens_beyond_loopback(hook, hub):
    now = hub.clock.now()
    Process.objects.create(id="web@elsewhere:1", role="web", details={"local_only": False}, started_at=now, seen_at=now)
    with pytest.raises(Invalid, match="beyond loopback"):
        hook.define("none")
    nested = {"type": "composite", "job": "work", "mode": "or", "triggers": {"a": {"type": "webhook", "auth": "none"}}}
    with pytest.raises(Invalid, match="beyond loopback"):
        hub.apply({"jobs": {"work": JOB}, "triggers": {"both": nested}})


def test_none_keeps_a_hub_from_listening_beyond_loopback(live):
    live.apply({"jobs": {"work": JOB}, "triggers": {"open": {"type": "webhook", "job": "work", "auth": "none"}}})
    done = live.command("web" if live.separate else "serve", "--host", "0.0.0.0", "--port", live.port, check=False)
    assert done.returncode == 1
    assert "'open' has auth scheme none" in done.stderr


def test_only_the_latest_few_failed_requests_are_kept(hook):
    hook.define()
    for _ in range(Tally.KEPT + 5):
        hook.post({}, {"X-Trigger-Token": "a wrong guess"})
    tally = Tally.objects.get()
    assert (tally.count, len(tally.latest)) == (Tally.KEPT + 5, Tally.KEPT)
    assert "guess" not in str(tally.latest)


def test_a_removed_trigger_does_not_cost_the_others_their_counts(hook, hub, monkeypatch):
    hook.define()
    id, tallies = hub.trigger("hook").pk, Tallies()
    with monkeypatch.context() as patch:  # As in a server, but written when the test says so.
        patch.setattr("triggerhub.engine.store.tallies.connection", SimpleNamespace(in_atomic_block=False))
        patch.setattr("threading.Timer.start", lambda timer: None)
        for trigger_id in id, id + 1, id:
            tallies.add(trigger_id, "unauthorized", {})
    tallies.write()
    assert list(Tally.objects.values_list("trigger", "count")) == [(id, 2)]
