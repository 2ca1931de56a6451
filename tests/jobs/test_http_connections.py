"""What `http` jobs make of connections, certificates, proxies and a server's requests for patience."""

import ssl
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from tests.support.certificates import self_signed
from tests.support.mocks import HttpMock


def define(hub, url, **job):
    hub.apply({"jobs": {"job": {"kind": "http", "url": url, **job}}})


def seconds_until_next(hub, execution):
    return round((execution.run_at - hub.clock.now()).total_seconds())


def test_runs_share_a_connection_and_no_cookies(hub):
    with HttpMock(keep_alive=True) as server:
        server.reply = lambda request: (200, {}, {"Set-Cookie": "session=first"})
        define(hub, f"http://localhost:{server.port}")
        for _ in range(3):
            hub.run("job")
        hub.work()
    assert len({request.client for request in server.requests}) == 1
    assert [request.headers["Cookie"] for request in server.requests] == [None] * 3


def test_a_url_is_sent_as_it_was_escaped_with_its_password_as_a_header(hub, server):
    define(hub, f"http://me:p%40ss@127.0.0.1:{server.port}/a%2Fb/é x?sig=a%2Fb%3A%3D#part", method="GET")
    hub.perform("job")
    (request,) = server.requests
    assert request.path == "/a%2Fb/%C3%A9%20x?sig=a%2Fb%3A%3D"
    assert request.headers["Authorization"] == "Basic bWU6cEBzcw=="


@pytest.mark.parametrize(("header", "seconds"), [("120", 120), ("0", 5), ("soon", 5), ("9" * 400, 86400), (None, 600)])
def test_a_retry_waits_as_long_as_the_server_asks(hub, server, header, seconds):
    header = header or format_datetime(datetime.now(UTC) + timedelta(minutes=10), usegmt=True)
    server.reply = lambda request: (429, {}, {"Retry-After": header})
    define(hub, server.url, retry={"attempts": 2, "delay": "5s", "max_delay": "1m"})
    assert seconds_until_next(hub, hub.perform("job")) == pytest.approx(seconds, abs=seconds // 20)


def test_a_poll_waits_as_long_as_the_server_asks(hub, server):
    replies = [(202, {}, {"Retry-After": "30"}), (503, {}, {"Retry-After": "60"}), (200, {}), (200, {})]
    server.reply = lambda request: replies.pop(0)
    define(hub, server.url, poll={"url": "/state", "every": "2s", "success_when": "$.done == true"})
    execution = hub.perform("job")
    for seconds in (30, 60, 2):
        execution.refresh_from_db()
        assert seconds_until_next(hub, execution) == seconds
        hub.advance(f"{seconds}s")
        hub.work()


@pytest.mark.parametrize(("outputs", "status"), [({}, "success"), ({"id": "$.id"}, "failed")])
def test_a_post_that_was_handled_is_not_repeated_for_a_result_on_another_host(hub, server, outputs, status):
    with HttpMock() as other:
        server.reply = lambda request: (303, {}, {"Location": other.url})
        define(hub, server.url, retry={"attempts": 3}, outputs=outputs)
        assert (hub.perform("job").status, len(server.requests), other.requests) == (status, 1, [])


def test_nor_for_a_result_that_cannot_be_read(hub, server):
    server.reply = lambda request: (303, {}, {"Location": "/result"}) if request.method == "POST" else (500, {})
    define(hub, server.url, retry={"attempts": 3}, json={"a": 1})
    execution = hub.perform("job")
    assert (execution.status, execution.dead_letter) == ("failed", True)
    assert [(request.method, request.body) for request in server.requests] == [("POST", b'{"a":1}'), ("GET", b"")]


def fire(embedded, url, **env):
    job = {"kind": "http", "url": url}
    embedded.apply({"jobs": {"job": job}, "triggers": {"t": {"type": "manual", "job": "job", "cooldown_seconds": 0}}})
    return embedded.command("fire", "t", "--wait", "--force", check=False, **env)


@pytest.mark.standalone
def test_certificates_are_checked_against_the_systems_store(embedded):
    key, certificate = self_signed(embedded.folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HttpMock(tls=context) as server:
        assert "CERTIFICATE_VERIFY_FAILED" in fire(embedded, server.url).stderr
        assert fire(embedded, server.url, SSL_CERT_FILE=str(certificate)).returncode == 0


@pytest.mark.standalone
def test_the_proxy_variables(embedded, server):
    with HttpMock() as proxy:
        fire(embedded, f"{server.url}/far", http_proxy=proxy.url, no_proxy="")
        fire(embedded, f"{server.url}/near", http_proxy=proxy.url, no_proxy="127.0.0.1")
    assert [request.path for request in (*proxy.requests, *server.requests)] == [f"{server.url}/far", "/near"]
