import csv
import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from triggerhub.ledger.spreadsheet import history_csv
from triggerhub.models import Execution

MANIFEST = """
    jobs:
      job: &job {kind: command, command: ["true"], parameters: {n: {type: integer, default: 0}}}
      a: *job
      b: *job
    triggers:
      hook: {type: webhook, job: job, cooldown_seconds: 0, map: {n: $.n}, when: $.n < 100}
      hourly: {type: cron, job: job, cron: "@hourly"}
      both: {type: upstream, job: job, mode: and, key: [], upstreams: [a, b]}
"""


@pytest.fixture
def history(hub):
    """Five requests a minute apart, each of which ran for 10 s, and one that was filtered."""
    hub.apply(MANIFEST)
    for n in range(5):
        hub.webhook("hook", {"n": n})
        hub.advance("10s")
        hub.end()
        hub.advance("50s")
    hub.webhook("hook", {"n": 100})
    return hub


def counts(hub, name, edits):
    result = hub.api.post(f"triggers/{name}/backtest", edits).json()
    return [result[key] for key in ("firings_before", "gained", "lost", "delayed")]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({}, [5, 0, 0, 0]),
        ({"cooldown_seconds": 100, "when_busy": "skip"}, [5, 0, 2, 0]),
        ({"cooldown_seconds": 100}, [5, 0, 0, 4]),
        ({"limits": {"max_runs_per_day": 2}}, [5, 0, 3, 0]),
        ({"delay": "1h"}, [5, 0, 0, 5]),
    ],
)
def test_stored_events_are_replayed_through_the_edit_and_nothing_is_written(history, edits, expected):
    with CaptureQueriesContext(connection) as queries:
        assert counts(history, "hook", edits) == expected
    assert all(query["sql"].startswith("SELECT") for query in queries)


def test_it_says_what_it_cannot_know(history):
    unknown = history.api.post("triggers/hook/backtest", {"when": None}).json()["unknown"]
    assert unknown[0].startswith("Bodies are not stored, so the change to when of hook")
    assert unknown[1].startswith("1 events that were filtered")


def test_a_schedule_is_replayed_from_its_slots(history):
    history.advance("4h")
    assert counts(history, "hourly", {"cron": "0,30 */2 * * *"}) == [4, 2, 2, 0]


def test_joins_are_replayed(history):
    for job in "ab":
        history.perform(job)
        history.advance("10m")
    assert counts(history, "both", {"within": "5m"}) == [1, 0, 1, 0]
    assert counts(history, "both", {"mode": "or"}) == [1, 1, 0, 0]


def test_history_as_csv_holds_no_formula(history):
    history.fire("hook", event_id="=1+1")
    history.end(status="failed", error="-2;@SUM(A1)\n+3")
    rows = list(csv.DictReader(io.StringIO("".join(history_csv(Execution.objects.all())))))
    assert (len(rows), rows[0]["event_id"], rows[0]["error"]) == (6, "'=1+1", "'-2;'@SUM(A1)\n'+3")
    assert (rows[1]["arguments"], rows[1]["duration_ms"]) == ('{"n": 4}', "0")
