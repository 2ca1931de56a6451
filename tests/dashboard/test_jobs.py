import pytest

from tests.dashboard.samples import change_orders, furnish
from tests.dashboard.visitor import text_of
from triggerhub.config.editing import shape_of
from triggerhub.models import Trigger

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
    assert [field.value() for field in form] == ["", "3", "eu", "true", "[]"]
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
    assert "Outbound 1 triggers that it feeds ready upstream active Starts load" in page
    assert "After export and extract View payload" in admin.read("/jobs/load/")
    assert "day $.arguments.day of extract" in admin.read("/jobs/load/")


def test_add_trigger_offers_the_upstreams_arguments_configuration_and_outputs(hub, admin):
    hub.perform("extract", day="Monday")
    page = admin.send("/jobs/greet/add-trigger/", upstream=hub.job("extract").pk)
    for offer in ("$.arguments.day", "$.config.env.FORMAT = parquet", "$.outputs.path = /data/x"):
        assert offer in page
    assert [job.name for job in admin.post("/jobs/greet/add-trigger/", {"q": "ex"}).context["offered"]] == [
        "export",
        "extract",
    ]


def test_add_trigger_pairs_runs_by_what_every_upstream_maps(hub, admin):
    upstreams = [hub.job("extract").pk, hub.job("export").pk]
    assert "Runs are paired by day" in admin.send("/jobs/load/add-trigger/", upstream=upstreams, mode="and", name="new")
    assert not Trigger.objects.filter(name="new").exists()
    admin.send("/jobs/load/add-trigger/", upstream=upstreams, mode="and", name="new", within="6h", save="paused")
    shape = shape_of(hub.trigger("new"))
    assert (shape["key"], shape["within"], shape["enabled"]) == (["day"], "6h", False)
    assert shape["upstreams"][1] == {"job": "export", "statuses": ["success"], "map": {"day": "$.arguments.day"}}


@pytest.mark.parametrize(
    ("job", "upstream", "more", "gap"),
    [
        ("load", [], {}, "Choose at least one upstream job."),
        ("load", "greet", {}, "Map 'day' from every upstream"),
        ("extract", "load", {}, "closes a cycle"),
        ("load", "extract", {"name": "ready"}, "There is a trigger 'ready' already."),
        ("load", "extract", {"name": "1st"}, "'1st' is not a name"),
    ],
)
def test_an_incomplete_trigger_is_not_saved(admin, job, upstream, more, gap):
    before = Trigger.objects.count()
    response = admin.post(f"/jobs/{job}/add-trigger/", {"upstream": upstream, "save": "enabled", **more})
    assert gap in text_of(response)
    assert b"disabled>Save and enable" in response.content
    assert Trigger.objects.count() == before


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
