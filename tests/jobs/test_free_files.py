"""A job that starts while the process has no file to spare waits for one."""

import os
import resource
from contextlib import suppress
from types import SimpleNamespace

import pytest

from triggerhub.jobs import free_files


@pytest.fixture
def crowd(monkeypatch):
    """Takes all files but a few, until something pauses for lack of one."""
    taken, limits = [], resource.getrlimit(resource.RLIMIT_NOFILE)

    def take(spare):
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
        with suppress(OSError):
            while True:
                taken.append(os.dup(0))
        for _ in range(spare):
            os.close(taken.pop())
        return taken

    def give_back(*_):
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        while taken:
            os.close(taken.pop())

    monkeypatch.setattr(free_files, "time", SimpleNamespace(monotonic=lambda: 0, sleep=give_back))
    yield take
    give_back()


def test_a_command_starts_once_there_are_files(hub, crowd):
    hub.apply({"jobs": {"job": {"kind": "command", "command": ["echo", "ran"]}}})
    hub.perform("job")
    taken = crowd(spare=0)
    execution = hub.perform("job")
    assert (execution.status, execution.log(), taken) == ("success", "ran\n", [])


def test_a_request_is_sent_once_there_are_files_and_only_once(hub, server, crowd):
    hub.apply({"jobs": {"job": {"kind": "http", "url": server.url}}})
    hub.perform("job")
    taken = crowd(spare=0)
    assert (hub.perform("job").status, len(server.requests), taken) == ("success", 2, [])
