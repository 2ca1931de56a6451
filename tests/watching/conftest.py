import pytest

from tests.sources.conftest import mariadb, url, url_of  # noqa: F401


class Watcher:
    """One trigger, `t`, whose job takes one argument."""

    def __init__(self, hub):
        self.hub, self._told = hub, 0

    def define(self, trigger, parameter=None, **sections):
        job = {"kind": "command", "command": ["true"], "parameters": {"it": parameter or {"type": "string"}}}
        self.hub.apply({"jobs": {"load": job}, "triggers": {"t": {"job": "load", **trigger}}, **sections})

    def look(self, after="5s"):
        """The arguments of the executions that are new after the next check."""
        self.hub.jump(after)
        self.hub.tick()
        while self.hub.poll():
            pass
        arguments = self.hub.arguments("load", "it")
        new, self._told = arguments[self._told :], len(arguments)
        return new

    @property
    def error(self):
        return self.hub.trigger("t").error

    @property
    def shown(self):
        return self.hub.api.get("triggers/monitoring/t").json()


@pytest.fixture
def watcher(hub):
    return Watcher(hub)
