def test_a_file_that_became_complete_during_downtime_is_checked(hub):
    (hub.folder / "orders.csv").write_text("id\n1\n")
    job = {"kind": "validation", "source": "orders", "checks": [{"not_null": "id"}], "limits": {"timeout_ms": 60_000}}
    hub.apply({"sources": {"orders": {"path": "orders.csv", "settle": 0}}, "jobs": {"job": job}})
    execution = hub.run("job")
    hub.end("job", "waiting", resume={}, resume_in=1)
    hub.jump("3d")
    hub.work()
    execution.refresh_from_db()
    assert (execution.status, execution.details.get("error")) == ("success", None)
