import csv
import io

import pytest

from tests.dashboard.samples import change_orders, furnish


@pytest.fixture(autouse=True)
def furnished(hub):
    furnish(hub)


def test_an_execution_shows_its_log_arguments_outputs_and_trace(hub, admin):
    assert "Log Hello Ada" in admin.read(f"/executions/{hub.perform('greet', who='Ada').id}/")
    page = admin.read(f"/executions/{hub.perform('extract', day='Monday').id}/")
    assert "Arguments day Monday Outputs path /data/x" in page
    assert all(step in page for step in ("received", "accepted", "started", "completed"))
    assert "What triggers made of its end waiting join ready" in page


def test_a_failure_shows_each_attempt(hub, admin):
    attempts = admin.read(f"/executions/{hub.perform('break').id}/").partition("Worker and cause")[2]
    assert "1 failed" in attempts and "2 failed" in attempts


def test_a_validation_shows_the_rows_at_fault(hub, admin):
    change_orders(hub)
    page = admin.read(f"/executions/{hub.executions('check')[0].id}/")
    assert "failed range 80 rows have total below 0. id total status 0 -20 open" in page


def test_the_chain_is_drawn_from_any_of_its_executions(hub, admin):
    first, _ = hub.perform("extract", day="Monday"), hub.perform("export", day="Monday")

    def chain(execution):
        graph = admin.get(f"/executions/{execution.id}/").context["graph"]
        return [node.label for node in sorted(graph.nodes, key=lambda node: (node.x, node.label))]

    assert chain(hub.executions("load")[0]) == ["export", "extract", "ready", "load"]
    assert chain(first) == ["extract", "ready", "load"]


def test_stop_and_redrive(hub, admin):
    run = hub.run("greet")
    admin.press("stop", run, on="executions")
    assert "already ended as stopped" in admin.press("stop", run, on="executions")
    response = admin.post("/controls/executions/", {"action": "redrive", "id": run.id, "follow": ""})
    assert response.url == f"/executions/{hub.executions()[1].id}/"


def test_dead_letters_are_redriven_resolved_or_dismissed(hub, admin):
    letters = [hub.perform("break") for _ in range(4)]
    assert "4 dead letters" in admin.read("/")
    assert "Redrove 2 executions." in admin.press("redrive", *letters[:2], on="executions")
    assert "Dismissed 1 execution." in admin.press("dismiss", letters[2], on="executions")
    path = f"/executions/{letters[3].id}/resolve/"
    assert "valid dictionary" in admin.send(path, outputs="[1]")
    assert "Resolved by admin-0: It did run." in admin.send(path, status="success", note="It did run.")
    assert [run.status for run in hub.executions()] == ["failed"] * 3 + ["success", "queued", "queued"]
    assert "No dead letters" in admin.read("/dead-letters/")


def test_history_is_paged_filtered_and_downloaded(hub, admin):
    runs = [hub.run("greet", who=f"={number}") for number in range(52)]
    hub.run("break")
    first = admin.get("/executions/", {"job": "greet"}).context["sheet"]
    second = admin.get(f"/executions/?{dict(first.links)['Older']}").context["sheet"]
    assert first.rows + second.rows == runs[::-1]
    response = admin.get("/executions.csv", {"job": "greet"})
    assert "attachment" in response.headers["Content-Disposition"]
    rows = list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))
    assert [row["id"] for row in rows] == [str(run.id) for run in runs[::-1]]


def test_an_emptied_later_page_leads_to_one_with_rows(hub, admin):
    older, newer = hub.perform("break"), hub.perform("break")
    admin.press("dismiss", older, on="executions")
    assert admin.get("/dead-letters/", {"after": newer.id, "job": "break"}).url == "/dead-letters/?job=break"
    assert admin.get("/", {"page": 3, "q": "hook"}).url == "/?page=1&q=hook"
    assert admin.get("/", {"page": 3, "q": "nothing"}).url == "/?q=nothing"
