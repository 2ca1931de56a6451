from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from tests.support.mocks import HttpMock
from tests.support.servers import PATIENCE, free_port
from triggerhub.values.errors import Invalid


class Mailbox:
    def __init__(self):
        self.messages = []

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def mail():
    controller = Controller(Mailbox(), hostname="127.0.0.1", port=free_port(), ready_timeout=PATIENCE)
    controller.start()
    yield controller
    controller.stop()


def mail_url(port):
    return f"mailto://127.0.0.1:{port}?from=hub@example.com&to=ops@example.com"


def alerting(hub, urls, alerts=1):
    notify = {"kind": "notify", "urls": urls, "title": "{{ message }}", "message": "{{ message }} {{ url }}"}
    trigger = {"type": "event", "events": ["execution.failed"], "map": {"message": "$.message", "url": "$.url"}}
    jobs = {f"alert{n}": notify | {"parameters": {"message": {}, "url": {}}} for n in range(alerts)}
    work = {"kind": "command", "command": ["true"]}
    hub.apply({"jobs": jobs | {"work": work}, "triggers": {name: trigger | {"job": name} for name in jobs}})
    hub.run("work")
    failed = hub.end("work", "failed", error="<b>Bad</b>\nBcc: other@example.com")
    for _ in range(6):
        hub.work()
        hub.advance("1m")
    return failed


def test_an_alert_reaches_mail_and_http_as_text_with_a_link(hub, mail, server):
    failed = alerting(hub, [mail_url(mail.port), f"json://127.0.0.1:{server.port}/hook"])
    (message,) = mail.handler.messages
    assert (message["Subject"], message["Bcc"]) == ("Job work failed: <b>Bad</b> Bcc: other@example.com.", None)
    assert message.get_content_type() == "text/plain"
    assert server.requests[0].json["message"].endswith(f"/executions/{failed.id}/")


def test_a_retry_leaves_out_who_has_the_message_already(hub, mail, server):
    statuses = [500, 200]
    server.reply = lambda request: (statuses.pop(0), {})
    alerting(hub, [mail_url(mail.port), f"json://127.0.0.1:{server.port}"])
    (alert,) = hub.executions("alert0")
    assert (alert.status, alert.attempts, len(mail.handler.messages)) == ("success", 2, 1)


def test_urls_with_commas_between_them_are_each_sent_once(hub, server):
    statuses = {"/a": [200], "/b": [500, 200]}
    server.reply = lambda request: (statuses[request.path].pop(0), {})
    alerting(hub, [f"json://127.0.0.1:{server.port}/a, json://127.0.0.1:{server.port}/b"])
    assert [request.path for request in server.requests] == ["/a", "/b", "/b"]
    assert hub.executions("alert0")[0].status == "success"


def test_a_failure_goes_out_as_a_failure(hub, server):
    url = f"json://127.0.0.1:{server.port}"
    alerting(hub, [url])
    hub.perform("alert0", message="m", url="u")
    hub.apply({"jobs": {"warn": {"kind": "notify", "urls": url, "message": "m", "severity": "warning"}}})
    hub.perform("warn")
    assert [request.json["type"] for request in server.requests] == ["failure", "info", "warning"]


def test_three_alerts_on_a_dead_mail_server_do_not_feed_each_other(hub):
    alerting(hub, [mail_url(free_port())], alerts=3)
    alerts = hub.executions()[1:]
    assert [(alert.status, alert.attempts, alert.dead_letter) for alert in alerts] == [("failed", 5, True)] * 3
    assert "onnection" in alerts[0].details["error"]
    assert hub.verdicts("alert0") == ["queued", "skipped.loop", "skipped.loop"]


def test_a_redirect_to_another_host_is_not_followed(hub, server):
    with HttpMock() as other:
        server.reply = lambda request: (307, {}, {"Location": other.url})
        alerting(hub, [f"json://127.0.0.1:{server.port}"])
        assert (hub.executions("alert0")[0].status, other.requests) == ("failed", [])


def test_a_caller_cannot_choose_where_messages_go(hub):
    with pytest.raises(Invalid, match="urls"):
        hub.apply(
            {"jobs": {"job": {"kind": "notify", "urls": "json://{{ x }}", "message": "m", "parameters": {"x": {}}}}}
        )
