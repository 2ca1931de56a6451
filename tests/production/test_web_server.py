"""The web server with clients that are slow, stall or hang up."""

import http.client
import socket
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.support.live import PASSWORD
from tests.support.servers import wait_for

pytestmark = pytest.mark.standalone

TOKEN = "a token for tests"
MANIFEST = {
    "secrets": {"key": {"value": TOKEN}},
    "jobs": {"work": {"kind": "command", "command": ["true"]}},
    "triggers": {"hook": {"type": "webhook", "job": "work", "auth": {"secret": "key"}, "cooldown_seconds": 0}},
}
HOOK = "/api/v1/triggers/webhook/hook"
SMALL, LARGE = 100, 500_000
ALTERED_HUB = """
import django, os, time
os.environ["DJANGO_SETTINGS_MODULE"] = "triggerhub.settings"
django.setup()
from triggerhub import cli
from triggerhub.ledger import spreadsheet
from triggerhub.models import cache
from triggerhub.runtime import gateway, upload
{}
cli.main()
"""


@pytest.fixture
def web(embedded):
    embedded.apply(MANIFEST)
    with ExitStack() as stack:
        yield Web(embedded, stack)


class Web:
    def __init__(self, hub, stack):
        self.hub, self.stack = hub, stack
        self.client = stack.enter_context(httpx.Client(base_url=hub.url, timeout=20, trust_env=False))

    def start(self, change="", **env):
        program = [sys.executable, "-c", ALTERED_HUB.format(change)]
        self.hub.launch("serve", "--port", self.hub.port, program=program, **env)

    def log(self):
        return self.hub.processes[0].log.read_text()

    def send(self, text):
        wire = self.stack.enter_context(socket.create_connection(("127.0.0.1", self.hub.port), timeout=20))
        wire.sendall(text.encode())
        return wire

    def stall(self, length):
        """Once the server has asked for the body."""
        head = f"POST {HOOK} HTTP/1.1\r\nHost: hub\r\nX-Trigger-Token: {TOKEN}\r\nContent-Length: {length}\r\n"
        wire = self.send(f"{head}Expect: 100-continue\r\n\r\n")
        assert wire.recv(100).startswith(b"HTTP/1.1 100")
        wire.sendall(b"x=")
        return wire

    def deliver(self):
        return self.client.post(HOOK, headers={"X-Trigger-Token": TOKEN}).status_code

    def login_form(self):
        self.client.get("/login/")
        return f"csrfmiddlewaretoken={self.client.cookies['csrftoken']}&username=admin&password={PASSWORD}"

    def sign_in(self):
        form = iter([self.login_form().encode()])
        return self.client.post("/login/", content=form, headers={"Content-Type": "application/x-www-form-urlencoded"})


def status_on(wire):
    response = http.client.HTTPResponse(wire)
    response.begin()
    return response.status


def test_slow_uploads_hold_up_nobody_else_and_are_taken_in_the_end(web):
    web.start(TRIGGERHUB_WEB_THREADS="2")
    stalled = [(web.stall(length), length) for length in (*[SMALL] * 10, LARGE, LARGE)]
    assert (web.deliver(), web.client.get("/login/").status_code) == (202, 200)
    for wire, length in stalled:
        wire.sendall(b"x" * (length - 2))
        assert status_on(wire) == 202


def test_an_upload_that_falls_silent_is_refused(web):
    web.start("upload.SILENCE_SECONDS = 0.5")
    assert [status_on(web.stall(length)) for length in (SMALL, LARGE)] == [400, 400]
    assert web.hub.executions() == []
    assert "Traceback" not in web.log()


def test_requests_past_the_limit_are_told_to_come_again(web):
    web.start("gateway.MOST_REQUESTS = 2")
    first, _ = web.stall(SMALL), web.stall(SMALL)
    assert web.deliver() == 503
    first.sendall(b"x" * (SMALL - 2))
    assert status_on(first) == 202
    assert web.deliver() == 202


def test_stalled_clients_do_not_keep_the_hub_from_stopping(web):
    web.start()
    web.send("GET /login/ HTTP/1.1\r\n")
    web.send(
        "GET /static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js HTTP/1.1\r\nHost: hub\r\n\r\n" * 20
    )
    stalled = [web.stall(SMALL), web.stall(LARGE)]
    assert web.hub.stop() == [0]
    assert [status_on(wire) for wire in stalled] == [503, 503]
    assert "Traceback" not in web.log()


def test_a_form_that_breaks_off_is_not_submitted_and_a_chunked_one_is(web):
    web.start()
    form = web.login_form()
    wire = web.send(
        f"POST /login/ HTTP/1.1\r\nHost: hub\r\nCookie: csrftoken={web.client.cookies['csrftoken']}\r\n"
        f"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {len(form) + 10}\r\n\r\n{form}"
    )
    wire.shutdown(socket.SHUT_WR)
    assert status_on(wire) == 403
    assert web.sign_in().status_code == 302


def test_downloads_arrive_whole(web):
    web.start()
    web.sign_in()
    assert web.deliver() == 202
    assert len(web.client.get("/executions.csv").text.splitlines()) == 2
    path = "/static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js"
    whole = web.client.get(path)
    assert len(whole.content) == int(web.client.head(path).headers["Content-Length"]) > 1_000_000
    assert web.client.get(path, headers={"Range": "bytes=10-99999"}).content == whole.content[10:100_000]
    assert web.client.get(path, headers={"If-None-Match": whole.headers["ETag"]}).status_code == 304


def test_a_download_that_fails_midway_does_not_pass_for_whole(web):
    web.start("spreadsheet.page_of = None")
    web.sign_in()
    with pytest.raises(httpx.RemoteProtocolError):
        web.client.get("/executions.csv")
    wait_for(lambda: "TypeError" in web.log())


def test_a_known_webhook_needs_no_thread(web):
    web.start(
        "cache.STALE_SECONDS = 600; spreadsheet.page_of = lambda *_, **__: time.sleep(600)", TRIGGERHUB_WEB_THREADS="1"
    )
    web.sign_in()
    assert web.deliver() == 202
    with web.client.stream("GET", "/executions.csv"):
        assert web.deliver() == 202
