"""Finding the items of groups in history."""

from tests.pipelines.test_groups import ALERTS, alerts


def test_a_triggers_name_is_looked_up_in_the_namespace_that_is_asked_for(hub):
    hub.apply([ALERTS, ALERTS | {"namespace": "team"}])
    hub.fire("team:alerts", payload=alerts("disk", "cpu"))
    listed = hub.api.results("executions", namespace="team", trigger="alerts")
    assert [run["arguments"]["name"] for run in listed] == ["cpu", "disk"]
    assert hub.api.get("ledger", namespace="team", trigger="alerts").json()["counters"]["queued"] == 1


def test_a_triggers_history_lists_its_items_or_its_groups(hub):
    hub.apply([ALERTS, ALERTS | {"namespace": "team"}])
    hub.fire("alerts", payload=alerts("disk", "cpu"))
    hub.fire("team:alerts", payload=alerts("other"))
    assert [run["arguments"]["name"] for run in hub.api.results("triggers/alerts/history")] == ["cpu", "disk"]
    assert [run["items"]["total"] for run in hub.api.results("triggers/alerts/history", grouped="true")] == [2]
    assert hub.api.get("triggers/alerts/history", status="odd").status_code == 400
