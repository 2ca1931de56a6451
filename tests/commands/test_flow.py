"""Pools, keys and maintenance from the command line, and through a backup."""

import pytest

from tests.support.live import LiveHub

pytestmark = pytest.mark.standalone


def test_they_are_listed_and_survive_a_backup(embedded, tmp_path_factory):
    job = {"kind": "command", "command": ["true"], "pool": "crm", "parameters": {"customer": {"default": "a"}}}
    trigger = {"type": "manual", "job": "sync", "per": ["customer"], "batch": {"size": 2, "wait": "1h"}}
    embedded.apply({"pools": {"crm": {"size": 1}}, "jobs": {"sync": job}, "triggers": {"t": trigger}})
    embedded.command("maintenance", "hold", "Upgrade", "--until", "1h")
    embedded.command("fire", "t")
    embedded.command("backup", "hub.db")
    with LiveHub(tmp_path_factory.mktemp("restored")) as hub:
        hub.command("restore", str(embedded.folder / "hub.db"))
        assert [hold["reason"] for hold in hub.json("maintenance")["results"]] == ["Upgrade"]
        hub.command("fire", "t")
        assert [key["held"] for key in hub.json("cooldowns", "t")["results"]] == [2]
        hub.command("maintenance", "release")
        (pool,) = hub.json("pools")["results"]
        assert [run["details"]["batch"]["events"] for run in pool["line"]] == [2]
        assert hub.json("verify")["ok"]
