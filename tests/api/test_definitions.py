import pytest

from tests.support.hub import Api
from triggerhub.config import editing
from triggerhub.models import AuditEntry, Job, Token
from triggerhub.values.errors import NotFound
from triggerhub.values.roles import COMMAND_LINE

JOB = {"name": "job", "kind": "command", "command": ["true"]}


def test_create_read_update_and_delete(hub):
    api = hub.api
    assert api.post("sources", {"name": "orders", "path": "/data/orders.csv"}).status_code == 201
    assert api.post("jobs/", JOB | {"source": "orders"}).status_code == 201
    created = api.post(
        "triggers", {"name": "t", "type": "cron", "job": "job", "cron": "30 2 * * *", "timezone": "Europe/Berlin"}
    )
    assert (created.status_code, "skip 02:30" in created.json()["warnings"][0]) == (201, True)
    shown = api.call("PATCH", f"triggers/{created.json()['id']}", {"timezone": "UTC"}).json()
    assert api.get("triggers/t").json() == shown
    replaced = api.call("PUT", "triggers/default:t", shown | {"jitter": 90}).json()
    assert replaced == shown | {"jitter": "1m30s", "revision": replaced["revision"]}
    patched = api.call("PATCH", "triggers/t/", {"jitter": None, "enabled": False}).json()
    assert patched == shown | {"enabled": False, "revision": patched["revision"]}
    assert api.get("triggers/monitoring/t").json()["source_name"] == "orders"
    assert api.call("DELETE", "sources/orders").status_code == 409
    assert [api.call("DELETE", path).status_code for path in ("triggers/t", "jobs/job", "sources/orders")] == [204] * 3
    assert api.get("jobs").json() == {"results": [], "next": None}
    trail = AuditEntry.objects.filter(kind="trigger").order_by("id").values_list("actor", "action")
    assert list(trail) == [("token admin-0", action) for action in ("create", *["update"] * 3, "disable", "delete")]


def test_a_generated_token_is_shown_once(hub):
    hub.api.post("jobs", JOB)
    created = hub.api.post("triggers", {"name": "hook", "type": "webhook", "job": "job"}).json()
    hub.tokens["hook"] = created["token"]
    assert hub.webhook("hook").status_code == 202
    assert "token" not in hub.api.get("triggers/hook").json()
    assert created["endpoint"]["url"].endswith("/api/v1/triggers/webhook/hook")


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "fields"),
    [
        ("POST", "jobs", JOB, 409, []),
        ("POST", "jobs", JOB | {"name": "1st"}, 400, ["name"]),
        ("POST", "jobs", {"name": "a", "kind": "command", "comand": ["x"]}, 400, ["comand"]),
        ("POST", "triggers", {"name": "t", "type": "manual", "job": "gone"}, 400, ["job"]),
        ("POST", "jobs", [], 400, [""]),
        ("POST", "jobs", b"{", 400, []),
        ("POST", "jobs", b" " * 2_000_000, 413, []),
        ("PATCH", "jobs/job", {"name": "other"}, 400, ["name"]),
        ("GET", "jobs/gone", None, 404, []),
        ("GET", "jobs/" + "9" * 30, None, 404, []),
        ("GET", "jobs/a%00", None, 404, []),
        ("GET", "executions/nonsense", None, 404, []),
        ("GET", "executions?status=odd", None, 400, ["status"]),
        ("GET", "executions?after=odd", None, 400, ["after"]),
        ("GET", "ledger?limit=0", None, 400, ["limit"]),
        ("POST", "schedules/preview", {"cron": "\ud800", "timezone": "\ud800"}, 400, [""]),
        ("GET", "nowhere", None, 404, []),
        ("DELETE", "ledger", None, 405, []),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_have_one_shape(hub, method, path, body, status, fields):
    hub.api.post("jobs", JOB)
    response = hub.api.call(method, path, body)
    assert (response.status_code, list(response.json()["fields"])) == (status, fields)
    assert response.json()["reason"] and response.json()["message"]


def test_lists_page_by_cursor(hub):
    hub.apply({"jobs": {f"job{n}": {"kind": "external"} for n in range(5)}})
    names, after = [], ""
    while after is not None:
        page = hub.api.get("jobs", limit=2, after=after).json()
        names.append([row["name"] for row in page["results"]])
        after = page["next"]
    assert names == [["job0", "job1"], ["job2", "job3"], ["job4"]]


def test_tokens_are_stored_hashed_and_a_wrong_one_is_refused(hub):
    token = hub.api.defaults["HTTP_AUTHORIZATION"].split()[1]
    assert token not in str(list(Token.objects.values()))
    refused = Api(headers={"Authorization": f"Bearer {token}x"}).get("jobs")
    assert (refused.status_code, refused.json()["reason"]) == (401, "unauthorized")


def test_a_namespaces_admin_cannot_run_code_or_reach_beyond_it(hub):
    hub.apply("jobs: {private: {kind: command, command: ['true']}}")
    hub.apply("{namespace: crm, secrets: {url: {value: a}}, jobs: {call: {kind: http, url: '{{ secrets.url }}'}}}")
    admin = hub.client("admin", "crm")
    trigger = {"name": "t", "namespace": "crm", "job": "call", "type": "manual"}
    refused = [
        admin.post("jobs", JOB | {"namespace": "crm"}),
        admin.call("PUT", "secrets/crm:url", {"value": "b"}),
        admin.post("triggers", trigger | {"job": "default:private"}),
        admin.post("triggers", trigger | {"type": "upstream", "upstreams": ["default:private"]}),
        admin.post("triggers", trigger | {"type": "event", "events": ["*"], "namespaces": ["*"]}),
        admin.post("triggers", trigger | {"namespace": "default"}),
    ]
    assert [response.status_code for response in refused] == [403] * 6
    assert (admin.post("triggers", trigger).status_code, admin.get("jobs/private").status_code) == (201, 404)


def test_arguments_for_another_namespaces_job_take_a_role_there(hub):
    hub.apply("jobs: {deploy: {kind: command, command: ['true'], parameters: {env: {}}}}")
    hub.apply("{namespace: crm, triggers: {t: {type: manual, job: 'default:deploy', arguments: {env: staging}}}}")
    operator = hub.client("operator", "crm")
    assert operator.post("triggers/crm:t/fire", {"arguments": {"env": "production"}}).status_code == 403
    assert operator.post("triggers/crm:t/fire").status_code == 202


@pytest.mark.parametrize(
    "edit", [editing.delete, lambda access, job: editing.put(access, Job, {"kind": "external"}, job)]
)
def test_what_was_removed_after_it_was_looked_up_is_not_found_and_stays_away(hub, edit):
    hub.apply({"jobs": {"job": {"kind": "external"}}})
    looked_up = hub.job("job")
    assert hub.api.call("DELETE", "jobs/job").status_code == 204
    with pytest.raises(NotFound):
        edit(COMMAND_LINE, looked_up)
    assert not Job.objects.exists()
