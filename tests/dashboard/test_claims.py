"""Pages say only what is so."""

import pytest

from tests.dashboard.samples import change_orders, furnish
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
