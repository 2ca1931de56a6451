import pytest
from django.test import Client

from tests.dashboard.samples import ADMIN_FORMS, FORMS, LISTS, PAGES, furnish
from tests.dashboard.visitor import text_of

SECRET_TEAM = """
    namespace: team
    jobs: {hidden-job: {kind: command, command: ["true"]}}
    triggers:
      hidden-follower: {type: upstream, job: hidden-job, upstreams: ["default:extract"]}
      hidden-schedule: {type: cron, job: hidden-job, cron: "30 1 * * *"}
"""


def test_every_page_takes_a_login(hub):
    furnish(hub)
    for path in [*PAGES, *FORMS, *ADMIN_FORMS, "/executions.csv"]:
        assert Client().get(path).url == f"/login/?next={path}"
    assert Client().get("/", headers={"HX-Request": "true"}).headers["HX-Redirect"] == "/login/?next=/"


@pytest.mark.parametrize(
    ("role", "allowed"),
    [(None, ["/"]), ("viewer", PAGES), ("operator", PAGES + FORMS), ("admin", PAGES + FORMS + ADMIN_FORMS)],
)
def test_a_role_opens_just_its_pages(hub, sign_in, role, allowed):
    furnish(hub)
    visitor = sign_in(role)
    for path in PAGES + FORMS + ADMIN_FORMS:
        assert visitor.get(path).status_code == (200 if path in allowed else 403), path


def test_a_viewer_is_offered_no_action_and_can_take_none(hub, sign_in):
    furnish(hub).fire("by-hand")
    hub.work()
    viewer, run = sign_in("viewer"), hub.executions()[0]
    for path in [*PAGES, f"/executions/{run.id}/"]:
        page = viewer.get(path).content.decode()
        assert not [offer for offer in ('name="action"', 'hx-target="#dialog"', "/change/", "/add") if offer in page], (
            path
        )
    assert "This takes the operator role" in viewer.press("pause", hub.trigger("hook"))
    assert "This takes the operator role" in viewer.press("redrive", run, on="executions")
    assert viewer.post("/sources/orders/test/").status_code == 403
    assert hub.trigger("hook").enabled


def test_another_namespace_shows_nowhere(hub, sign_in, admin):
    furnish(hub).apply(SECRET_TEAM)
    first = hub.perform("extract", day="Monday")
    operator, hidden = sign_in("operator", "default"), hub.executions("hidden-job")[0]
    assert all("hidden-" in admin.read(path) for path in ("/", "/pipeline/", "/calendar/", f"/executions/{first.id}/"))
    for path in [*LISTS, "/jobs/extract/", f"/executions/{first.id}/"]:
        assert "hidden-" not in operator.read(path), path
    assert b"hidden-" not in operator.get("/executions.csv").getvalue()
    for path in ("/triggers/team:hidden-follower/", "/pipeline/?job=team:hidden-job", f"/executions/{hidden.id}/"):
        assert operator.get(path).status_code == 404
    assert "There is no trigger" in operator.press("pause", hub.trigger("hook"), hub.trigger("team:hidden-schedule"))
    assert hub.trigger("hook").enabled


def test_errors_are_pages_that_name_the_cause(hub, admin):
    furnish(hub)
    assert "did you mean 'nightly'?" in text_of(admin.get("/triggers/nigthly/"))
    assert "There is no such page." in text_of(admin.get("/nowhere/"))
    assert "This form has expired" in text_of(Client(enforce_csrf_checks=True).post("/controls/triggers/"))
