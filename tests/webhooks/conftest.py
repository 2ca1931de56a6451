import pytest

from tests.support.hub import Api
from tests.webhooks.senders import SECRET

JOB = {"kind": "command", "command": ["true"], "parameters": {"word": {"default": "none"}}}
WORD = {"word": {"path": "$.word", "optional": True}}


class Endpoint:
    """The trigger `hook`, which maps the field `word` if a payload has it."""

    def __init__(self, hub):
        self.hub = hub

    def define(self, scheme="token", auth=None, job=None, **keys):
        auth = {"scheme": scheme, "secret": None if scheme == "none" else "key", **(auth or {})}
        trigger = {"type": "webhook", "job": "work", "auth": auth, "cooldown_seconds": 0, "map": WORD, **keys}
        secrets = {"key": {"value": SECRET}, "second": {"value": "a second secret"}}
        return self.hub.apply({"secrets": secrets, "jobs": {"work": JOB | (job or {})}, "triggers": {"hook": trigger}})

    def post(self, body=None, headers=None, path="triggers/webhook/hook", **extra):
        return Api().post(path, body, headers=headers, **extra)

    def send(self, body=None, id=None, headers=None, **extra):
        """With the token."""
        own = {"Authorization": f"Bearer {SECRET}", **({"X-Event-Id": id} if id else {})}
        return self.post(body, own | (headers or {}), **extra)

    def words(self):
        return self.hub.arguments("work", "word")


@pytest.fixture
def hook(hub):
    return Endpoint(hub)


def outcome(response):
    """Such as "202 held.cooldown"."""
    answer = response.json()
    return f"{response.status_code} {'.'.join(filter(None, [answer['status'], answer['reason']]))}"
