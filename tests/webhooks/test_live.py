"""Against real processes: races, a broker that is down, and bodies as they come over the wire."""

import hmac
import http.client
import json
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from django.db import connection

from tests.support.live import LiveHub
from tests.support.servers import LOOPBACK, PATIENCE, Redis, wait_for
from tests.webhooks.conftest import JOB, WORD

TOKEN = "a token for tests"
HOOK = {"type": "webhook", "job": "work", "auth": {"secret": "key"}, "cooldown_seconds": 0, "map": WORD}
MANIFEST = {
    "secrets": {"key": {"value": TOKEN}},
    "jobs": {"work": JOB},
    "triggers": dict.fromkeys(("hook", "race", "flooded", "rotated"), HOOK)
    | {"limited": HOOK | {"limits": {"max_runs_per_day": 10}}, "cooling": HOOK | {"cooldown_seconds": 1}}
    | {"signed": HOOK | {"auth": {"scheme": "hmac", "secret": "key"}}, "open": HOOK | {"auth": {"scheme": "none"}}}
    | {"text": HOOK | {"payload": {"format": "text"}, "map": {"word": "$"}}}
    | {"noted": {"type": "event", "job": "work", "events": ["note"], "map": {"word": "$"}}},
}
MEBIBYTE = 1024 * 1024
CHUNKED = b"Transfer-Encoding: chunked"


@pytest.fixture(scope="module")
def running(request, tmp_path_factory):
    """One hub for the whole file, on the suite's database."""
    with Redis() as redis:
        separate = connection.vendor == "postgresql"
        servers = (request.getfixturevalue("postgres").new_database(), redis.url()) if separate else ()
        with LiveHub(tmp_path_factory.mktemp("hub"), *servers) as hub:
            hub.apply(MANIFEST)
            hub.start()
            yield hub
            assert hub.json("verify")["problems"] == []
            assert not [process.log.read_text() for process in hub.processes if "Traceback" in process.log.read_text()]


def post(hub, trigger="hook", body=b"{}", headers=None, ready=None):
    """With the standard library's client, which gives up when a server hangs up on it."""
    client = http.client.HTTPConnection("127.0.0.1", hub.port, timeout=PATIENCE)
    client.connect()
    if ready:
        ready.wait(PATIENCE)
    own = {"x-TRIGGER-token": TOKEN.encode(), "content-type": "application/json"}
    client.request("POST", f"/api/v1/triggers/webhook/{trigger}", body, own | (headers or {}))
    response = client.getresponse()
    answer = json.loads(response.read()) | {"http": response.status}
    client.close()
    return answer


def at_once(hub, trigger, ids, **headers):
    ready = threading.Barrier(len(ids))
    with ThreadPoolExecutor(len(ids)) as pool:
        return list(pool.map(lambda id: post(hub, trigger, b"{}", {"X-Event-Id": id, **headers}, ready), ids))


def tally(answers):
    return Counter((answer["http"], answer["reason"]) for answer in answers)


def succeeded(hub, trigger, count):
    wait_for(lambda: len(hub.executions(trigger=trigger, status="success")) >= count, 60)
    return [execution["event_id"] for execution in hub.executions(trigger=trigger)]


def start_request(hub, framing, target=b"hook"):
    wire = socket.create_connection(("127.0.0.1", hub.port), timeout=PATIENCE)
    head = b"POST /api/v1/triggers/webhook/%s HTTP/1.1\r\nHost: hub\r\nX-Trigger-Token: %s\r\n%s\r\n\r\n"
    wire.sendall(head % (target, TOKEN.encode(), framing))
    return wire


def answer_on(wire):
    with wire:
        response = http.client.HTTPResponse(wire)
        response.begin()
        return json.loads(response.read())


def word_of(hub, answer):
    return hub.ended(answer["execution_id"])["arguments"]["word"]


def test_64_deliveries_of_one_id_make_one_execution(running):
    answers = at_once(running, "race", ["same"] * 64)
    assert tally(answers) == {(202, None): 1, (200, "replay"): 63}
    assert len({answer["execution_id"] for answer in answers}) == 1
    assert succeeded(running, "race", 1) == ["same"]


def test_64_deliveries_against_a_limit_of_ten_make_ten(running):
    answers = at_once(running, "limited", [f"id-{number}" for number in range(64)])
    assert tally(answers) == {(202, None): 10, (429, "daily_limit"): 54}
    assert sorted(succeeded(running, "limited", 10)) == sorted(a["event_id"] for a in answers if a["http"] == 202)


def test_deliveries_that_a_cooldown_holds_all_run(running):
    assert Counter(answer["status"] for answer in at_once(running, "cooling", list("abcd")))["held"] == 3
    assert sorted(succeeded(running, "cooling", 4)) == list("abcd")


def test_bad_credentials_are_counted_and_not_recorded(running):
    def ledger():
        return running.api.get("ledger", params={"trigger": "flooded"}).json()

    assert tally(at_once(running, "flooded", ["id"] * 64, **{"x-TRIGGER-token": "wrong"})) == {
        (401, "unauthorized"): 64
    }
    wait_for(lambda: ledger()["counters"].get("unauthorized") == 64)
    assert ledger()["results"] == []


def test_a_chunked_body_is_read_whole(running):
    chunks = [b'{"filler": "', *[b"x" * 100_000] * 9, b'", "word": "gr\xc3', b'\xbcn"}']
    assert word_of(running, post(running, body=iter(chunks))) == "grün"


def test_text_beyond_ascii_survives_in_a_query_and_is_not_lost_silently_in_an_id(running):
    assert word_of(running, answer_on(start_request(running, b"X-Event-Id: a", "hook?word=für+€".encode()))) == "für €"
    assert "must be ASCII" in post(running, headers={"X-Event-Id": "für".encode()})["message"]


@pytest.mark.parametrize(
    ("id", "framing", "part"),
    [
        ("short", b"Content-Length: 100", b"word=half"),
        ("json", CHUNKED, b'7\r\n{"word"\r\n'),
        ("form", CHUNKED, b"9\r\nword=half\r\n"),
        ("nothing", CHUNKED, b""),
        ("garbled", CHUNKED, b"9\r\nword=half\r\nzz\r\n"),
        pytest.param("long", b"Content-Length: 300000", b"word=half&x=" + b"x" * 200_000, id="long"),
        pytest.param("chunks", CHUNKED, b"9\r\nword=half\r\n" + b"400\r\n%s\r\n" % (b"f" * 1024) * 200, id="chunks"),
    ],
)
def test_a_body_that_breaks_off_runs_nothing(running, id, framing, part):
    wire = start_request(running, framing + b"\r\nX-Event-Id: " + id.encode())
    wire.sendall(part)
    wire.shutdown(socket.SHUT_WR)
    assert answer_on(wire)["reason"] == "invalid_payload"
    assert word_of(running, post(running, body=b'{"word": "whole"}', headers={"X-Event-Id": id})) == "whole"


@pytest.mark.parametrize("filler", [0, 200_000])
@pytest.mark.parametrize("trigger", ["hook", "signed", "open"])
def test_a_chunked_form_is_taken(running, trigger, filler):
    chunks = [b"filler=", b"x" * filler, b"&word=", b"whole"]
    signature = hmac.new(TOKEN.encode(), b"".join(chunks), "sha256").hexdigest()
    headers = {"content-type": "application/x-www-form-urlencoded", "X-Signature-256": f"sha256={signature}"}
    assert word_of(running, post(running, trigger, iter(chunks), headers)) == "whole"


def test_chunked_text_and_a_chunked_empty_body_are_taken(running):
    assert (
        word_of(running, post(running, "text", iter([b"two ", b"parts"]), {"content-type": "text/plain"}))
        == "two parts"
    )
    assert word_of(running, post(running, "hook?word=query", iter([]))) == "query"


def test_chunks_may_have_extensions_and_trailers(running):
    wire = start_request(running, CHUNKED + b"\r\nTrailer: X-Sum")
    wire.sendall(b"5;a=b\r\nword=\r\n2\r\nok\r\n0\r\nX-Sum: 1\r\n\r\n")
    assert word_of(running, answer_on(wire)) == "ok"


def test_the_api_takes_chunked_bodies(running):
    def call(path, *chunks, **headers):
        return running.api.post(path, content=iter(chunks), headers=headers).json()

    cloud_event = {"ce-specversion": "1.0", "ce-type": "note", "ce-source": "tests", "ce-id": "1"}
    assert word_of(running, call("jobs/work/run")) == "none"
    assert word_of(running, call("events", b"a whole ", b"note", **cloud_event)) == "a whole note"
    assert word_of(running, call("jobs/work/run", b'{"arguments": ', b'{"word": "whole"}}')) == "whole"


def test_a_change_reaches_a_hook_that_is_in_constant_use(running):
    assert tally(at_once(running, "rotated", list("abcd"))) == {(202, None): 4}
    with ThreadPoolExecutor(1) as pool:
        refused = pool.submit(wait_for, lambda: post(running, "rotated")["http"] == 401, 60, every=0.01)
        running.apply(MANIFEST | {"triggers": {"rotated": HOOK | {"auth": {"scheme": "hmac", "secret": "key"}}}})
        assert refused.result()


@pytest.mark.parametrize("chunked", [False, True])
def test_the_sender_of_too_large_a_body_hears_why(running, chunked):
    body = [b" " * MEBIBYTE] * 8
    assert post(running, body=iter(body) if chunked else b"".join(body))["reason"] == "payload_too_large"


def test_a_wrong_token_is_refused_before_the_body_is_read(running):
    assert post(running, body=b" " * 8 * MEBIBYTE, headers={"x-TRIGGER-token": "wrong"})["http"] == 401


def test_a_huge_body_is_refused_before_it_is_sent(running):
    assert answer_on(start_request(running, b"Content-Length: 10000000000"))["reason"] == "payload_too_large"


def test_an_endless_body_is_not_read_into_memory(running):
    def endless():
        for _ in range(1000):
            sizes.append(server.memory_info().rss)
            yield b" " * MEBIBYTE

    server, sizes = psutil.Process(running.processes[0].pid), []
    url, headers = f"{running.url}/api/v1/triggers/webhook/hook", {"X-Trigger-Token": TOKEN.encode()}
    assert httpx.post(url, content=endless(), headers=headers, **LOOPBACK).status_code == 413
    assert len(sizes) < 200
    assert max(sizes) - sizes[0] < 20 * MEBIBYTE


def test_deliveries_are_accepted_while_the_broker_is_down_and_run_later(separate, redis):
    separate.apply(MANIFEST)
    separate.start()
    redis.stop()
    assert tally(at_once(separate, "hook", list("abcdefgh"))) == {(202, None): 8}
    redis.start()
    assert sorted(succeeded(separate, "hook", 8)) == list("abcdefgh")


@pytest.mark.parametrize("charset", ["charset*=bad'x'%41", "charset=hex"])
def test_a_content_type_with_an_unknown_encoding_is_refused(running, charset):
    assert post(running, "hook?a=b", headers={"content-type": f"application/json; {charset}"})["http"] == 415


def test_a_content_type_may_be_given_twice(running):
    wire = start_request(running, b"Content-Type: application/json\r\n" * 2 + b"Content-Length: 2")
    wire.sendall(b"{}")
    assert answer_on(wire)["status"] == "queued"
