import pytest
from django.contrib.auth.models import User
from django.core.management import call_command

from tests.dashboard.visitor import Visitor
from triggerhub.models import AuditEntry

MANIFEST = """
    jobs:
      sign-off: {kind: approval, message: "Publish {{ day }}?", parameters: {day: {}}, retry: {attempts: 3}%s}
      publish: {kind: command, command: ["true"], parameters: {by: {}}}
      tell: {kind: command, command: ["true"], parameters: {message: {}, url: {}}}
    triggers:
      approved: {type: upstream, job: publish, upstreams: [sign-off], map: {by: $.outputs.by}}
      asked: {type: event, job: tell, events: [approval.requested], map: {message: $.message, url: $.url}}
"""


def ask(hub, more=""):
    hub.apply(MANIFEST % more)
    return hub.perform("sign-off", day="<Monday>")


def person(name, role):
    user = User.objects.create_user(name)
    user.grants.create(role=role, namespace="")
    visitor = Visitor()
    visitor.force_login(user)
    return visitor


def test_it_asks_once_waits_for_days_and_an_approval_goes_on(hub):
    run = ask(hub)
    hub.jump("3d")
    hub.work()
    (told,) = hub.executions("tell")
    assert told.arguments["message"] == "Publish <Monday>?"
    assert told.arguments["url"].endswith(f"/executions/{run.id}/")
    (listed,) = hub.api.results("approvals")
    assert (listed["message"], listed["waiting_for"]) == ("Publish <Monday>?", "a decision by an operator")
    done = hub.api.post(f"executions/{run.id}/approve", {"comment": "fine"}).json()
    assert (done["status"], done["outputs"]["comment"]) == ("success", "fine")
    assert hub.arguments("publish", "by") == ["token admin-0"]
    assert AuditEntry.objects.get(action="approve").details["comment"] == "fine"
    second = hub.api.post(f"executions/{run.id}/reject")
    assert second.status_code == 409 and b"approved by token admin-0" in second.content
    assert hub.api.results("approvals") == []


def test_pages_and_the_command_line_say_that_it_awaits_approval_until_it_is_decided(hub, capsys):
    run, viewer, admin = ask(hub), person("viewer", "viewer"), person("someone", "admin")
    listed = "/admin/triggerhub/execution/"
    visits = [(viewer, page) for page in ("/executions/", f"/executions/{run.id}/", "/pipeline/")]
    visits += [(admin, page) for page in (listed, f"{listed}{run.id}/change/")]

    def say_so():
        call_command("history")
        texts = [capsys.readouterr().out, *(visitor.get(page).text for visitor, page in visits)]
        return {"awaiting approval" in text.lower() for text in texts}

    assert say_so() == {True}
    hub.api.post(f"executions/{run.id}/approve")
    assert say_so() == {False}


def test_a_rejection_is_final_and_no_dead_letter_and_a_redrive_asks_again(hub):
    run = ask(hub)
    call_command("approvals", "reject", str(run.id), "--comment", "too few rows")
    run.refresh_from_db()
    assert (run.status, run.dead_letter, run.details["error"]) == (
        "failed",
        False,
        "Rejected by command line: too few rows",
    )
    hub.api.post(f"executions/{run.id}/redrive")
    hub.work()
    assert (len(hub.executions("tell")), len(hub.api.results("approvals")), hub.executions("publish")) == (2, 1, [])


@pytest.mark.parametrize("looked", [True, False])
def test_it_times_out(hub, looked):
    run = ask(hub, ", limits: {timeout_ms: 60000}")
    hub.jump("61s")
    if looked:
        hub.work()
    assert hub.api.post(f"executions/{run.id}/approve").status_code == 409
    hub.work()
    run.refresh_from_db()
    assert (run.status, run.dead_letter, run.outputs) == ("failed", False, {"decision": "timed_out"})


def test_only_those_named_decide_and_no_callback_gets_round_them(hub):
    run = ask(hub, ", approvers: [finance]")
    assert hub.api.post(f"executions/{run.id}/approve").status_code == 403
    for way in ("complete", "resolve"):
        assert hub.api.post(f"executions/{run.id}/{way}", {"status": "success"}).status_code == 409
    other, named = person("other", "admin"), person("finance", "viewer")
    assert "1 approval" in other.read("/") and "Reject" not in other.read("/approvals/")
    assert "Publish <Monday>?" in named.read("/approvals/") and "Reject" in named.read(f"/executions/{run.id}/")
    assert "Approved sign-off" in named.send(f"/executions/{run.id}/decide/", action="approve", comment="ok")
    assert "by finance already" in named.send(f"/executions/{run.id}/decide/", action="reject")
    assert "Approved by finance" in other.read(f"/executions/{run.id}/")
    assert hub.arguments("publish", "by") == ["finance"]


def test_without_names_it_takes_an_operator_and_other_kinds_take_no_decision(hub):
    run = ask(hub)
    assert hub.client("viewer").post(f"executions/{run.id}/approve").status_code == 403
    assert hub.api.post(f"executions/{hub.run('publish', by='x').id}/approve").status_code == 409
    assert hub.client("operator").post(f"executions/{run.id}/approve").status_code == 200


def test_a_quick_decision_does_not_make_the_next_one_overdue(hub):
    hub.api.post(f"executions/{ask(hub).id}/approve")
    run = hub.perform("sign-off", day="Tuesday")
    hub.advance("2h")
    run.refresh_from_db()
    assert not run.overdue and not run.finished


def test_the_chain_does_not_say_that_a_request_followed_from_its_rejection(hub):
    run = ask(hub)
    hub.api.post(f"executions/{run.id}/reject")
    page = person("reader", "viewer").read(f"/executions/{run.id}/")
    assert "event · fired" in page and "on failure" not in page
