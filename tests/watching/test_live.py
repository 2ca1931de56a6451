"""Both types on real processes: their pages, a crash, and a move to another database."""

import shutil
import signal
import sqlite3
from contextlib import closing

from tests.support.browser import browse, check_accessible
from tests.support.live import LiveHub
from tests.support.servers import wait_for

MANIFEST = """
    sources:
      orders: {url: "sqlite:///orders.db", table: orders}
    jobs:
      load: {kind: command, command: [echo, "{{ it }}"], parameters: {it: {type: string}}}
    triggers:
      landed: {type: file, job: load, path: inbox/, pattern: '.+\\.csv', every: 1s, settle: 1s, map: {it: $.name}}
      added: {type: rows, job: load, source: orders, every: 1s, map: {it: $.name}}
"""


def test_nothing_is_lost_or_repeated_by_a_crash_or_a_restored_backup(live, tmp_path_factory):
    def arrive(name):
        (live.folder / "inbox" / f"{name}.csv").write_text("id\n1\n")
        with closing(sqlite3.connect(live.folder / "orders.db", autocommit=True)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS orders (id integer PRIMARY KEY AUTOINCREMENT, name text)")
            database.execute("INSERT INTO orders (name) VALUES (?)", [name])

    def loaded(hub, name):
        def done():
            return sorted(run["arguments"]["it"] for run in hub.executions(status="success"))

        wait_for(lambda: {name, f"{name}.csv"} <= set(done()))
        return done()

    (live.folder / "inbox").mkdir()
    arrive("old")
    live.apply(MANIFEST)
    live.start()
    wait_for(lambda: len(live.api.get("ledger", params={"reason": "existing"}).json()["results"]) == 2)
    arrive("a")
    assert loaded(live, "a") == ["a", "a.csv"]
    assert "a new row" in wait_for(lambda: "waits" in (said := live.command("why", "added").stdout) and said)
    with browse(live) as page:
        for name, fact in (("landed", f"{live.folder}/inbox/"), ("added", "each new id")):
            page.goto(f"/triggers/{live.api.get(f'triggers/{name}').json()['id']}/")
            assert fact in page.inner_text("main")
            check_accessible(page)
    live.stop(signal.SIGKILL)
    live.command("backup", "backup.db")
    arrive("b")
    with LiveHub(tmp_path_factory.mktemp("restored")) as restored:
        (restored.folder / "home").mkdir()
        shutil.copy(live.folder / "home/secret_key", restored.folder / "home")
        restored.command("restore", live.folder / "backup.db")
        restored.command("token", "revoke", "tests")
        restored.start()
        assert loaded(restored, "b") == ["a", "a.csv", "b", "b.csv"]
