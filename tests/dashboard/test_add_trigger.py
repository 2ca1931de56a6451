import pytest

from tests.dashboard.samples import furnish
from tests.dashboard.visitor import text_of
from tests.pipelines.manifests import fanned
from triggerhub.config.editing import shape_of
from triggerhub.models import Trigger

MORE = """
    jobs:
      left: {kind: command, command: ["true"], parameters: &day {day: {type: string}}}
      right: {kind: command, command: ["true"], parameters: *day}
      count: {kind: command, command: ["true"], parameters: {path: {type: integer, default: 1}}}
      merge: {kind: command, command: ["true"], parameters: {day: {type: string}, path: {type: string}}}
"""


@pytest.fixture(autouse=True)
def furnished(hub):
    furnish(hub).apply(MORE)


def ran(hub, job, status="success", day="Monday", **outputs):
    hub.run(job, day=day)
    hub.end(job, status, outputs=outputs)


@pytest.fixture
def add(hub, admin):
    """Sends the form for `merge`. A field's name has its upstream's name where the page has its id."""

    def send(*upstreams, **fields):
        for name in upstreams:
            fields = {key.replace(f"_{name}", f"_{hub.job(name).pk}"): value for key, value in fields.items()}
        fields = {key.replace("_", "-"): value for key, value in fields.items()}
        return admin.send("/jobs/merge/add-trigger/", upstream=upstreams, name="new", **fields)

    return send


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


def test_add_trigger_asks_before_it_pairs_any_run_with_any(hub, admin):
    form = {"upstream": [hub.job("extract").pk, hub.job("export").pk], "mode": "and", "name": "new", "save": "on"}
    page = admin.send("/jobs/greet/add-trigger/", **form)
    assert "share the parameter" in page
    assert "Pair any run with any" in page
    admin.send("/jobs/greet/add-trigger/", **form, **{"any-with-any": "on"})
    assert shape_of(hub.trigger("new"))["key"] == []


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


def test_an_output_is_not_taken_from_an_upstream_that_failed_without_it(hub, add):
    ran(hub, "left", path="/left")
    assert "It is complete." in add("left")
    assert "Map 'path' from every upstream" in add("left", statuses_left="failed")
    chosen = {"statuses_left": "failed", "map_left_path": "$.outputs.path", "save": "enabled"}
    assert "left has not given $.outputs.path on failure yet." in add("left", **chosen)
    assert "Added the trigger new." in add("left", **chosen, argument_path="none")
    ran(hub, "left", "failed")
    ran(hub, "left", "failed", path="/partial")
    hub.work()
    assert hub.arguments("merge", "path") == ["none", "/partial"]


def test_runs_are_not_paired_by_what_each_upstream_has_of_its_own(hub, add):
    ran(hub, "left", path="/left")
    ran(hub, "right", path="/right")
    assert "Several upstreams give 'path', each its own." in add("left", "right", mode="and", save="enabled")
    insisted = add("left", "right", mode="and", key=["day", "path"], shown_key=["day", "path"])
    assert "have never agreed on 'path'" in insisted and "It is complete." not in insisted
    ids = {"map_left_path": "$.execution_id", "map_right_path": "$.execution_id", "key": "path", "shown_key": "path"}
    assert "have never agreed on 'path'" in add("left", "right", mode="and", save="enabled", **ids)
    assert "Added the trigger new." in add("left", "right", mode="and", map_right_path="", save="enabled")
    ran(hub, "left", path="/left")
    ran(hub, "right", path="/right")
    assert hub.executions("merge")[0].arguments == {"day": "Monday", "path": "/left"}


def test_a_value_of_another_type_is_neither_suggested_nor_saved(hub, add):
    ran(hub, "left", path=5)
    assert "Map 'path'" in add("left") and "Map 'path'" in add("count")
    cause = "does not fit: 'path' must be of type string, not integer."
    assert cause in add("left", map_left_path="$.outputs.path", save="enabled")
    assert cause in add("count", map_count_path="$.arguments.path", argument_day="Monday", save="enabled")


def test_a_constant_that_would_never_be_used_is_refused(add):
    page = add("left", argument_day="Friday", argument_path="/x", save="enabled")
    assert "The constant for 'day' would never be used." in page


def test_an_output_that_has_not_been_seen_can_be_named(hub, add):
    assert "Name the output of left that gives 'path'." in add("left", map_left_path="typed")
    named = {"map_left_path": "typed", "output_left_path": "report.file name"}
    assert "A run that lacks it starts nothing. It can be saved all the same." in add("left", **named)
    add("left", **named, save="enabled")
    ran(hub, "left", report={"file name": "/report"})
    assert hub.arguments("merge", "path") == ["/report"]


def test_a_fan_out_takes_the_item_for_the_argument_that_nothing_else_gives(hub, add):
    ran(hub, "left", files=["/a", "/b"], total=2)
    assert "For each item of $.outputs.files" in (page := add("left")) and "item of $.outputs.total" not in page
    assert "Added the trigger new." in add("left", for_each="$.outputs.files", save="enabled")
    ran(hub, "left", day="Tuesday", files=["/c", "/d"])
    items = [run.arguments for run in hub.executions("merge") if run.is_item]
    assert items == [{"day": "Tuesday", "path": "/c"}, {"day": "Tuesday", "path": "/d"}]


def test_a_fan_out_over_a_list_that_has_not_been_seen(hub, add):
    named = {"for_each": "typed", "list": "found", "item_path": "typed", "field_path": "file.name"}
    assert "left has not given $.outputs.found yet." in add("left", **named)
    add("left", **named, save="enabled")
    ran(hub, "left", found=[{"file": {"name": "/a"}}])
    assert [run.arguments["path"] for run in hub.executions("merge") if run.is_item] == ["/a"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"for_each": "typed"}, "Name the output that has the list."),
        ({"for_each": "typed", "list": "total"}, "$.outputs.total of left is not a list."),
        ({"item_path": "$.item"}, "$.item does not fit: 'path' must be of type string"),
        ({"item_path": "$.index"}, "$.index does not fit"),
        ({"item_day": "$.item.path"}, "Each item gives 'day'. Clear its other mapping"),
    ],
)
def test_a_fan_out_that_could_never_run_is_not_saved(hub, add, fields, cause):
    ran(hub, "left", files=[{"path": "/a"}], total=1)
    assert cause in add("left", **{"for_each": "$.outputs.files"} | fields, save="enabled")
    assert not Trigger.objects.filter(name="new").exists()


def test_a_fan_in_gathers_the_outputs_of_all_items(hub, admin):
    manifest = fanned()
    del manifest["triggers"]["all"]
    hub.apply({"namespace": "fan", **manifest})
    load, url = hub.job("fan:load").pk, f"/jobs/{hub.job('fan:publish').pk}/add-trigger/"

    def fan_out(day):
        hub.run("fan:list", day=day)
        hub.end("list", outputs={"tables": ["a", "b"]})
        for rows in (1, 2):
            hub.end("load", outputs={"rows": rows})

    fan_out("Monday")
    assert "when all items have ended" not in admin.send(url, upstream="fan:list")
    switched = {f"wait-{load}": "all", f"shown-{load}": "", f"statuses-{load}": "success", f"map-{load}-rows": ""}
    page = admin.send(url, upstream=load, **switched)
    assert "$.items[*].arguments.table" in page and "$.arguments.table" not in page
    assert "Added the trigger" in admin.send(url, upstream=load, **switched, save="enabled")
    fan_out("Tuesday")
    assert [run.arguments for run in hub.executions("publish")] == [{"day": "Tuesday", "rows": [1, 2]}]
