import pytest

from tests.dashboard.samples import change_orders, furnish
from tests.dashboard.visitor import text_of
from triggerhub.models import Process

TYPED = """
    jobs:
      typed:
        kind: command
        command: ["true"]
        parameters:
          day: {type: string, pattern: "[0-9-]+"}
          count: {type: integer, default: 3}
          region: {type: string, enum: [eu, us], default: eu}
          loud: {type: boolean, default: true}
          items: {type: array, default: []}
"""


@pytest.fixture(autouse=True)
def furnished(hub):
    furnish(hub)


def test_the_run_form_has_the_defaults_and_gives_typed_arguments(hub, admin):
    hub.apply(TYPED)
    form = admin.get("/jobs/typed/run/").context["form"]
    assert [field.value() for field in form.argument_fields] == ["", "3", "eu", "true", "[]"]
    given = {"day": "2027-03-01", "count": "7", "region": "us", "loud": "false", "items": '["a"]'}
    admin.send("/jobs/typed/run/", **{f"argument-{name}": text for name, text in given.items()})
    assert hub.executions()[0].arguments == given | {"count": 7, "loud": False, "items": ["a"]}
    errors = admin.post("/jobs/typed/run/", {"argument-day": "x", "argument-count": "many"}).context["form"].errors
    assert errors == {
        "argument-day": ["This must match the pattern [0-9-]+."],
        "argument-count": ["This must be of type integer, not string."],
    }


def test_a_pipeline_is_walked_either_way(admin):
    page = admin.read("/jobs/extract/")
    assert "Inbound 1 triggers that start it nightly" in page
    assert "Outbound 1 triggers that it feeds ready upstream active Starts load after extract and export" in page
    assert "After extract and export View payload" in admin.read("/jobs/load/")
    assert "day $.arguments.day of extract" in admin.read("/jobs/load/")


@pytest.mark.parametrize(
    ("parameter", "typed", "value"),
    [
        ({"type": "array"}, "a, b, c", ["a", "b", "c"]),
        ({"type": "array"}, 'a, "b, c",', ["a", "b, c"]),
        ({"type": "array"}, "007\r\n Doe, Jane,\r\n\r\n", ["007", "Doe, Jane"]),
        ({"type": "array"}, ' ["a, b", 1]', ["a, b", 1]),
        ({"type": "array", "default": [1]}, "2, .5", [2, 0.5]),
        ({"type": "array", "default": ["a"]}, "", []),
        ({"type": "number"}, ".5", 0.5),
        ({"type": "number"}, " -.5e1 ", -5),
        ({"type": "integer"}, "+5.", 5),
        ({"type": "string", "default": "a"}, "", ""),
        ({"type": "string", "default": None}, "", None),
        ({"type": "object", "default": {"a": 1}}, " ", {}),
    ],
)
def test_the_run_and_fire_forms_read_what_people_type(hub, admin, parameter, typed, value):
    job = {"kind": "command", "command": ["true"], "parameters": {"x": parameter}}
    mapped = {} if "default" in parameter else {"map": {"x": "$.x"}}
    hub.apply({"jobs": {"j": job}, "triggers": {"t": {"type": "manual", "job": "j", **mapped}}})
    for path in ("/jobs/j/run/", "/triggers/t/fire/"):
        admin.send(path, **{"argument-x": typed})
    assert hub.arguments("j", "x") == [value, value]


@pytest.mark.parametrize(
    ("parameter", "typed", "cause"),
    [
        ({"type": "integer", "default": 3}, "", "This cannot be empty. It was 3."),
        ({"type": "array"}, "[a, b]", "JSON"),
        ({"type": "array", "default": [1]}, "1, two", "This must list numbers"),
        ({"type": "number"}, "1.0e999", "This "),
    ],
)
def test_the_run_form_refuses_what_it_would_have_to_guess(hub, admin, parameter, typed, cause):
    hub.apply({"jobs": {"j": {"kind": "command", "command": ["true"], "parameters": {"x": parameter}}}})
    assert cause in admin.post("/jobs/j/run/", {"argument-x": typed}).context["form"].errors["argument-x"][0]


@pytest.mark.parametrize("path", ["/jobs/greet/run/", "/triggers/hourly/fire/"])
def test_a_form_that_is_sent_twice_starts_one_execution(hub, admin, path):
    first, second = (admin.get(path).context["form"]["opened"].value() for _ in range(2))
    assert len({admin.post(path, {"opened": first}).url for _ in range(2)}) == len(hub.executions()) == 1
    hub.work()
    admin.send(path, opened=second, force="on")
    hub.work()
    admin.send(path, opened=second, force="on", **{"argument-who": "Ada"})
    assert hub.arguments("greet", "who") == ["world", "world", "Ada"]


def test_a_link_says_its_mode_and_its_statuses(hub, admin):
    hub.apply("""
        triggers:
          rescue:
            type: composite
            job: greet
            triggers:
              either: {type: upstream, upstreams: [extract, {job: break, statuses: [failed, stopped]}]}
              approval: {type: manual}
    """)
    assert "After ( extract or break (on failure or stop)) and approval" in admin.read("/jobs/greet/")
    hub.fire("rescue.approval")
    chain = admin.get(f"/executions/{hub.perform('break').id}/").context["graph"]
    assert sorted(path.label for path in chain.paths) == ["", "on failure"]
    paths = admin.get("/pipeline/").context["graph"].paths
    assert [path.label for path in paths if path.label] == ["on failure or stop"]


def test_a_name_is_found_as_it_is_shown(hub, admin):
    hub.apply("""
        namespace: team
        sources: {feed: {path: orders.csv}}
        jobs: {publish: {kind: command, command: ["true"]}}
        triggers: {release: {type: manual, job: publish}}
    """)
    assert admin.names(q="team:release") == admin.names(q="TEAM:pub") == admin.names(q="team:") == ["team:release"]
    assert admin.names(q="default:release") == []
    hub.fire("team:release")
    for name in ("release", "team:release"):
        assert "team:publish manual release" in admin.read("/executions/", trigger=name)
    assert "team:publish 1 in progress command" in admin.read("/jobs/", q="team:publish")
    assert "orders.csv" in admin.read("/sources/", q="team:feed")
    assert admin.post("/jobs/greet/add-trigger/", {"q": "team:pub"}).context["offered"] == [hub.job("team:publish")]


def test_a_source_shows_its_profiles_and_tests_its_connection(hub, admin):
    assert "It has no profile yet." in admin.read("/sources/orders/")
    change_orders(hub)
    response = admin.get("/sources/orders/")
    assert "200 rows in 3 columns" in text_of(response)
    assert [(profile.row_count, change) for profile, change in response.context["profiles"]] == [
        (200, 100),
        (100, None),
    ]
    assert "100 rows in 3 columns" in admin.read("/sources/orders/", profile=response.context["profiles"][1][0].pk)
    assert "orders.csv 200" in admin.read("/sources/")
    tested = admin.post("/sources/orders/test/", follow=True)
    assert [message.level_tag for message in tested.context["messages"]] == ["success"]
    (hub.folder / "orders.csv").unlink()
    assert "The source cannot be read" in admin.send("/sources/orders/test/")


def test_a_missing_file_shows_before_any_read_unless_a_worker_is_elsewhere(hub, admin):
    hub.apply({"sources": {"late": {"path": "late/*.csv"}}})
    assert "late no file" in admin.read("/sources/")
    assert "It cannot be read: no file matches" in admin.read("/sources/late/")
    now = hub.clock.now()
    elsewhere = Process.objects.create(id="worker@another-machine:1", role="worker", started_at=now, seen_at=now)
    assert "cannot be read" not in admin.read("/sources/late/")
    elsewhere.delete()
    (hub.folder / "late").mkdir()
    (hub.folder / "late/a.csv").write_text("id\n1\n")
    assert "cannot be read" not in admin.read("/sources/late/")


@pytest.mark.parametrize("mended_by", ["test", "edit", "read"])
def test_a_failed_test_is_remembered(hub, admin, mended_by):
    source = {"path": "bad.csv", "where": "id > 0", "settle": 0}
    check = {"kind": "validation", "source": "bad", "checks": [{"not_null": "id"}]}
    hub.apply({"sources": {"bad": source}, "jobs": {"check-bad": check}})
    (hub.folder / "bad.csv").write_text("other\n1\n")
    assert hub.api.post("sources/bad/test").status_code == 422
    assert "bad last test failed" in admin.read("/sources/")
    assert "The last test of its connection failed" in admin.read("/sources/bad/")
    (hub.folder / "bad.csv").write_text("id\n1\n")
    match mended_by:
        case "test":
            hub.api.post("sources/bad/test")
        case "edit":
            hub.apply({"sources": {"bad": source | {"where": "id > 1"}}})
        case "read":
            hub.perform("check-bad")
    assert "last test" not in admin.read("/sources/bad/")
