"""The example pipeline does what its tutorial says."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.test_docs import PROJECT, blocks, run_script
from tests.support.servers import PATIENCE, need, wait_for
from triggerhub.config.manifest_files import manifests_in

EXAMPLE = PROJECT / "examples/pipeline"
DAYS = {"start": "2026-12-22", "end": "2026-12-30"}


def copy_example(project):
    folder = project / "examples/pipeline"
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("data", ".triggerhub", "__pycache__"))
    for name in ("Makefile", "pyproject.toml", ".gitignore"):
        shutil.copy(PROJECT / name, project)
    return folder


@pytest.mark.standalone
def test_the_tutorial_of_the_pipeline(embedded):
    project, page = embedded.folder / "clone", PROJECT / "docs/pipeline.md"
    embedded.folder = copy_example(project)
    git = [need("git"), "-C", project]
    for arguments in (["init", "-q"], ["add", "."]):
        subprocess.run([*git, *arguments], check=True)
    make, target = blocks(page, "console")[0].split()
    installed = ["--old-file=.venv/.installed", f"BIN={Path(sys.executable).parent}"]
    served = embedded.launch(target, "-C", project, *installed, f"ARGS=--port {embedded.port}", program=[make])
    try:
        follow_tutorial(embedded, blocks(page, "sh"))
    finally:
        served.terminate()  # Make passes this on, which it could not do if it were killed.
        served.wait(PATIENCE)
    served.log.unlink()
    untracked = subprocess.check_output([*git, "ls-files", "--others", "--modified", "--exclude-standard"], text=True)
    assert untracked == ""


def follow_tutorial(hub, scripts):
    why, backfill, approve, spoil, mend, rerun, finish = scripts
    (id_of,) = (line for line in approve.splitlines(keepends=True) if line.startswith("id_of"))
    data = hub.folder / "data"

    def cells(job):
        rows = hub.api.get("grid", params={"job": job, **DAYS}).json()["rows"]
        return next([cell["state"] for cell in row["cells"]] for row in rows if row["job"] == job)

    def alerts():
        return (data / "alerts.log").read_text(encoding="utf-8") if (data / "alerts.log").exists() else ""

    def until(condition):
        wait_for(condition)

    until(lambda: cells("build-report").count("waiting") == 4)
    assert "It waits for load-table for day 2026-12-22; it has load-file." in run_script(hub, why)
    assert "0 of 4 slots have ended; 4 wait" in run_script(hub, backfill)
    assert "Publish the report of 2026-12-22? It has 3 orders, worth £141." in run_script(hub, approve)
    until(lambda: cells("publish")[0] == "success")
    assert json.loads((data / "published/2026-12-22.json").read_text()) == {"Kettle": 45, "Mug": 48, "Teapot": 48}

    run_script(hub, spoil)
    until(lambda: "1 row has quantity below 1" in alerts() and "Row 4 of products.csv" in alerts())
    assert (cells("check-file")[-1], cells("load-table")[-1]) == ("failed", "failed")
    run_script(hub, mend)
    run_script(hub, id_of + rerun)
    until(lambda: "Publish the report of 2026-12-30? It has 2 orders, worth £93." in alerts())
    run_script(hub, id_of + finish)
    until(lambda: cells("publish")[-1] == "success")

    columns = hub.api.get("grid", params={"job": "publish", **DAYS}).json()["columns"]
    states = ["complete", "waiting", "waiting", *["not_due"] * 4, "waiting", "complete"]
    assert [column["state"] for column in columns] == states
    loads = hub.executions(job="load-table", argument="day=2026-12-30")
    assert sorted(run["arguments"]["table"] for run in loads) == ["products", "products", "stock", "stores"]


def test_the_example_alerts_on_a_missed_deadline_and_rests_on_holidays(hub):
    hub.folder = copy_example(hub.folder)
    (hub.folder / "data").mkdir()
    hub.clock.time = hub.clock.time.replace(month=3, day=25)  # Noon on the day before Good Friday.
    (manifest,) = manifests_in((hub.folder / "pipeline.yaml").read_bytes())
    del manifest["triggers"]["file-landed"]  # No file comes, and days of checks would take minutes.
    hub.apply(manifest)

    def pass_time(duration):
        hub.advance(duration)
        hub.work()
        return hub.arguments("list-tables", "day"), hub.arguments("tell-team", "message")

    assert pass_time("4d") == ([], [])
    days, (alert,) = pass_time("1d")
    assert days == ["2027-03-30"] and "publish" in alert and "overdue" in alert
    assert alert in (hub.folder / "data/alerts.log").read_text()
