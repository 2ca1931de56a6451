"""Seeded fuzzing: no request breaks the intake, and no mangled signature opens a trigger."""

import json

import pytest
from django.utils.datastructures import CaseInsensitiveMapping
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.webhooks.senders import OTHER_SECRET, SECRET, SIGNERS, signed
from triggerhub.models.decision import HTTP_STATUSES
from webhooks.payloads import FORM
from webhooks.senders import SENDERS
from webhooks.senders.base import Delivery

NOW = 1_800_000_000
header_text = st.text(st.characters(codec="latin-1", exclude_characters="\r\n\0"), max_size=40)
pieces = st.sampled_from([*",.:= -²", "t=", "v1=", "v1,", "v0=", "sha256=", "Basic ", "Bearer ", "9" * 5000, str(NOW)])
noise = st.lists(header_text | pieces, max_size=6).map("".join)
any_text = st.text(st.characters() | st.sampled_from("\0\ud800\udfff"), max_size=10)
keys = (
    st.sampled_from(["word", "id", "type", "event", "event_id", "eventId", "action", "challenge", "payload"]) | any_text
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text | st.sampled_from([10**400, "url_verification"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)
documents = (st.dictionaries(keys, values, max_size=4) | values).map(lambda value: json.dumps(value).encode())
forms = st.lists(st.sampled_from(["word", "payload", "=", "&", "%", "%00", "%ff", "%7B", "{", "1"])).map("".join)
content_types = st.sampled_from(["application/json", "application/json", FORM, "", "text/plain"])


@st.composite
def mangled(draw, originals):
    """With a stretch replaced by noise."""
    original = draw(originals)
    start, end = sorted(draw(st.tuples(*[st.integers(0, len(original))] * 2)))
    return original[:start] + draw(st.binary(max_size=4) if isinstance(original, bytes) else noise) + original[end:]


def check_answer(response, wants_error_status=True):
    answer = response.json()
    if "challenge" not in answer:
        assert response.status_code < 500
        assert answer["message"]
        if answer["status"] == "refused":
            own_status = wants_error_status or answer["reason"] == "unauthorized"
            assert response.status_code == (HTTP_STATUSES[answer["reason"]] if own_status else 200)


@pytest.mark.parametrize("scheme", SIGNERS)
@settings(max_examples=50)
@given(data=st.data())
def test_no_header_makes_a_signature_good_for_another_secret(scheme, data):
    headers = SIGNERS[scheme](b"{}", OTHER_SECRET, "id", NOW)
    changed = {name: data.draw(st.just(value) | mangled(st.just(value)) | noise) for name, value in headers.items()}
    assert SENDERS[scheme]().verify(Delivery(CaseInsensitiveMapping(changed), b"{}", NOW, ""), SECRET) is False


@pytest.mark.parametrize("scheme", SIGNERS)
def test_each_character_of_a_signature_counts(scheme):
    def verifies(headers):
        return SENDERS[scheme]().verify(Delivery(CaseInsensitiveMapping(headers), b"{}", NOW, ""), SECRET)

    headers = SIGNERS[scheme](b"{}", SECRET, "id", NOW)
    name, value = max(headers.items(), key=lambda header: len(header[1]))
    assert verifies(headers)
    for index, character in enumerate(value):
        assert not verifies(headers | {name: value[:index]})
        assert not verifies(headers | {name: f"{value[:index]}{'1' if character == '0' else '0'}{value[index + 1 :]}"})


@pytest.mark.parametrize("scheme", ["token", "github", "slack"])
def test_no_signed_request_breaks_the_intake(hook, hub, scheme):
    hook.define(
        scheme,
        job={"parameters": {"word": {"default": ""}, "all": {"type": "array", "default": []}}},
        payload={"map": {"all": "$..payload"}},
        event_id="$.id",
        when="!$.type || $.type > 0 || search($.type, 'a')",
    )

    @settings(max_examples=80)
    @given(documents | mangled(documents) | forms.map(str.encode), content_types, noise, noise, forms)
    def check(body, content_type, id, type, query):
        body, headers = signed(scheme, body.decode(errors="ignore").encode() if scheme == "slack" else body, id)
        typed = headers | {"X-GitHub-Event": type, "X-Event-Type": type}
        check_answer(
            hook.post(body, typed, content_type=content_type, QUERY_STRING=query), wants_error_status=scheme == "token"
        )

    check()
    assert {"queued", "refused.invalid_payload"} <= set(hub.verdicts("hook"))


def test_no_envelope_breaks_the_shared_endpoint(hook, hub):
    hook.define()
    reference = st.just("hook") | values
    fields = {"trigger_id": reference, "source_id": reference, "event_id": values, "payload": values}

    @settings(max_examples=60)
    @given(st.fixed_dictionaries({}, optional=fields))
    def check(envelope):
        check_answer(hook.send(envelope, path="triggers/webhook"))

    check()
    assert "queued" in hub.verdicts("hook")
