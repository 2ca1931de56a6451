import pytest

from tests.pipelines.manifests import job
from triggerhub.config.export import export
from triggerhub.engine.timers.scheduler import Scheduler
from triggerhub.models import AuditEntry
from triggerhub.values.errors import Invalid

NIGHTLY = {"type": "cron", "job": "extract", "cron": "0 4 * * mon-fri", "except": ["bank"], "map": {"day": "$.date"}}
ALERT = {"type": "event", "job": "tell", "events": ["*.overdue"]}


def manifest(*dates, **triggers):
    return {
        "calendars": {"bank": {"holidays": "GB-ENG", "dates": list(dates)}},
        "jobs": {"extract": job("day"), "tell": job()},
        "triggers": {"nightly": NIGHTLY, "alert": ALERT} | triggers,
    }


def alarms(hub):
    return len(hub.executions("tell"))


def test_slots_previews_why_backfills_and_the_calendar_page_agree(hub, admin):
    hub.apply(manifest("2027-02-24", "2027-03-02"))
    asked = {"cron": NIGHTLY["cron"], "except": "bank", "after": "2027-03-25T12:00Z", "count": 1}
    preview = hub.api.post("schedules/preview", asked).json()
    assert (preview["next"], list(preview["left_out"])) == (["2027-03-30T04:00:00Z"], ["2027-03-26", "2027-03-29"])
    assert (
        "leaves out 2027-03-02 (a listed date, in calendar bank)"
        in hub.api.get("triggers/monitoring/nightly").json()["why"]
    )
    assert "nightly" not in admin.read("/calendar/")
    assert "Wed 2027-03-03" in admin.read(f"/admin/triggerhub/trigger/{hub.trigger('nightly').pk}/change/")
    plan = hub.api.post("triggers/nightly/backfill", {"start": "2027-02-23", "end": "2027-02-25", "dry_run": True})
    assert [slot[8:10] for slot in plan.json()["slots"]] == ["23", "25"]
    hub.advance("2d")
    assert hub.arguments("extract", "day") == ["2027-03-03"]


def test_a_changed_calendar_reaches_its_users_and_one_in_use_stays(hub, admin):
    daily = {"type": "interval", "every": "1d", "except": "bank", "timezone": "Pacific/Auckland"}
    hub.apply(
        manifest("2027-03-02", "2027-03-03", either={"type": "composite", "job": "tell", "triggers": {"daily": daily}})
    )
    assert f"{hub.trigger('either.daily').next_slot:%d %H}" == "03 12"
    hub.jump("1h")
    assert hub.api.call("PATCH", "calendars/bank", {"dates": ["2027-03-03", "2027-03-04"]}).status_code == 200
    assert [f"{hub.trigger(name).next_slot:%d %H}" for name in ("nightly", "either.daily")] == ["02 04", "04 12"]
    assert not hub.apply(export()[0]).changes and "$calendars" not in str(export())
    assert hub.api.call("DELETE", "calendars/bank").status_code == 409
    assert "2027-03-03 (a listed date)" in admin.read("/admin/triggerhub/calendar/")
    hub.apply({"jobs": {}}, prune=True)
    assert hub.api.results("calendars") == []


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"calendars": {"bank": {"holidays": "GB-ENX"}}}, "GB-ENG"),
        ({"calendars": {"bank": {"holidays": "England"}}}, "unknown country"),
        ({"calendars": {"bank": {"dates": ["24.12.2027"]}}}, "is not a date"),
        ({"triggers": {"nightly": NIGHTLY | {"except": "bnak"}}}, "unknown calendar 'bnak'"),
    ],
)
def test_mistakes_are_named(hub, part, cause):
    with pytest.raises(Invalid, match=cause):
        hub.apply(manifest() | part)


def outside(hub, **expecting):
    own = manifest("2027-03-03")
    del own["triggers"]["nightly"]
    own["jobs"]["publish"] = {"kind": "external", **expecting}
    hub.apply(own)


def test_a_deadline_needs_a_success_since_the_one_before(hub):
    outside(hub, expect_by={"cron": "0 7 * * mon-fri", "timezone": "Europe/London", "except": ["bank"]})
    hub.api.post("jobs/publish/report")
    hub.advance("66h")  # Past Tuesday's deadline and Wednesday's holiday, to Thursday at six.
    assert not alarms(hub)
    hub.advance("61m")
    assert alarms(hub) == 1 and hub.job("publish").overdue
    hub.api.post("jobs/publish/report")
    hub.advance("3d")
    assert alarms(hub) == 1 and not hub.job("publish").overdue


@pytest.mark.parametrize("expecting", [{"expect_every": "2h"}, {"expect_by": "0 14 * * *"}])
def test_downtime_does_not_count_against_an_outside_job(hub, expecting):
    outside(hub, **expecting)
    hub.advance("1h")
    hub.jump("5h")
    hub.scheduler = Scheduler()
    hub.advance("59m")
    assert not alarms(hub)
    hub.advance("2m")
    assert alarms(hub) == 1


@pytest.mark.parametrize("on", ["triggers", "jobs"])
def test_business_hours_are_not_overdue_at_night(hub, on):
    own = manifest(nightly=NIGHTLY | {"cron": "0 9-13 * * *"})
    own[on]["nightly" if on == "triggers" else "extract"] |= {"expect_every": "90m"}
    hub.apply(own)
    hub.advance("61m")
    hub.end("extract")
    hub.advance("10h")
    hub.advance("10h28m")  # The next morning's first slot has been running for 29 minutes.
    assert not alarms(hub)
    hub.advance("2m")
    assert alarms(hub) == 1


def test_the_audit_trail_keeps_a_deleted_calendar(hub):
    hub.apply({"calendars": {"bank": {"dates": ["2027-12-24"]}}})
    hub.api.call("DELETE", "calendars/bank")
    assert AuditEntry.objects.get(action="delete").details["definition"] == {"dates": ["2027-12-24"]}
