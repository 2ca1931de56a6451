"""What every scheme has to do."""

import time

import pytest

from tests.webhooks.conftest import outcome
from tests.webhooks.senders import OTHER_SECRET, SECRET, SIGNERS, TIMED, accepted, signed
from triggerhub.values.errors import Invalid
from webhooks.senders import SENDERS

SIGNING = [scheme for scheme in SIGNERS if scheme != "token"]


def test_every_scheme_has_a_signer_here():
    assert {*SIGNERS, "none"} == set(SENDERS)


@pytest.mark.parametrize("scheme", SIGNERS)
def test_a_delivery_runs_once_under_its_id(hook, scheme):
    hook.define(scheme)
    first = hook.post(*signed(scheme))
    again = hook.post(*signed(scheme, age=60))
    other = hook.post(*signed(scheme, id="delivery-2"))
    assert [outcome(first), outcome(again), outcome(other)] == [
        f"{accepted(scheme)} queued",
        "200 refused.replay",
        f"{accepted(scheme)} queued",
    ]
    assert first.json()["event_id"] == "delivery-1"
    assert again.json()["execution_id"] == first.json()["execution_id"]
    assert hook.words() == ["grüß", "grüß"]


@pytest.mark.parametrize("scheme", ["standard", "github", "gitlab", "stripe", "slack", "shopify", "dbt"])
def test_a_senders_retry_may_have_another_body(hook, scheme):
    hook.define(scheme)
    hook.post(*signed(scheme, {"attempt": 1}))
    assert outcome(hook.post(*signed(scheme, {"attempt": 2}))) == "200 refused.replay"


@pytest.mark.parametrize("scheme", SIGNERS)
def test_wrong_or_missing_credentials_are_only_counted(hook, hub, scheme):
    hook.define(scheme)
    body, headers = signed(scheme, secret=OTHER_SECRET)
    for response in hook.post(body, headers), hook.post(body), hook.post(body, dict.fromkeys(headers, "")):
        assert outcome(response) == "401 refused.unauthorized"
    assert hub.decisions("hook") == []
    assert hub.trigger("hook").tallies.get(kind="unauthorized").count == 3
    assert outcome(hook.post(*signed(scheme))) == f"{accepted(scheme)} queued"


@pytest.mark.parametrize("scheme", SIGNING)
def test_the_signature_covers_the_exact_bytes(hook, scheme):
    hook.define(scheme)
    body, headers = signed(scheme)
    assert outcome(hook.post(body + b"\n", headers)) == "401 refused.unauthorized"
    assert (
        outcome(hook.post(*signed(scheme, b'\xef\xbb\xbf {"word" :\r\n"as sent"}\n'))) == f"{accepted(scheme)} queued"
    )


@pytest.mark.parametrize("scheme", SIGNING)
def test_a_signing_secret_is_no_token(hook, scheme):
    hook.define(scheme)
    assert outcome(hook.send({})) == "401 refused.unauthorized"


@pytest.mark.parametrize("scheme", SIGNING)
def test_an_unsigned_query_gives_no_arguments(hook, scheme):
    hook.define(scheme)
    hook.post(*signed(scheme, b""), path="triggers/webhook/hook?word=unsigned")
    assert hook.words() == ["none"]


@pytest.mark.parametrize("scheme", TIMED)
def test_a_signed_time_must_be_within_the_tolerance(hook, scheme):
    hook.define(scheme)
    statuses = [hook.post(*signed(scheme, id=f"age{age}", age=age)).status_code for age in (240, -240, 360, -360)]
    assert statuses == [accepted(scheme), accepted(scheme), 401, 401]
    hook.define(scheme, {"tolerance": "1h"})
    assert outcome(hook.post(*signed(scheme, age=3000))) == f"{accepted(scheme)} queued"


@pytest.mark.parametrize("scheme", TIMED)
def test_an_old_signature_cannot_be_given_a_new_time(hook, scheme):
    hook.define(scheme)
    body, _ = signed(scheme)
    now = int(time.time())
    old = SIGNERS[scheme](body, SECRET, "delivery-1", now - 1000)
    renewed = {name: value.replace(str(now - 1000), str(now)) for name, value in old.items()}
    assert renewed != old
    assert outcome(hook.post(body, renewed)) == "401 refused.unauthorized"


@pytest.mark.parametrize(
    ("scheme", "payload", "headers", "name"),
    [
        ("token", {"type": "a.b"}, {}, "a.b"),
        ("hmac", {}, {"X-Event-Type": "a.b"}, "a.*"),
        ("standard", {"type": "user.created"}, {}, "user.created"),
        ("github", {}, {"X-GitHub-Event": "push"}, "push"),
        ("github", {"action": "opened"}, {"X-GitHub-Event": "pull_request"}, "pull_request.opened"),
        ("gitlab", {}, {"X-Gitlab-Event": "Push Hook"}, "Push Hook"),
        ("gitlab", {"object_kind": "push"}, {}, "push"),
        ("stripe", {"type": "invoice.paid"}, {}, "invoice.*"),
        ("slack", {"type": "event_callback", "event": {"type": "app_mention"}}, {}, "app_mention"),
        ("shopify", {}, {"X-Shopify-Topic": "orders/create"}, "orders/*"),
        ("grafana", {"status": "firing"}, {}, "firing"),
        ("dbt", {"eventType": "job.run.completed"}, {}, "job.run.completed"),
    ],
)
def test_events_picks_by_the_senders_type(hook, scheme, payload, headers, name):
    body, signature = signed(scheme, payload)
    hook.define(scheme, events=[name])
    assert outcome(hook.post(body, signature | headers)) == f"{accepted(scheme)} queued"
    hook.define(scheme, events=["another"])
    body, signature = signed(scheme, payload, "delivery-2")
    assert outcome(hook.post(body, signature | headers)) == "200 skipped.filtered"


@pytest.mark.parametrize(
    ("auth", "message"),
    [
        ({"scheme": "stripe", "secret": None}, "auth.secret: is required"),
        ({"scheme": "none", "secret": "key"}, "no secret would be checked"),
        ({"scheme": "hmac", "secret": "absent"}, "absent"),
        ({"scheme": "github", "tolerance": "1m"}, "auth.tolerance: has no effect"),
        ({"scheme": "hmac", "timestamp_header": "X-Time"}, "auth.timestamp_header: is only for"),
        ({"scheme": "gihtub"}, "auth.scheme"),
    ],
)
def test_auth_that_would_not_do_what_it_says_is_refused_on_saving(hook, auth, message):
    with pytest.raises(Invalid, match=message):
        hook.define(auth=auth)


def test_an_event_id_path_that_the_senders_id_overrides_is_warned_of(hook):
    assert "own delivery id" in hook.define("github", event_id="$.after").warnings[0]
    assert hook.define("hmac", event_id="$.after").warnings == []
