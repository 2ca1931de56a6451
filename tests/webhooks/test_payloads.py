"""Ordinary bodies work, and bad ones get a 4xx that names the cause."""

import gzip

import pytest

from tests.webhooks.conftest import outcome
from triggerhub.values.errors import Invalid
from webhooks.payloads import FORM

JSON = "application/json"


@pytest.mark.parametrize(
    ("content_type", "body", "word"),
    [
        ("Application/JSON; charset=UTF-8", '{"word": "é 😀"}', "é 😀"),
        ("application/vnd.api+json", '{"word": "a"}', "a"),
        (JSON, '\ufeff{"word": "a"}', "a"),
        (JSON, '{"word": "a", "unmapped": ["\\u0000", "\\ud800", 1e999]}', "a"),
        (JSON, '{"word": null}', "none"),
        (JSON, '"only a text"', "none"),
        (JSON, "", "none"),
        (JSON, " \r\n", "none"),
        ("", '{"word": "a"}', "a"),
        (FORM, '{"word": "a+b&c"}', "a+b&c"),
        (FORM, "word=007&other=1", "007"),
        (FORM, "\ufeffword=caf%C3%A9+au+lait", "café au lait"),
        ("text/plain", "", "none"),
    ],
)
def test_ordinary_bodies(hook, content_type, body, word):
    hook.define()
    assert outcome(hook.send(body.encode(), content_type=content_type)) == "202 queued"
    assert hook.words() == [word]


@pytest.mark.parametrize(
    ("content_type", "body", "expected", "cause"),
    [
        (JSON, b'{"word": ', "400 refused.invalid_payload", "not valid JSON"),
        (JSON, b'{"word": "caf\xe9"}', "400 refused.invalid_payload", "not UTF-8"),
        (JSON, '{"word": "a"}'.encode("utf-16"), "400 refused.invalid_payload", "not UTF-8"),
        (JSON, b'{"other": NaN}', "400 refused.invalid_payload", "NaN"),
        (JSON, b'{"other": ' + b"9" * 5000 + b"}", "400 refused.invalid_payload", "digits"),
        (JSON, b"[" * 100 + b"]" * 100, "400 refused.invalid_payload", "nested"),
        (JSON, b"[" * 500_000, "400 refused.invalid_payload", "nested"),
        (FORM, b"word=%ff", "400 refused.invalid_payload", "not UTF-8"),
        (FORM, b"word=\xff", "400 refused.invalid_payload", "not UTF-8"),
        (FORM, b"a=1&" * 10_001, "400 refused.invalid_payload", "10,000 fields"),
        (FORM, b"payload=%7Bbroken", "400 refused.invalid_payload", "not valid JSON"),
        (JSON, b" " * (1024 * 1024 + 1), "413 refused.payload_too_large", "1,048,576 bytes"),
        ("application/xml", b"<a/>", "415 refused.content_type", JSON),
        (JSON, b'{"word": "\\u0000"}', "422 refused.invalid_argument", "NUL"),
        (FORM, b"word=%00", "422 refused.invalid_argument", "NUL"),
        (JSON, b'{"word": "\\ud800"}', "422 refused.invalid_argument", "surrogate"),
        (JSON, b'{"word": 1e999}', "422 refused.invalid_argument", "too large"),
        (JSON, b'{"word": "' + b"x" * 300_000 + b'"}', "422 refused.invalid_argument", "256 KiB"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_bodies(hook, hub, content_type, body, expected, cause):
    hook.define()
    response = hook.send(body, "id", content_type=content_type)
    assert outcome(response) == expected
    assert cause in response.json()["message"]
    assert outcome(hook.send({}, "id")) == "202 queued"
    assert hub.verdicts("hook") == [expected[4:], "queued"]


def test_a_compressed_body_is_refused(hook):
    hook.define()
    assert outcome(hook.send(gzip.compress(b"{}"), headers={"Content-Encoding": "gzip"})) == "415 refused.content_type"


def test_a_top_level_array_is_mapped(hook):
    hook.define(map={"word": "$[-1].word"})
    hook.send([{"word": "first"}, {"word": "last"}])
    assert hook.words() == ["last"]


def test_text_from_a_form_or_query_takes_its_declared_type_and_json_does_not(hook, hub):
    parameters = {"count": {"type": "integer"}, "dry": {"type": "boolean"}, "tags": {"type": "array"}}
    hook.define(job={"parameters": parameters}, map={}, payload={"map": {name: f"$.{name}" for name in parameters}})
    hook.send(b"count=3&dry=on&tags=a&tags=b", content_type=FORM)
    hook.send(path="triggers/webhook/hook?count=4&dry=false&tags=c")
    assert [execution.arguments for execution in hub.executions()] == [
        {"count": 3, "dry": True, "tags": ["a", "b"]},
        {"count": 4, "dry": False, "tags": ["c"]},
    ]
    assert outcome(hook.send({"count": "3", "dry": True, "tags": []})) == "422 refused.invalid_argument"


@pytest.mark.parametrize(
    ("contract", "content_type", "body", "status"),
    [
        ({"format": "json"}, FORM, b"word=a", 415),
        ({"format": "json"}, JSON, b"", 400),
        ({"format": "form"}, FORM, b"word=a", 202),
        ({"format": "text"}, "text/csv", b"a,b", 202),
        ({"format": "text"}, "text/csv", b"\xff", 400),
        ({"content_types": "Text/Plain; charset=utf-8"}, "text/plain", b"{}", 202),
        ({"content_types": ["text/plain"]}, JSON, b"{}", 415),
        ({"max_bytes": 2}, JSON, b"{}", 202),
        ({"max_bytes": 2}, JSON, b"{ }", 413),
        ({"max_bytes": 0}, JSON, b"", 202),
    ],
)
def test_the_contract(hook, contract, content_type, body, status):
    hook.define(payload=contract)
    assert hook.send(body, content_type=content_type).status_code == status


def test_an_argument_cannot_be_mapped_in_both_places(hook):
    with pytest.raises(Invalid, match="is also in `map`"):
        hook.define(payload={"map": {"word": "$.other"}})


@pytest.mark.parametrize("header", ["X-Event-Id", "idempotency-key", "X-TOUBA-EVENT-ID"])
def test_the_id_is_in_the_body_or_else_in_a_header(hook, header):
    hook.define(event_id="$.run.id", require_event_id=True)
    assert hook.send({"run": {"id": 0}}, headers={header: "a"}).json()["event_id"] == "0"
    assert hook.send({}, headers={header: "a"}).json()["event_id"] == "a"
    assert "$.run.id" in hook.send({}).json()["message"]


@pytest.mark.parametrize(
    "id", ["x" * 256, "a\0b", "\ud800", "two\nlines", 1.5, True, ["a"], {}], ids=lambda id: ascii(id)[:9]
)
def test_an_id_that_cannot_be_kept_is_refused(hook, id):
    hook.define(event_id="$.id")
    response = hook.send({"id": id})
    assert outcome(response) == "400 refused.invalid_payload"
    assert "event id must be 1 to 255" in response.json()["message"]


def test_a_server_that_cannot_read_chunks_does_not_make_an_empty_event(hook):
    hook.define()
    assert outcome(hook.send(b"", headers={"Transfer-Encoding": "chunked"})) == "400 refused.invalid_payload"
