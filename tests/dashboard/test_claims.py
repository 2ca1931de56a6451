"""Pages say only what is so."""

import pytest

from monitoring.why import why
from tests.admin.pages import changing
from tests.dashboard.samples import change_orders, furnish, write_orders
from tests.dashboard.visitor import text_of


@pytest.fixture(autouse=True)
def furnished(hub):
    furnish(hub)


def test_an_event_that_a_filter_hides_is_not_said_to_be_missing(hub, admin):
    hub.webhook("hook", {"who": "Ada"}, id="first")
    assert "on record, but the other filters hide it" in admin.read("/ledger/", event_id="first", status="held")
    assert "on record, but for another trigger" in admin.read("/triggers/heard/", event_id="first")
    assert "It never arrived" in admin.read("/ledger/", event_id="second", status="held")


def test_a_source_whose_file_is_missing_says_so_until_it_is_read_again(hub, admin):
    change_orders(hub)
    assert "last read failed" not in admin.read("/sources/")
    (hub.folder / "orders.csv").unlink()
    hub.advance("20m")
    hub.work()
    assert "orders last read failed" in admin.read("/sources/")
    assert "The last read, by changed, failed: " in admin.read("/sources/orders/")
    change_orders(hub)
    assert "last read" not in admin.read("/sources/orders/")


def test_a_source_that_a_validation_could_not_read_says_so(hub, admin):
    (hub.folder / "orders.csv").unlink()
    hub.perform("check")
    assert "The last read, by check, failed: " in admin.read("/sources/orders/")


def test_historys_links_to_what_was_deleted_lead_to_its_history(hub, admin, sign_in):
    hub.fire("by-hand")
    hub.work()
    trigger, job = hub.trigger("by-hand"), hub.job("break")
    for path in ("triggers/by-hand", "jobs/break"):
        assert hub.api.call("DELETE", path).status_code == 204
    assert "by-hand deleted This trigger has been deleted." in admin.read(f"/triggers/{trigger.pk}/")
    assert "Exited with code 3." in admin.read(f"/jobs/{job.pk}/")
    assert "There is no trigger" in text_of(sign_in("admin", "other").get(f"/triggers/{trigger.pk}/"))
    assert admin.get("/triggers/999999/").status_code == 404


def why_of(hub, name):
    return why(hub.trigger(name), hub.clock.now())


def attention(hub):
    return {row["name"]: row["attention"] for row in hub.api.results("triggers/monitoring", status="attention")}


def test_why_speaks_of_the_execution_that_ended_last(hub):
    hub.apply("triggers: {many: {type: manual, job: greet, cooldown_seconds: 0, when_busy: allow}}")
    hub.fire("many"), hub.fire("many")
    first, second = hub.claim()
    hub.finish(second)
    assert why_of(hub, "many").execution == first and "has been running" in why_of(hub, "many").sentence
    hub.finish(first, "uncertain", error="Its worker vanished.")
    assert why_of(hub, "many").execution == first
    assert "The execution that ended last is uncertain: Its worker vanished." in why_of(hub, "many").sentence


def test_why_names_each_open_join_up_to_five(hub):
    for day in "ABC":
        hub.perform("extract", day=day)
    sentence = why_of(hub, "ready").sentence
    assert sentence.startswith("It has 3 open joins.") and all(f"for day {day};" in sentence for day in "ABC")
    for day in "DEFG":
        hub.perform("extract", day=day)
    assert why_of(hub, "ready").sentence.startswith("It has 7 open joins; these are the oldest 5.")


def test_nothing_is_said_to_be_checked_that_was_not(hub, admin):
    change_orders(hub)
    said = admin.press("evaluate", hub.trigger("changed"), hub.trigger("hook"))
    assert "Evaluated" not in said and "It has no source to check" in said


def test_what_needs_attention_is_listed_and_does_not_look_healthy(hub, admin):
    hub.apply("""
        triggers:
          late: {type: manual, job: greet, expect_every: 1m}
          fragile: {type: manual, job: break, pause_after_failures: 1}
    """)
    assert attention(hub) == {}
    hub.fire("fragile")
    hub.advance("2m")
    hub.work()
    for name in ("both.approval", "nightly", "heard"):
        hub.api.post(f"triggers/{name}/disable")
    expected = {"both": ["blocked"], "fragile": ["paused_itself"], "late": ["overdue"], "ready": ["blocked"]}
    assert attention(hub) == expected
    assert "4 need attention" in admin.read("/") and admin.names(status="attention") == list(expected)
    looks = {node.label: node.status for node in admin.get("/pipeline/").context["graph"].nodes}
    assert [looks[name] for name in ("both", "late", "ready")] == ["blocked", "overdue", "blocked"]
    assert "It cannot fire by itself: its input approval is paused." in admin.read("/triggers/both/")
    assert "every trigger of extract is paused" in why_of(hub, "ready").sentence


def test_an_or_is_blocked_only_when_all_its_inputs_are_paused(hub):
    hub.api.post("triggers/both.either.call/disable")
    assert attention(hub) == {}
    hub.api.post("triggers/both.either.other/disable")
    assert attention(hub) == {"both": ["blocked"]}


def test_a_sub_trigger_of_a_paused_composite_shows_as_paused(hub, admin):
    hub.api.post("triggers/both.either/disable")
    page = admin.read("/triggers/both.either.call/")
    assert "webhook paused" in page and "Its composite both.either is paused." in page
    assert "disabled" not in page + admin.read("/") + admin.read("/pipeline/")


def test_a_paused_sub_trigger_is_paused_in_its_composites_definition(hub):
    def inputs():
        return hub.api.get("triggers/both").json()["triggers"]

    hub.api.post("triggers/both.either.call/disable")
    assert inputs()["either"]["triggers"]["call"]["enabled"] is False
    assert hub.api.call("PATCH", "triggers/both", {"description": "Edited"}).status_code == 200
    assert not hub.trigger("both.either.call").enabled
    hub.api.call("PATCH", "triggers/both", {"triggers": {"either": {"triggers": {"call": {"enabled": True}}}}})
    assert hub.trigger("both.either.call").enabled
    assert inputs()["either"]["triggers"]["call"].get("enabled", True)


def test_editing_a_composite_or_its_job_neither_undoes_a_pause_nor_brings_one_back(hub):
    hub.api.post("triggers/both.approval/disable")
    hub.api.call("PATCH", "triggers/both", {"description": "Edited"})
    furnish(hub)
    assert not hub.trigger("both.approval").enabled
    hub.api.call("PATCH", "triggers/both", {"description": "Edited"})
    hub.api.post("triggers/both.approval/enable")
    assert hub.api.call("PATCH", "jobs/greet", {"description": "Edited"}).status_code == 200
    assert hub.trigger("both.approval").enabled


def test_the_admins_form_shows_a_paused_sub_trigger_and_resumes_it(hub, admin):
    hub.api.post("triggers/both.approval/disable")
    form = changing(admin, hub.trigger("both"))
    box = next(name for name in form.data if name.startswith("triggers") and name.endswith("enabled"))
    form.save({"description": "Edited"})
    assert not hub.trigger("both.approval").enabled
    changing(admin, hub.trigger("both")).save({box: "on"})
    assert hub.trigger("both.approval").enabled


def test_an_accepted_baseline_is_no_longer_a_failure_until_the_next_one(hub, admin):
    change_orders(hub)
    assert admin.names(status="failed") == ["changed"]
    hub.api.post("triggers/changed/accept-baseline")
    assert admin.names(status="failed") == [] and "failed" not in why_of(hub, "changed").sentence
    write_orders(hub.folder, 400, -20)
    hub.advance("20m")
    hub.work()
    assert admin.names(status="failed") == ["changed"]


def test_why_a_trigger_paused_itself_is_kept_until_it_is_resumed(hub, admin):
    hub.apply("triggers: {fragile: {type: manual, job: break, pause_after_failures: 1}}")
    hub.fire("fragile")
    hub.work()
    admin.press("reset", hub.trigger("fragile"))
    assert why_of(hub, "fragile").sentence == "It paused itself after a failure: Exited with code 3."
    admin.press("resume", hub.trigger("fragile"))
    admin.press("pause", hub.trigger("fragile"))
    assert why_of(hub, "fragile").sentence == "It is paused."


def test_a_failure_is_shown_and_announced_with_its_arguments_and_the_last_line_of_its_log(hub, admin):
    hub.apply(r"""
        secrets: {key: {value: open-sesame}}
        jobs:
          copy:
            kind: command
            shell: printf 'copying\n\033[31mOSError %s is full\033[0m\n\n' "$KEY"; exit 1
            env: {KEY: "{{ secrets.key }}"}
            parameters: {day: {type: string}}
          tell: {kind: command, command: ["true"], parameters: {message: {}, line: {}, error: {}}}
        triggers:
          alert:
            type: event
            job: tell
            events: [execution.failed]
            map: {message: $.message, line: $.last_line, error: $.error}
    """)
    line = hub.perform("copy", day="Monday").details["last_line"]
    assert line.startswith("OSError ") and line.endswith(" is full") and "sesame" not in line
    for path in ("/executions/", "/dead-letters/"):
        assert f"day=Monday Exited with code 1. {line}" in admin.read(path)
    assert hub.executions("tell")[0].arguments == {
        "message": f"Job copy failed: Exited with code 1. Last line of its log: {line}. Arguments: day=Monday.",
        "line": line,
        "error": "Exited with code 1.",
    }
