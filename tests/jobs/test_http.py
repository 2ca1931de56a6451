import threading
import time

import pytest

from tests.support.hub import Api
from tests.support.mocks import HttpMock
from tests.support.servers import PATIENCE, free_port
from triggerhub.values.errors import Invalid


def define(hub, url, **job):
    hub.apply({"secrets": {"key": {"value": "hunter 2"}}, "jobs": {"job": {"kind": "http", "url": url, **job}}})


def current(execution):
    execution.refresh_from_db()
    return execution


def test_values_stay_text_in_the_url_headers_and_body_and_outputs_are_mapped(hub, server):
    server.reply = lambda request: (201, {"run": {"id": 7}, "echo": "hunter 2"})
    define(
        hub,
        server.url + "/runs/{{ x }}?q={{ x }}&key={{ secrets.key }}",
        method="put",
        headers={"X-Note": "{{ x }}"},
        json={"x": "{{ x }}", "n": "{{ n }}", "both": "{{ x }}:{{ n }}"},
        parameters={"x": {}, "n": {"type": "integer"}},
        outputs={"run": "$.run.id", "echo": "$.echo"},
    )
    execution = hub.perform("job", x='a/b?c&"d', n=1)
    (request,) = server.requests
    assert (request.method, request.path) == ("PUT", "/runs/a%2Fb%3Fc%26%22d?q=a%2Fb%3Fc%26%22d&key=hunter%202")
    assert (request.headers["X-Note"], request.headers["Idempotency-Key"]) == ('a/b?c&"d', str(execution.id))
    assert request.json == {"x": 'a/b?c&"d', "n": 1, "both": 'a/b?c&"d:1'}
    assert (execution.status, execution.outputs, "hunter" in execution.log()) == (
        "success",
        {"run": 7, "echo": "***"},
        False,
    )


@pytest.mark.parametrize(
    "url", ["{{ x }}", "https://{{ x }}/", "https://example.com{{ x }}", "{{ secrets.key }}{{ x }}", "ftp://a"]
)
def test_a_caller_cannot_choose_the_host(hub, url):
    with pytest.raises(Invalid, match=r"jobs\.job\.url"):
        define(hub, url, parameters={"x": {}})


@pytest.mark.parametrize("value", ["..", "a\r\nHost: b"])
def test_values_that_would_leave_their_place_are_refused(hub, value):
    define(hub, "http://127.0.0.1/a/{{ x }}", headers={"X-Note": "{{ x }}"}, parameters={"x": {}})
    assert hub.api.post("jobs/job/run", {"arguments": {"x": value}}).json()["reason"] == "invalid_argument"


@pytest.mark.parametrize(
    ("path", "parameter", "arguments", "status"),
    [
        *[("/customers/{{ x }}", {}, {"x": value}, 422) for value in ("", " ", ".", "..")],
        ("/customers/{{ x }}", {"default": None}, {}, 422),
        ("/customers/{{ x }}", {"default": ""}, {}, 422),
        ("/customers/{{ x }}", {"enum": ["a"], "default": None}, {}, 422),
        ("/customers/{{ x }}.json", {}, {"x": ""}, 422),
        ("/customers/{{ x }}", {}, {"x": "..."}, 202),
        ("/customers/{{ x }}", {"type": "integer"}, {"x": 0}, 202),
        ("/customers/{{ x }}", {"enum": ["", "new"]}, {"x": ""}, 202),
        ("/report{{ x }}", {"default": ""}, {}, 202),
        ("/customers?search={{ x }}", {}, {"x": ""}, 202),
    ],
)
def test_an_argument_cannot_turn_a_path_into_its_collection(hub, server, path, parameter, arguments, status):
    define(hub, server.url + path, method="DELETE", parameters={"x": parameter})
    assert hub.api.post("jobs/job/run", {"arguments": arguments}).status_code == status


@pytest.mark.parametrize("id", ["", None, ".."])
def test_a_reply_cannot_turn_the_poll_into_its_collection(hub, server, id):
    server.reply = lambda request: (200, {"id": id})
    define(hub, server.url, outputs={"id": "$.id"}, poll={"url": "/runs/{{ outputs.id }}", "success_when": "$"})
    execution = hub.perform("job")
    hub.advance("10s")
    hub.work()
    assert ("cannot be empty" in current(execution).details["error"], len(server.requests)) == (True, 1)


@pytest.mark.parametrize("limits", [{}, {"timeout_ms": 60_000}])
@pytest.mark.parametrize(("done", "status"), [(True, "success"), (False, "queued")])
def test_a_poll_has_a_last_look_after_downtime(hub, server, limits, done, status):
    server.reply = lambda request: time.sleep(0.1) or (200, {"done": done})
    poll = {"url": "/state", "success_when": "$.done == true"}
    define(hub, server.url, poll=poll, limits=limits, retry={"attempts": 2})
    execution = hub.perform("job")
    hub.jump("3d")
    hub.work()
    assert (current(execution).status, [request.method for request in server.requests]) == (status, ["POST", "GET"])
    assert done or execution.details["error"].startswith("Timed out after")


def test_a_redirect_is_followed_only_on_the_same_host(hub, server):
    with HttpMock() as other:
        targets = {"/a": "/b", "/b": f"{other.url}/c"}
        server.reply = lambda request: (307, {}, {"Location": targets[request.path]})
        define(hub, f"{server.url}/a")
        assert "another host" in hub.perform("job").details["error"]
        assert ([request.path for request in server.requests], other.requests) == (["/a", "/b"], [])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [((500, {}), "answered 500"), ((200, b"<html>"), "not valid JSON"), ((200, {}), "no $.id for output 'id'")],
)
def test_a_wrong_reply_fails_with_its_cause(hub, server, reply, cause):
    server.reply = lambda request: reply
    define(hub, server.url, outputs={"id": "$.id"})
    assert cause in hub.perform("job").details["error"]


def test_an_unreachable_url_fails_with_its_cause_and_without_its_secret(hub):
    define(hub, f"http://127.0.0.1:{free_port()}/?key={{{{ secrets.key }}}}")
    error = hub.perform("job").details["error"]
    assert ("key=***" in error, "ConnectionRefused" in error) == (True, True), error


def test_a_server_that_does_not_answer_times_out(hub, server):
    answer = threading.Event()
    server.reply = lambda request: answer.wait(PATIENCE) and (200, {})
    define(hub, server.url, limits={"timeout_ms": 300})
    assert hub.perform("job").details["error"] == "Timed out after 300ms."
    answer.set()


@pytest.mark.parametrize(("state", "status"), [("success", "success"), ("failed", "failed")])
def test_polling_holds_no_worker_and_outlasts_errors(hub, server, state, status):
    replies = [(200, {"id": "r 1"}), (200, {"state": "running"}), (200, b"<html>"), (200, {"state": state, "rows": 3})]
    server.reply = lambda request: replies.pop(0)
    poll = {
        "url": "/runs/{{ outputs.id }}",
        "success_when": "$.state == 'success'",
        "failure_when": "$.state == 'failed'",
    }
    define(
        hub,
        server.url,
        outputs={"id": "$.id", "rows": "$.rows"},
        headers={"Authorization": "{{ secrets.key }}"},
        poll=poll,
    )
    execution = hub.perform("job")
    for _ in range(3):
        assert (current(execution).status, execution.lease_until) == ("waiting", None)
        hub.advance("10s")
        hub.work()
    assert (current(execution).status, execution.attempts, execution.outputs) == (status, 1, {"id": "r 1", "rows": 3})
    assert (server.requests[-1].path, server.requests[-1].headers["Authorization"]) == ("/runs/r%201", "hunter 2")


def test_a_reply_cannot_send_the_poll_to_another_host(hub, server):
    with HttpMock() as other:
        server.reply = lambda request: (200, {"url": other.url})
        define(hub, server.url, outputs={"url": "$.url"}, poll={"url": "{{ outputs.url }}", "success_when": "$.done"})
        execution = hub.perform("job")
        hub.advance("10s")
        hub.work()
        assert ("another host" in current(execution).details["error"], other.requests) == (True, [])


@pytest.fixture
def waiting(hub, server):
    body = {"url": "{{ callback.url }}", "token": "{{ callback.token }}"}
    define(hub, server.url, json=body, wait_for_callback=True, retry={"attempts": 2, "delay": 0})
    return hub.perform("job")


def call_back(request, body, path=None):
    headers = {"Authorization": f"Bearer {request.json['token']}"}
    return Api().post(path or request.json["url"].removeprefix("http://127.0.0.1:8787"), body, headers=headers)


def test_a_callbacks_token_is_good_for_that_attempt_of_that_execution_only(hub, server, waiting):
    other = hub.perform("job")
    first = server.requests[0]
    assert call_back(first, {}, f"executions/{other.id}/complete").status_code == 401
    assert call_back(first, {}, f"executions/{waiting.id}/stop").status_code == 401
    assert call_back(first, {"status": "failed"}).json()["status"] == "queued"
    hub.work()
    assert call_back(first, {}).status_code == 401
    assert call_back(server.requests[-1], {"status": "success", "outputs": {"rows": 3}}).status_code == 200
    assert (current(waiting).status, waiting.outputs, current(other).status) == ("success", {"rows": 3}, "waiting")
    assert call_back(server.requests[-1], {"status": "failed"}).status_code == 409


def test_a_callback_may_come_before_the_request_has_returned(hub, server):
    define(hub, server.url, wait_for_callback=True)
    hub.run("job")
    (claimed,) = hub.claim()
    assert hub.api.post(f"executions/{claimed.id}/complete", {"outputs": {"a": 1}}).status_code == 200
    assert hub.api.post(f"executions/{claimed.id}/complete", {"status": "failed"}).status_code == 409
    hub.finish(claimed, "waiting", resume={"id": 7}, resume_in=60)
    assert (current(claimed).status, claimed.outputs) == ("success", {"id": 7, "a": 1})


def test_a_callback_does_not_undo_a_stop(hub, server, waiting):
    hub.api.post(f"executions/{waiting.id}/stop")
    assert call_back(server.requests[0], {"status": "success"}).status_code == 409
    hub.work()
    assert current(waiting).status == "stopped"


def test_a_wait_ends_after_a_day_or_at_a_stop(hub, waiting):
    hub.advance("23h")
    assert not hub.claim()
    hub.advance("61m")
    hub.work()
    assert current(waiting).steps[0]["error"] == "Timed out after 1d."
    hub.api.post(f"executions/{waiting.id}/stop")
    hub.work()
    assert current(waiting).status == "stopped"


def test_a_redirect_that_would_drop_the_body_fails(hub, server):
    server.reply = lambda request: (301, {}, {"Location": "/new"})
    define(hub, server.url, json={"a": 1})
    assert ("redirected (301) to /new" in hub.perform("job").details["error"], len(server.requests)) == (True, 1)


def test_a_poll_relative_to_a_secret_url_does_not_show_it(hub, server):
    url = server.url.replace("//", "//user:hunter2@") + "/private/start"
    job = {"kind": "http", "url": "{{ secrets.url }}", "poll": {"url": "state", "success_when": "$"}}
    hub.apply({"secrets": {"url": {"value": url}}, "jobs": {"job": job}})
    execution = hub.perform("job")
    hub.advance("10s")
    hub.work()
    assert (server.requests[-1].path, "private" in execution.log()) == ("/private/state", False)
