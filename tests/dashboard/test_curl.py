"""The curl line of each scheme, run in a real shell against a live hub."""

import json
import os
import re
import subprocess

import httpx
import pytest

from monitoring.dashboard.samples import sample_payload
from tests.dashboard.visitor import content_of
from tests.support.live import PASSWORD
from tests.support.servers import LOOPBACK, PATIENCE, need, wait_for
from triggerhub.triggers import TYPES
from triggerhub.values.parameters import Parameter
from webhooks.senders import SENDERS

SECRET, SECOND = "whsec_c2l4dGVlbiBieXRlIGtleQ==", "a second token"
MAP = {"version": "$.release.tag", "count": "$['a-b'][1]", "note": "$.note"}
FLAT = {"version": "$.version", "count": "$.count"}
CASES = {
    **{scheme: {"auth": {"scheme": scheme, "secret": "key"}, "events": ["push*"]} for scheme in SENDERS},
    "none": {"auth": "none", "path": "open/door"},
    "two-keys": {"auth": {"scheme": "hmac", "secret": "key", "token": "second", "header": "X-Sig"}},
    "timed": {"auth": {"scheme": "grafana", "secret": "key", "timestamp_header": "X-When"}},
    "form": {"payload": {"format": "form"}, "map": FLAT},
    "picky": {"when": "$.ref == 'refs/heads/main' && $.pr.merged == true", "require_event_id": True},
    "typed": {"payload": {"content_types": ["application/vnd.example+json"]}},
}
PARAMETERS = {"version": {"pattern": "v[0-9.]+"}, "count": {"type": "integer"}, "note": {"default": "it's $HOME"}}


@pytest.fixture(scope="module")
def pages(running):
    need("curl"), need("openssl")
    usual = {"type": "webhook", "job": "ship", "auth": {"secret": "key"}, "map": MAP}
    running.apply(
        {
            "namespace": "curl",
            "secrets": {"key": {"value": SECRET}, "second": {"value": SECOND}},
            "jobs": {"ship": {"kind": "command", "command": ["true"], "parameters": PARAMETERS}},
            "triggers": {name: usual | own for name, own in CASES.items()},
        }
    )
    with httpx.Client(base_url=running.url, **LOOPBACK) as client:
        client.get("/login/")
        login = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        client.post("/login/", data=login)
        wait_for(lambda: client.post("/api/v1/triggers/webhook/curl:token").status_code == 401)
        yield client


@pytest.mark.parametrize("name", CASES)
def test_the_line_fires_its_trigger_and_holds_no_secret(running, pages, name):
    page = pages.get(f"/triggers/curl:{name}/")
    assert SECRET not in page.text and SECOND not in page.text
    secrets = {"WEBHOOK_TOKEN": SECRET, "WEBHOOK_SECRET": SECRET, "WEBHOOK_SECOND_TOKEN": SECOND}
    command = content_of(page, "curl")
    shell = ["sh", "-ec", f"{command}\necho\n{command[command.index('curl ') :]}"]  # Then a retry.
    done = subprocess.run(shell, env={"PATH": os.environ["PATH"], **secrets}, capture_output=True, timeout=PATIENCE)
    answer, retry = map(json.loads, done.stdout.splitlines())
    assert (answer["status"], retry["reason"]) == ("queued", "replay"), answer
    assert running.ended(answer["execution_id"])["arguments"] == {"version": "v1", "count": 1, "note": "it's $HOME"}


@pytest.mark.parametrize(
    "pattern", [r"\d{4}-\d\d-\d\d", r"[a-z]+@[a-z]+\.com", "[0-9a-f]{40}", r"(eu|us)-\w+", r"v\d+\.\d+\.\d+"]
)
def test_a_sample_matches_its_parameters_pattern(pattern):
    settings = TYPES.parse({"type": "webhook", "map": {"value": "$.value"}})
    assert re.fullmatch(pattern, sample_payload(settings, {"value": Parameter(pattern=pattern)})["value"])
