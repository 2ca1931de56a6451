"""The pages of pools, keys and maintenance."""

from playwright.sync_api import expect

from tests.support.browser import check_accessible
from triggerhub.models import Maintenance, Pool, TriggerKey

JOB = {"kind": "command", "command": ["true"], "parameters": {"customer": {"default": "a"}}}


def test_the_pools_page_shows_only_what_the_viewer_may_see(hub, admin, sign_in):
    hub.apply({"pools": {"warehouse": {"size": 1}}, "jobs": {"load": JOB | {"pool": "warehouse"}}})
    hub.apply({"namespace": "team", "jobs": {"secret-job": JOB | {"pool": "default:warehouse"}}})
    hub.run("team:secret-job")
    waiting = hub.run("load")
    hub.claim()
    assert "Holding 1 of 1 running team:secret-job" in admin.read("/pools/")
    viewer = sign_in("viewer", "default")
    assert "You may not see them. Waiting 1 queued load" in viewer.read("/pools/")
    assert "a place in the pool warehouse (1 at a time): it is next" in viewer.read(f"/executions/{waiting.id}/")


def test_the_admin_makes_a_pool_and_releases_maintenance(hub, admin):
    assert "was saved" in admin.send("/admin/triggerhub/pool/add/", name="api", namespace="default", rate="10/1m")
    assert Pool.objects.get().settings.dump() == {"rate": "10/1m"}
    assert "10 in 1m" in admin.read("/admin/triggerhub/pool/")
    admin.send("/maintenance/hold/", namespace="*", reason="Upgrade")
    held, path = Maintenance.objects.get(), "/admin/triggerhub/maintenance/"
    assert "Upgrade" in admin.read(path) and "Upgrade" in admin.read(f"{path}{held.pk}/change/")
    (release,) = [name for name, _ in admin.get(path).context["action_form"].fields["action"].choices if name]
    admin.send(path, action=release, _selected_action=held.pk)
    assert not Maintenance.objects.exists()


def test_a_viewer_sees_the_banner_and_cannot_release(hub, admin, sign_in):
    hub.apply({"jobs": {"job": JOB}})
    assert "Must be a duration" in admin.send("/maintenance/hold/", namespace="*", reason="Why", until="soon")
    admin.send("/maintenance/hold/", namespace="default", reason="<b>Moving</b>", until="1h")
    viewer = sign_in("viewer", "default")
    assert "until 2027-03-01 13:00:00 UTC: <b>Moving</b>." in viewer.read("/jobs/")
    assert viewer.post("/maintenance/release/", {"namespace": "default"}).status_code == 403
    assert "held for maintenance" not in sign_in("viewer", "other").read("/jobs/")
    assert "is released" in admin.send("/maintenance/release/", namespace="default")
    assert "no hold of its own" in admin.send("/maintenance/release/", namespace="default")


def test_keys_and_maintenance_in_the_browser(running, page):
    trigger = {"type": "manual", "job": "sync", "per": ["customer"], "cooldown_seconds": 600}
    job = JOB | {"command": ["false"], "pool": "crm"}
    running.apply(
        {"namespace": "flow", "pools": {"crm": {"size": 1}}, "jobs": {"sync": job}, "triggers": {"t": trigger}}
    )
    for customer in ("acme", "acme", "globex"):
        running.api.post("triggers/flow:t/fire", json={"arguments": {"customer": customer}}).raise_for_status()
    page.goto("/workers/")
    page.get_by_role("link", name="Hold for maintenance").click()
    page.select_option("#dialog [name=namespace]", "flow")
    page.fill("#dialog [name=reason]", "New CRM")
    page.get_by_role("button", name="Hold", exact=True).click()
    expect(page.locator("main")).to_contain_text("Namespace flow is held for maintenance by admin")
    page.goto("/triggers/flow:t/")
    check_accessible(page)
    page.get_by_role("button", name="Release").click()
    expect(page.locator("#keys footer")).to_contain_text("2 cooling, 2 failing, 1 holding")
    page.locator("#keys tr", has_text="acme").get_by_role("button", name="Reset").click()
    expect(page.locator("#keys footer")).to_contain_text("2 cooling, 2 failing, 0 holding")
    page.goto("/pools/")
    check_accessible(page)


def test_the_admin_lists_keys_and_resets_one(hub, admin, sign_in):
    trigger = {"type": "manual", "job": "sync", "per": ["customer"], "cooldown_seconds": 60}
    hub.apply({"jobs": {"sync": JOB}, "triggers": {"t": trigger}})
    for customer in ("acme", "zenith"):
        hub.fire("t", arguments={"customer": customer})
        hub.end("sync", "failed")
    path, acme = "/admin/triggerhub/triggerkey/", TriggerKey.objects.get(values__customer="acme")
    assert "acme" in admin.read(path, trigger="t", state="failing") and "acme" in admin.read(f"{path}{acme.pk}/change/")
    assert "acme" not in admin.read(path, q="zen") + sign_in("admin", "other").read(path)
    assert "done for 1 of 1" in admin.send(path, action="reset_cooldown", _selected_action=acme.pk, index=0)
    assert [key["values"] for key in hub.api.results("triggers/t/keys")] == [{"customer": "zenith"}]
