"""A secret gets into nothing that is stored, and masking changes no value that a job is given."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.hub import Api
from triggerhub.models import Execution

DATABASE = "postgresql://etl:warehouse@db/dw"
LOAD = {"kind": "command", "command": ["true"], "parameters": {"value": {}}}


def chain(hub, job, secret, path, listener=None):
    listener = listener or {"type": "upstream", "upstreams": ["job"]}
    hub.apply(
        {
            "secrets": {"key": {"value": secret}},
            "jobs": {"job": job, "load": LOAD},
            "triggers": {"next": {"job": "load", "map": {"value": path}, **listener}},
        }
    )
    return hub.perform("job")


def writing(outputs):
    env = {"KEY": "{{ secrets.key }}", "OUTPUTS": json.dumps(outputs)}
    return {"kind": "command", "shell": 'printf %s "$OUTPUTS" > "$TRIGGERHUB_OUTPUT"', "env": env}


def stored():
    return str([(list(Execution.objects.values()), execution.log()) for execution in Execution.objects.all()])


@pytest.mark.parametrize("value", ["/data/warehouse/orders.csv", "warehouse.orders", "***bold***"])
def test_an_output_without_a_secret_arrives_as_written(hub, value):
    chain(hub, writing({"warehouse": value, "url": DATABASE}), DATABASE, "$.outputs.warehouse")
    assert hub.arguments("load", "value") == [value]


@pytest.mark.parametrize("value", [DATABASE, "warehouse", "host=db password=warehouse", "mysql://etl:warehouse@db2"])
def test_an_output_with_a_secret_is_masked_and_cannot_be_mapped(hub, value):
    execution = chain(hub, writing({"db": {"url": value}}), DATABASE, "$.outputs.db.url")
    (decision,) = hub.decisions("next")
    assert ("warehouse" in stored(), execution.details["masked_outputs"]) == (False, ["db"])
    assert (hub.executions("load"), decision.reason) == ([], "invalid_argument")
    assert "$.outputs.db.url held a secret" in decision.message


def test_an_event_trigger_cannot_map_a_masked_output_either(hub):
    listener = {"type": "event", "events": ["execution.succeeded"], "when": "$.job == 'job'"}
    chain(hub, writing({"url": DATABASE}), DATABASE, "$.outputs.url", listener)
    assert (hub.executions("load"), hub.decisions("next")[0].reason) == ([], "invalid_argument")


@pytest.mark.parametrize("early", [False, True])
@pytest.mark.parametrize("output", ["first", "second"])
def test_nor_one_from_before_a_wait_or_from_a_callback(hub, server, output, early):
    def call_back(request):
        headers = {"Authorization": f"Bearer {request.json['token']}"}
        path = f"executions/{request.headers['Idempotency-Key']}/complete"
        assert Api().post(path, {"outputs": {"second": "hunter2"}}, headers=headers).status_code == 200

    server.reply = lambda request: (200, {"echo": "hunter2"})
    job = {"kind": "http", "url": server.url, "wait_for_callback": True, "outputs": {"first": "$.echo"}}
    job["json"] = {"key": "{{ secrets.key }}", "token": "{{ callback.token }}"}
    if early:
        store = hub._store
        hub._store = lambda results: (call_back(server.requests[0]), store(results))
    execution = chain(hub, job, "hunter2", f"$.outputs.{output}")
    if not early:
        call_back(server.requests[0])
    execution.refresh_from_db()
    assert (execution.outputs, hub.executions("load")) == ({"first": "***", "second": "***"}, [])
    assert "held a secret" in hub.decisions("next")[0].message


def test_a_url_to_poll_may_hold_the_secret(hub, server):
    server.reply = lambda request: (200, {"url": "/hooks/Zx81kQ0pLm/runs/7", "done": True})
    poll = {"url": "{{ outputs.url }}", "success_when": "$.done"}
    job = {"kind": "http", "url": "{{ secrets.key }}", "outputs": {"url": "$.url"}, "poll": poll}
    execution = chain(hub, job, f"{server.url}/hooks/Zx81kQ0pLm", "$.status")
    assert "Zx81kQ0pLm" not in stored()
    hub.advance("10s")
    hub.work()
    execution.refresh_from_db()
    assert (server.requests[-1].path, execution.status) == ("/hooks/Zx81kQ0pLm/runs/7", "success")
    assert "Zx81kQ0pLm" not in stored()


@pytest.mark.parametrize("token", ["Zx81kQ0pLm", "opensesame"])
@pytest.mark.parametrize(
    "reply",
    [
        lambda request: (301, b"", {"Location": request.path.replace("hooks", "v2")}),
        lambda request: (404, f"Cannot POST {request.path}".encode()),
        lambda request: (401, dict(request.headers)),
    ],
    ids=["redirect", "path", "headers"],
)
def test_a_reply_does_not_give_a_secret_url_away(hub, server, token, reply):
    server.reply = reply
    url = f"{server.url.replace('//', '//me:p%40ss@')}/hooks/{token}"
    assert chain(hub, {"kind": "http", "url": "{{ secrets.key }}"}, url, "$.status").status == "failed"
    basic = server.requests[0].headers["Authorization"].split()[1]
    assert (token in stored(), basic in stored()) == (False, False)


def test_an_admin_of_one_namespace_cannot_hide_a_variable_from_jobs(hub, monkeypatch):
    monkeypatch.setenv("STAGE", "production")
    hub.apply({"namespace": "b", "jobs": {"job": {"kind": "command", "shell": "echo $STAGE"}}})
    admin, secret = hub.client("admin", "a"), {"namespace": "a", "name": "key", "value": "production"}
    response = admin.post("secrets", secret | {"env": "STAGE"})
    assert (response.status_code, b"every namespace" in response.content) == (400, True)
    assert admin.post("secrets", secret).status_code == 201
    assert hub.perform("b:job").log() == "production\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_job_cannot_read_the_hubs_environment_or_memory(tmp_path):
    hub = """
import ctypes, django, os, subprocess
django.setup()
libc = ctypes.CDLL(None)
libc.getenv.restype = ctypes.c_char_p
print("dumpable:", libc.prctl(3), "kept:", libc.getenv(b"TRIGGERHUB_SECRET_KEY") == b"hunter2", flush=True)
subprocess.run("cat /proc/$PPID/environ", shell=True)
"""
    env = {"TRIGGERHUB_SECRET_KEY": "hunter2", "DJANGO_SETTINGS_MODULE": "triggerhub.settings"}
    output = subprocess.run([sys.executable, "-c", hub], env=os.environ | env, cwd=tmp_path, capture_output=True).stdout
    assert output.rstrip(b"\0") == b"dumpable: 0 kept: True\n"
