"""The number of statements on the hot paths, which must not grow with a batch or with what else is stored."""

import re
from contextlib import contextmanager

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from triggerhub.engine.intake import admit
from triggerhub.values.events import Event

JOB = {"kind": "command", "command": ["true"]}


@pytest.fixture(params=[1, 40])
def size(request, settings, monkeypatch):
    monkeypatch.setattr("triggerhub.models.cache.STALE_SECONDS", 1e9)  # That look goes by time, not by work.
    settings.HUB_LEDGER_MAX_BYTES = 0  # Its meter costs two more.
    return request.param


@contextmanager
def statements(expected):
    with CaptureQueriesContext(connection) as queries:
        yield
    made = [query["sql"] for query in queries if not re.match("(RELEASE )?SAVEPOINT|SET LOCAL", query["sql"])]
    assert len(made) == expected, "\n".join(sql[:150] for sql in made)


def test_admitting_claiming_and_finishing(hub, size):
    hub.apply({"jobs": {"job": JOB}, "triggers": {f"t{n}": {"type": "manual", "job": "job"} for n in range(size)}})
    events = [Event("manual", hub.trigger(f"t{n}").pk, id="a") for n in range(size)]
    assert hub.claim() == []
    with statements(8):
        admit(events)
    with statements(2):
        claimed = hub.claim()
    with statements(7):
        hub.finish(claimed)


def test_a_finish_with_its_downstreams(hub, size):
    downstreams = {f"t{n}": {"type": "upstream", "job": "next", "upstreams": ["job"]} for n in range(size)}
    hub.apply({"jobs": {"job": JOB, "next": JOB}, "triggers": downstreams})
    hub.run("job")
    claimed = hub.claim()
    with statements(9):
        hub.finish(claimed)
    assert len(hub.executions("next")) == size


def test_slots_that_are_due_together_and_an_idle_pass(hub, size):
    schedules = {f"t{n}": {"type": "cron", "job": "job", "cron": "* * * * *"} for n in range(size)}
    hub.apply({"jobs": {"job": JOB}, "triggers": schedules})
    hub.advance("59.5s")
    with statements(1):
        hub.scheduler.tick()
    hub.jump("0.6s")
    with statements(8):
        hub.scheduler.tick()
    assert len(hub.executions()) == size
