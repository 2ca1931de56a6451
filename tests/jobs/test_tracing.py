import pytest

from triggerhub.jobs.python.pool import processes

TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
MANIFEST = """
jobs:
  first: {kind: command, shell: 'echo "${TRACEPARENT-none}"'}
  second: {kind: python, function: "work:traceparent"}
  third: {kind: http, url: "URL"}
triggers:
  hook: {type: webhook, job: first, cooldown_seconds: 0}
  heard: {type: event, job: first, events: [order]}
  to-second: {type: upstream, job: second, upstreams: [first]}
  to-third: {type: upstream, job: third, upstreams: [second]}
"""
WAYS_IN = {
    "webhook": lambda hub, headers: hub.webhook("hook", {}, headers=headers),
    "run": lambda hub, headers: hub.api.post("jobs/first/run", headers=headers),
    "fire": lambda hub, headers: hub.api.post("triggers/hook/fire", headers=headers),
    "event": lambda hub, headers: hub.api.post("events", {"type": "order"}, headers=headers),
}


@pytest.mark.parametrize("way_in", WAYS_IN)
def test_a_callers_traceparent_reaches_every_job_of_its_chain_and_no_other(hub, server, way_in):
    (hub.folder / "work.py").write_text("import os\ndef traceparent(): return os.environ.get('TRACEPARENT')")
    hub.apply(MANIFEST.replace("URL", server.url))
    for value in (TRACEPARENT, "00-not-a-trace-01"):
        WAYS_IN[way_in](hub, {"traceparent": value})
        hub.work()
        hub.advance("1h")
    processes.end_idle(0)
    assert [execution.log() for execution in hub.executions("first")] == [f"{TRACEPARENT}\n", "none\n"]
    assert [execution.outputs["result"] for execution in hub.executions("second")] == [TRACEPARENT, None]
    assert [request.headers["traceparent"] for request in server.requests] == [TRACEPARENT, None]
