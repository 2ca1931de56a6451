import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.dashboard.samples import ADMIN_FORMS, FORMS, PAGES, change_orders, furnish
from triggerhub.models import cache

HISTORY = re.compile(r'FROM "triggerhub_(execution|decision)"')


def grow(hub, numbers):
    """More of everything that a page lists."""
    day = {"day": "$.arguments.day"}
    hub.apply(
        {
            "sources": {f"s{n}": {"path": "orders.csv"} for n in numbers},
            "jobs": {f"j{n}": {"kind": "command", "command": ["true"], "source": "orders"} for n in numbers},
            "triggers": {
                **{f"cron{n}": {"type": "cron", "job": f"j{n}", "cron": "0 3 * * *"} for n in numbers},
                **{f"in{n}": {"type": "manual", "job": "load", "arguments": day, "source": f"s{n}"} for n in numbers},
                **{f"out{n}": {"type": "upstream", "job": f"j{n}", "upstreams": ["load"]} for n in numbers},
            },
        }
    )
    for n in numbers:
        hub.webhook("hook", {"who": str(n)})
        hub.fire("nightly", arguments={"day": f"open {n}"})
        for job in ("extract", "export"):
            hub.run(job, day=str(n))
        hub.run("break")
        while claimed := hub.claim():
            for execution in claimed:
                hub.finish(execution, "failed" if execution.job_name == "break" else "success")


def queries_of(visitor, paths):
    found = {}
    for path in paths:
        visitor.read(path)  # Fills the caches of definitions.
        with CaptureQueriesContext(connection) as queries:
            visitor.read(path)
        found[path] = [query["sql"] for query in queries]
    return found


def test_queries_do_not_grow_with_the_rows_and_never_count_or_skip_history(hub, admin, monkeypatch):
    monkeypatch.setattr(cache, "STALE_SECONDS", 0)  # Or the time that a page takes would add a query.
    change_orders(furnish(hub))
    grow(hub, range(2))
    paths = [*PAGES, *FORMS, *ADMIN_FORMS, f"/executions/{hub.executions('load')[0].id}/"]
    few = queries_of(admin, paths)
    grow(hub, range(2, 8))
    many = queries_of(admin, paths)
    assert {path: len(many[path]) for path in paths} == {path: len(few[path]) for path in paths}
    assert [
        sql for queries in many.values() for sql in queries if HISTORY.search(sql) and re.search(r"COUNT\(|OFFSET", sql)
    ] == []
