import sqlite3
from contextlib import closing

import pytest

from triggerhub.models import Execution, Poll, Profile
from triggerhub.runtime import profiles
from triggerhub.sources import access

pytestmark = pytest.mark.django_db(transaction=True)

WATCH = """
    sources:
      orders: {path: orders.csv, settle: 0}
    jobs:
      job: {kind: command, command: ["true"], source: orders, parameters: {rows: {type: integer}}}
      validate: {kind: validation, source: orders, checks: [{range: {column: total, min: 0}}]}
      alert: {kind: command, command: ["true"], parameters: {event: {type: object}}}
    triggers:
      t: {type: data_change, job: job, every: 1m, cooldown_seconds: 10, map: {rows: $.row_count}}
      alerts: {type: event, job: alert, events: ["source.*", "validation.*", "trigger.*"], map: {event: $}}
"""


def write(hub, rows, total=5, header="id,total"):
    (hub.folder / "orders.csv").write_text("\n".join([header, *(f"{id},{total + id % 7}" for id in range(rows))]))


def check(hub, after="1m"):
    """Let time pass, and run the checks that come due but no job."""
    hub.advance(after)
    hub.poll()


def baseline(hub, name="t"):
    return Profile.objects.get(pk=Poll.cursor_of(hub.trigger(name))["baseline"])


def heard(hub):
    return [event["type"] for event in hub.arguments("alert", "event")]


@pytest.fixture
def watching(hub):
    write(hub, 100)
    hub.apply(WATCH)
    check(hub, "0s")
    return hub


def test_the_first_check_only_stores_the_baseline_and_quiet_checks_are_only_counted(watching):
    write(watching, 104)
    check(watching)
    shown = watching.api.get("triggers/monitoring/t").json()
    assert (watching.verdicts("t"), shown["details"]["counters"]["unchanged"]) == ([], 2)
    assert not Execution.objects.exists()
    rows = next(metric for metric in shown["details"]["metrics"] if metric["metric"] == "row_count")
    assert (rows["baseline"], rows["present"], rows["threshold"], rows["exceeded"]) == (100, 104, 0.05, False)


def test_small_changes_add_up_against_the_baseline(watching):
    for rows in (103, 106):
        write(watching, rows)
        check(watching)
    assert watching.arguments("job", "rows") == [106]


def test_one_change_fires_once_also_when_its_job_outlasts_several_checks(watching):
    write(watching, 200)
    for _ in range(3):
        check(watching)
    watching.end("job")
    for _ in range(2):
        check(watching)
    assert (watching.verdicts("t"), baseline(watching).row_count) == (["queued"], 200)


def test_the_baseline_is_the_profile_that_fired_so_a_change_during_the_run_is_seen(watching):
    write(watching, 200)
    check(watching)
    write(watching, 0)
    check(watching)
    watching.end("job")
    check(watching)
    assert watching.arguments("job", "rows") == [200, 0]


def test_after_an_error_it_fires_again_when_its_back_off_ends(watching):
    write(watching, 200)
    check(watching)
    watching.end("job", "failed")
    check(watching, "9s")
    assert watching.verdicts("t") == ["queued"]
    check(watching, "2s")
    assert watching.verdicts("t") == ["queued"] * 2


@pytest.mark.parametrize("status", ["stopped", "uncertain"])
def test_a_run_that_was_stopped_or_is_uncertain_does_not_fire_twice(watching, status):
    write(watching, 200)
    check(watching)
    watching.end("job", status)
    check(watching)
    assert (watching.verdicts("t"), baseline(watching).row_count) == (["queued"], 100)


def test_a_failed_validation_does_not_fire_twice_but_its_correction_does(hub):
    write(hub, 100)
    hub.apply(WATCH.replace("job: job, every", "job: validate, every").replace(", map: {rows: $.row_count}", ""))
    check(hub, "0s")
    for total in (-1, -1, 0):
        write(hub, 200, total)
        check(hub)
        hub.work()
    failed, passed = hub.executions("validate")
    assert (failed.status, failed.dead_letter, passed.status) == ("failed", False, "success")
    assert failed.details["validation"]["results"][0]["samples"][0]["total"] == -1
    assert [type for type in heard(hub) if "validation" in type] == ["validation.failed", "validation.passed"]


def test_a_source_that_cannot_be_read_is_a_failed_check_and_the_baseline_stays(watching):
    (watching.folder / "orders.csv").unlink()
    check(watching)
    check(watching)
    shown = watching.api.get("triggers/monitoring/t").json()
    assert (shown["status"], "orders.csv" in shown["why"], heard(watching)) == ("failed", True, ["trigger.failed"])
    assert watching.api.post("sources/orders/test").status_code == 422
    write(watching, 100)
    check(watching)
    assert (watching.verdicts("t"), heard(watching)) == ([], ["trigger.failed", "trigger.recovered"])
    assert "2 columns" in watching.api.post("sources/orders/test").json()["message"]


def test_an_operator_can_evaluate_now_and_accept_the_present_profile(watching):
    write(watching, 200)
    assert watching.api.post("triggers/t/evaluate").status_code == 202
    check(watching, "0s")
    watching.end("job", "stopped")
    assert watching.api.post("triggers/t/accept-baseline").status_code == 200
    write(watching, 201)
    check(watching)
    assert (watching.verdicts("t"), baseline(watching).row_count) == (["queued"], 200)


def test_triggers_share_a_profile_and_an_unchanged_file_is_not_read_again(watching, monkeypatch):
    readings, profile = [], access.profile
    monkeypatch.setattr(access, "profile", lambda *arguments: readings.append(1) or profile(*arguments))
    watching.apply({"triggers": {"second": {"type": "data_change", "job": "validate", "every": "1m"}}})
    check(watching)
    assert readings == []
    write(watching, 200, header="id,amount")
    check(watching)
    assert (readings, heard(watching)) == ([1], ["source.schema_changed"])
    assert watching.verdicts("t") == watching.verdicts("second") == ["queued"]


def test_drift_is_announced(watching):
    write(watching, 100, total=500)
    check(watching)
    assert heard(watching) == ["source.drifted"]


def test_old_profiles_go_but_a_baseline_stays(watching, monkeypatch):
    monkeypatch.setattr(profiles, "KEPT_PROFILES", 2)
    for rows in (101, 102, 103, 104):
        write(watching, rows)
        check(watching)
    assert list(Profile.objects.order_by("id").values_list("row_count", flat=True)) == [100, 103, 104]


def test_it_works_inside_a_composite_on_a_database_behind_a_secret(hub):
    def grow(rows):
        with closing(sqlite3.connect(hub.folder / "shop.db")) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS orders (total INTEGER)")
            database.executemany("INSERT INTO orders VALUES (?)", [[1]] * rows)

    grow(10)
    hub.apply(
        f"""
        secrets: {{shop: {{value: "sqlite:///{hub.folder}/shop.db"}}}}
        sources: {{orders: {{url: "{{{{ secrets.shop }}}}", table: orders}}}}
        jobs: {{job: {{kind: command, command: ["true"]}}}}
        triggers:
          t:
            type: composite
            job: job
            triggers: {{data: {{type: data_change, source: orders, every: 1m}}, approval: {{type: manual}}}}
        """
    )
    check(hub, "0s")
    grow(10)
    check(hub)
    check(hub)
    assert hub.verdicts("t") == ["waiting.join"]
    hub.fire("t.approval")
    hub.end("job")
    assert baseline(hub, "t.data").row_count == 20


def test_a_webhooks_arguments_reach_a_validation_as_bound_values(hub):
    (hub.folder / "orders.csv").write_text("region,total\neu,5\nus,-1\n")
    hub.apply(
        """
        sources: {orders: {path: orders.csv, settle: 0}}
        jobs:
          validate:
            kind: validation
            source: orders
            parameters: {region: {}, least: {type: number}}
            where: region = {{ region }}
            checks: [{range: {column: total, min: "{{ least }}"}}]
        triggers:
          t: {type: webhook, job: validate, cooldown_seconds: 0, map: {region: $.region, least: $.least}}
        """
    )
    for region, least in (("eu", 0), ("eu", 6), ("us", 0), ("eu' OR '1'='1", 0)):
        hub.webhook("t", {"region": region, "least": least})
    hub.work()
    results = [(execution.status, execution.outputs["row_count"]) for execution in hub.executions()]
    assert results == [("success", 1), ("failed", 1), ("failed", 1), ("success", 0)]


def test_a_firing_that_waits_for_its_window_stands_for_later_changes(watching):
    watching.apply(WATCH.replace("every: 1m", 'every: 1m, window: {from: "03:00", to: "04:00"}'))
    for rows in (200, 201, 202):
        write(watching, rows)
        check(watching)
    assert watching.verdicts("t") == ["held.window"]


def test_a_watched_column_that_is_not_there_is_a_failed_check(watching):
    watching.apply(WATCH.replace("every: 1m", "every: 1m, columns: [totl]"))
    check(watching)
    assert "did you mean 'total'" in watching.trigger("t").error
    watching.apply(WATCH)
    assert not watching.trigger("t").failed
