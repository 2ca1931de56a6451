"""A trigger's own address, its custom path, and the shared endpoint."""

import json

import pytest

from tests.support.hub import Api
from tests.webhooks.conftest import JOB, WORD, outcome
from tests.webhooks.senders import OTHER_SECRET, SECRET, signed
from triggerhub.values.errors import Invalid
from webhooks.openapi import add_webhooks

SHARED = "triggers/webhook"


def test_a_trigger_is_reached_by_id_name_and_path(hook, hub):
    hook.define(path="/webhook/ci/done/")
    own = [f"{SHARED}/{reference}" for reference in (hub.trigger("hook").pk, "hook/", "default:hook")]
    paths = [*own, "/webhook/ci/done", "/webhook/ci/done/"]
    assert [hook.send(path=path).status_code for path in paths] == [202] * 5


@pytest.mark.parametrize(
    "path", ["absent", "by-hand", "other:hook", "9" * 30, "%00", "%ff", "/webhook/hook", "/webhook/%00"]
)
def test_anything_else_is_an_unknown_trigger(hook, hub, path):
    hook.define()
    hub.apply({"triggers": {"by-hand": {"type": "manual", "job": "work"}}})
    assert outcome(hook.send(path=path if path[0] == "/" else f"{SHARED}/{path}")) == "404 refused.unknown_trigger"


def test_a_path_is_one_triggers_until_it_gives_it_up(hook, hub):
    hook.define(path="mine")
    rival = {"triggers": {"rival": {"type": "webhook", "job": "work", "path": "mine"}}}
    with pytest.raises(Invalid, match="/webhook/mine"):
        hub.apply(rival)
    assert hook.send(path="/webhook/mine").status_code == 202
    hook.define()
    hub.apply(rival)
    assert hook.send(path="/webhook/mine").status_code == 401


@pytest.mark.parametrize("path", ["", "a b", "../up", "a//b", "é", "x" * 201])
def test_a_path_that_a_url_would_not_keep_is_refused(hook, path):
    with pytest.raises(Invalid, match="path"):
        hook.define(path=path)


def test_the_shared_endpoint_takes_a_trigger_and_an_id(hook, hub):
    hook.define()
    envelope = {"trigger_id": hub.trigger("hook").pk, "payload": {"word": "hello"}}
    assert outcome(hook.send(envelope | {"event_id": "a"}, path=SHARED)) == "202 queued"
    assert outcome(hook.send(envelope, "a", path=f"{SHARED}/")) == "200 refused.replay"
    assert outcome(hook.send({"word": "hello"}, "a")) == "200 refused.replay"
    assert outcome(hook.post(envelope, path=SHARED)) == "401 refused.unauthorized"
    assert outcome(hook.send({"trigger_id": "absent"}, path=SHARED)) == "404 refused.unknown_trigger"
    assert hook.words() == ["hello"]


def test_a_signature_covers_the_whole_envelope(hook):
    hook.define("hmac")
    body, headers = signed("hmac", {"trigger_id": "hook", "payload": {"word": "hello"}})
    assert hook.post(body.replace(b"hello", b"other"), headers, SHARED).status_code == 401
    assert hook.post(body, headers, SHARED).status_code == 202


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{}", b'{"trigger_id": true}', b'{"source_id": {}}', b'{"trigger_id": "hook", "event_id": ""}'],
)
def test_a_bad_envelope_is_refused(hook, body):
    hook.define()
    assert outcome(hook.send(body, path=SHARED)) == "400 refused.invalid_payload"


def test_a_source_reaches_each_of_its_triggers_that_the_credential_opens(hook, hub):
    def trigger(secret, **keys):
        return {"type": "webhook", "job": "work", "source": "orders", "auth": {"secret": secret}, "map": WORD, **keys}

    hub.apply(
        {
            "secrets": {"ours": {"value": SECRET}, "theirs": {"value": OTHER_SECRET}},
            "sources": {"orders": {"path": "orders.csv"}},
            "jobs": {"work": JOB},
            "triggers": {"a": trigger("ours"), "b": trigger("ours", enabled=False), "c": trigger("theirs")},
        }
    )
    envelope = {"source_id": "orders", "payload": {"word": "hello"}}
    response = hook.send(envelope, path=SHARED)
    assert response.status_code == 202
    assert {row["trigger"]: row["status"] for row in response.json()["results"]} == {"a": "queued", "b": "refused"}
    assert (hub.decisions("c"), hook.words()) == ([], ["hello"])
    assert hook.post(envelope, path=SHARED).status_code == 401


def test_a_webhook_sets_no_cookie_and_a_login_does_not_open_it(hook, admin_user):
    hook.define()
    browser = Api()
    browser.force_login(admin_user)
    assert browser.post(f"{SHARED}/hook", {}).status_code == 401
    assert not hook.send().cookies


def test_the_openapi_document_has_the_endpoints(hub):
    document = hub.api.get("schema").json()
    operations = {path: document["paths"][path]["post"] for path in add_webhooks({"paths": {}})["paths"]}
    assert list(operations) == ["/api/v1/triggers/webhook", "/api/v1/triggers/webhook/{id}", "/webhook/{path}"]
    for name in "Answer", "Envelope":
        assert f"#/components/schemas/{name}" in json.dumps(operations)
        assert "properties" in document["components"]["schemas"][name]
