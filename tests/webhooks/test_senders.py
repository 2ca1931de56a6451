"""What is particular to one sender."""

import base64
import json
from urllib.parse import urlencode

import pytest
from standardwebhooks import Webhook

from tests.support.hub import Api
from tests.webhooks.conftest import outcome
from tests.webhooks.senders import OTHER_SECRET, SECRET, digest, signed
from webhooks.payloads import FORM


@pytest.mark.parametrize(
    "headers",
    [
        {"authorization": f"bearer  {SECRET}"},
        {"Authorization": f"Basic {base64.b64encode(f'anyone:{SECRET}'.encode()).decode()}"},
        {"X-Trigger-Token": SECRET, "Authorization": "Bearer for-a-proxy"},
        {"x-touba-trigger-token": SECRET},
        {"X-Api-Key": SECRET},
    ],
)
def test_a_token_may_come_in_several_ways(hook, headers):
    hook.define(auth={"header": "X-Api-Key"})
    assert outcome(hook.post({}, headers)) == "202 queued"


def test_a_token_is_not_taken_from_the_url_nor_an_api_token_in_its_place(hook, hub):
    hook.define()
    refused = hook.post({}, path=f"triggers/webhook/hook?token={SECRET}")
    assert refused.status_code == hub.api.post("triggers/webhook/hook", {}).status_code == 401
    assert refused["WWW-Authenticate"].startswith("Basic")


def test_hmac_reads_its_usual_headers_or_only_the_named_one(hook):
    signature = f"sha256={digest(SECRET, b'{}').hex()}"
    names = ("X-Signature-256", "X-Touba-Signature", "X-Mine")
    hook.define("hmac")
    assert [hook.post(b"{}", {name: signature}).status_code for name in names] == [202, 202, 401]
    hook.define("hmac", {"header": "X-Mine"})
    assert [hook.post(b"{}", {name: signature}).status_code for name in names] == [401, 401, 202]
    assert "X-Mine" in hook.post(b"{}").json()["message"]


def test_hmac_can_require_a_token_too(hook):
    hook.define("hmac", {"token": "second"})
    body, signature = signed("hmac")
    token = {"X-Trigger-Token": "a second secret"}
    assert hook.post(body, signature).json()["message"] == "The token is missing or wrong."
    assert hook.post(body, token).status_code == 401
    assert hook.post(body, signature | token).status_code == 202


def test_githubs_published_example_verifies(hook, hub):
    hook.define("github", payload={"format": "text"}, map={"word": "$"})
    hub.apply({"secrets": {"key": {"value": "It's a Secret to Everybody"}}})
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    hook.post(b"Hello, World!", {"X-Hub-Signature-256": signature})
    assert hook.words() == ["Hello, World!"]


def test_githubs_ping_is_no_event(hook, hub):
    hook.define("github")
    body, headers = signed("github", {"zen": "Calm."})
    assert outcome(hook.post(body, headers | {"X-GitHub-Event": "ping"})) == "200 skipped.filtered"
    assert hook.post(body, {"X-GitHub-Event": "ping"}).status_code == 401
    assert hub.decisions("hook") == []


@pytest.mark.parametrize("scheme", ["github", "slack"])
def test_json_inside_a_form_is_the_payload(hook, scheme):
    hook.define(scheme)
    hook.post(*signed(scheme, urlencode({"payload": json.dumps({"word": "a+b & c"})}).encode()), content_type=FORM)
    assert hook.words() == ["a+b & c"]


@pytest.mark.parametrize(("scheme", "status"), [("github", 202), ("gitlab", 202), ("shopify", 413)])
def test_code_hosts_may_send_large_bodies(hook, scheme, status):
    hook.define(scheme)
    assert hook.post(*signed(scheme, {"commits": "x" * 2_000_000})).status_code == status


def test_gitlab_may_send_its_plain_token(hook):
    hook.define("gitlab")
    assert hook.post({}, {"X-Gitlab-Token": OTHER_SECRET}).status_code == 401
    assert hook.post({}, {"X-Gitlab-Token": SECRET, "Idempotency-Key": "k1"}).json()["event_id"] == "k1"
    assert hook.post({}, {"webhook-challenge": "abc"}).status_code == 401


def test_one_good_signature_among_several_is_enough_for_stripe(hook):
    hook.define("stripe")
    body, headers = signed("stripe")
    time, good = headers["Stripe-Signature"].split(",")
    assert hook.post(body, {"Stripe-Signature": f"{time},v0={good[3:]}"}).status_code == 401
    assert hook.post(body, {"Stripe-Signature": f"{time},v1={'0' * 64},{good},v0=1"}).status_code == 202


def test_svix_names_and_several_signatures_are_read(hook):
    hook.define("standard")
    body, headers = signed("standard")
    headers["webhook-signature"] = f"v1,b2xk v2a,b3RoZXI= {headers['webhook-signature']}"
    renamed = {name.replace("webhook", "svix"): value for name, value in headers.items()}
    assert hook.post(body, renamed | {"svix-id": "another"}).status_code == 401
    assert hook.post(body, renamed).json()["event_id"] == "delivery-1"


def test_a_standard_challenge_is_answered_signed_or_not_and_is_no_event(hook, hub):
    hook.define("standard")
    body, signature = signed("standard")
    for headers in signature, {}:
        response = hook.post(body, headers | {"webhook-challenge": "cHJvdmUgaXQ="})
        assert response.status_code == 204
        Webhook(SECRET).verify_endpoint_verification_response("cHJvdmUgaXQ=", response["webhook-challenge-response"])
    assert hub.decisions("hook") == []


def test_slacks_checks_of_the_endpoint_are_no_events(hook, hub):
    hook.define("slack")
    body, headers = signed("slack", {"type": "url_verification", "challenge": "echo me"})
    assert hook.post(body, headers).json() == {"challenge": "echo me"}
    assert hook.post(body).status_code == 401
    assert hook.post(*signed("slack", b"ssl_check=1&token=old"), content_type=FORM).status_code == 200
    assert hub.decisions("hook") == []


def test_a_slash_command_is_a_form_with_an_id(hook):
    hook.define("slack", events=["/deploy"], map={"word": "$.text"})
    response = hook.post(*signed("slack", b"command=%2Fdeploy&text=v2+now&trigger_id=13.7"), content_type=FORM)
    assert (response.json()["event_id"], hook.words()) == ("13.7", ["v2 now"])


@pytest.mark.parametrize("id_header", ["Shopify-Webhook-Id", "Shopify-Event-Id"])
def test_shopifys_headers_may_lack_their_prefix(hook, id_header):
    hook.define("shopify", events=["Product"])
    body, old = signed("shopify")
    response = hook.post(
        body, {"Shopify-Hmac-Sha256": old["X-Shopify-Hmac-Sha256"], "Shopify-Topic": "Product", id_header: "e1"}
    )
    assert (response.status_code, response.json()["event_id"]) == (202, "e1")


def test_grafana_may_put_and_signs_no_time_unless_told_to(hook):
    untimed = {"X-Grafana-Alerting-Signature": digest(SECRET, b"{}").hex()}
    hook.define("grafana")
    assert Api().call("PUT", "triggers/webhook/hook", b"{}", headers=untimed).status_code == 202
    hook.define("grafana", {"timestamp_header": "X-When"})
    assert hook.post(b"{}", untimed).status_code == 401
    body, headers = signed("grafana")
    headers["X-When"] = headers.pop("X-Grafana-Alerting-Timestamp")
    assert hook.post(body, headers).status_code == 202
