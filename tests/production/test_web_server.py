"""The web server with clients that are slow, stall or hang up."""

import http.client
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.support.live import PASSWORD
from tests.support.servers import wait_for
from webhooks.payloads import FORM

pytestmark = pytest.mark.standalone

TOKEN = "a token for tests"
MANIFEST = {
    "secrets": {"key": {"value": TOKEN}},
    "jobs": {"work": {"kind": "command", "command": ["true"]}},
    "triggers": {"hook": {"type": "webhook", "job": "work", "auth": {"secret": "key"}, "cooldown_seconds": 0}},
}
HOOK = "/api/v1/triggers/webhook/hook"
SCRIPT = "/static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js"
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
GATE_WAITS_FOR_THE_STOP = """
import threading
from triggerhub.engine import intake
closed, close, admit = threading.Event(), gateway.Gateway.close, intake.admit
gateway.Gateway.close = lambda self: (close(self), closed.set())
intake.admit = lambda events: closed.wait() and admit(events)
"""
GATE_WAITS_FOR_A_FILE = """
from triggerhub.engine import intake
def admit_later(events, admit=intake.admit):
    open("waiting", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.01)
    return admit(events)
intake.admit = admit_later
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

    def sign_in(self, more=""):
        token = self.client.get("/login/").cookies["csrftoken"]
        form = f"csrfmiddlewaretoken={token}&username=admin&password={PASSWORD}{more}"
        return self.client.post("/login/", content=iter([form.encode()]), headers={"Content-Type": FORM})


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
    wait_for(lambda: web.deliver() == 202)


def file_limit(soft, hard):
    return f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, ({soft}, {hard}))"


def hung_up(wire):
    wire.setblocking(False)
    try:
        while wire.recv(4096):  # A request past the limit gets a 503 first.
            pass
    except BlockingIOError:
        return False
    except ConnectionResetError:
        pass
    return True


def test_the_hub_takes_the_open_files_that_it_is_allowed(web):
    web.start(file_limit(256, 2048))
    idle = [web.send("") for _ in range(300)]
    assert web.deliver() == 202
    assert not any(map(hung_up, idle))


@pytest.mark.parametrize(
    "beginning",
    ["", "GET /login/ HTTP/1.1\r\n", f"POST {HOOK} HTTP/1.1\r\nHost: hub\r\nContent-Length: 9\r\n\r\n"],
    ids=["nothing", "part of a head", "no body"],
)
def test_silent_connections_leave_files_for_jobs_and_other_clients(web, beginning):
    web.start(file_limit(256, 256))
    silent = [web.send(beginning) for _ in range(300)]
    wait_for(lambda: sum(map(hung_up, silent)) >= 300 - 128, seconds=20)  # Before any of them times out.

    def delivered():
        with suppress(httpx.TransportError):  # A connection that is accepted amid the burst may be closed with it.
            return web.deliver() == 202

    wait_for(delivered, seconds=20)
    assert web.hub.ended(web.hub.executions()[0]["id"])["status"] == "success"
    assert "the oldest are being closed" in web.log()


def test_a_request_that_is_being_carried_out_keeps_its_connection(web):
    go = web.hub.folder / "go"
    web.start(f"{file_limit(256, 256)}\n{GATE_WAITS_FOR_A_FILE}")
    served = web.send(f"POST {HOOK} HTTP/1.1\r\nHost: hub\r\nX-Trigger-Token: {TOKEN}\r\n\r\n")
    wait_for((web.hub.folder / "waiting").exists)
    idle = [web.send("") for _ in range(150)]
    wait_for(lambda: hung_up(idle[0]), seconds=20)
    go.touch()
    assert status_on(served) == 202


def test_stalled_clients_do_not_keep_the_hub_from_stopping(web):
    web.start()
    web.send("GET /login/ HTTP/1.1\r\n")
    web.send(f"GET {SCRIPT} HTTP/1.1\r\nHost: hub\r\n\r\n" * 20)
    stalled = [web.stall(SMALL), web.stall(LARGE)]
    assert web.hub.stop() == [0]
    assert [status_on(wire) for wire in stalled] == [503, 503]
    assert "Traceback" not in web.log()


def test_a_request_is_either_carried_out_or_told_to_come_again_when_the_hub_stops(web):
    web.start(GATE_WAITS_FOR_THE_STOP, TRIGGERHUB_WEB_THREADS="1")
    place = "/api/v1/jobs/work/run/"  # With the final slash, a request needs a thread.
    head = f"POST {place} HTTP/1.1\r\nHost: hub\r\nAuthorization: {web.hub.api.headers['Authorization']}\r\n"
    wires = [web.send(f"{head}Expect: 100-continue\r\nContent-Length: 2\r\n\r\n") for _ in range(4)]
    for wire in wires:
        assert wire.recv(100).startswith(b"HTTP/1.1 100")
        wire.sendall(b"{}")
    assert web.hub.stop() == [0]
    assert sorted(map(status_on, wires)) == [202, 503, 503, 503]
    assert len(web.hub.json("ledger")["results"]) == 1
    assert "Traceback" not in web.log()


@pytest.mark.parametrize("length", [SMALL, LARGE])
def test_a_form_that_breaks_off_is_not_submitted(web, length):
    web.start()
    web.sign_in()
    cookies = web.client.cookies
    wire = web.send(
        f"POST /jobs/work/run/ HTTP/1.1\r\nHost: hub\r\nX-CSRFToken: {cookies['csrftoken']}\r\n"
        f"Cookie: csrftoken={cookies['csrftoken']}\r\nCookie: sessionid={cookies['sessionid']}\r\n"
        f"Content-Type: {FORM}\r\nContent-Length: {length}\r\n\r\nx="
    )
    wire.shutdown(socket.SHUT_WR)
    assert status_on(wire) == 400
    assert web.hub.executions() == []


@pytest.mark.parametrize("length", [SMALL, LARGE])
def test_chunked_bodies_work_with_a_login(web, length):
    web.start()
    assert web.sign_in(f"&filler={'x' * length}").status_code == 302
    headers = {"X-CSRFToken": web.client.cookies["csrftoken"], "Content-Type": FORM}
    event = iter([b'{"type": "a"}', b" " * length])
    assert web.client.post("/api/v1/events", content=event, headers=headers).status_code == 200


def test_downloads_that_nobody_reads_hold_no_thread(web):
    web.start(TRIGGERHUB_WEB_THREADS="1")
    web.send(f"GET {SCRIPT} HTTP/1.1\r\nHost: hub\r\n\r\n" * 20)
    assert {web.client.get("/login/").status_code for _ in range(50)} == {200}


def test_downloads_arrive_whole(web):
    web.start()
    web.sign_in()
    assert web.deliver() == 202
    assert len(web.client.get("/executions.csv").text.splitlines()) == 2
    whole = web.client.get(SCRIPT)
    assert len(whole.content) == int(web.client.head(SCRIPT).headers["Content-Length"]) > 1_000_000
    assert web.client.get(SCRIPT, headers={"Range": "bytes=10-99999"}).content == whole.content[10:100_000]
    assert web.client.get(SCRIPT, headers={"If-None-Match": whole.headers["ETag"]}).status_code == 304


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


def test_drf_leaves_out_packages_that_can_still_be_imported_later():
    script = """if True:
        import sys
        from triggerhub.runtime.small_drf import import_drf_without_extras
        import_drf_without_extras()
        assert "rest_framework.compat" in sys.modules and not sys.modules.keys() & {"psycopg", "requests"}
        import psycopg, requests
    """
    subprocess.run([sys.executable, "-c", script], check=True)
