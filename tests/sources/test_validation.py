import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import duckdb
import pytest

from tests.sources.stores import DATABASES, file_source
from triggerhub.sources.access import validate
from triggerhub.sources.checks import Check
from triggerhub.sources.errors import SourceError
from triggerhub.sources.settings import SourceSettings
from triggerhub.sources.tables import Table

TRICKY = r"x\' OR '1'='1 %s :a $p0"
NAMES = ("id", "total", "status", "paid", "day")
ROWS = [
    dict(zip(NAMES, values, strict=True))
    for values in [
        (1, 10.5, "new", True, date(2024, 1, 1)),
        (2, -3.0, "NEW", False, date(2024, 1, 2)),
        (2, None, "paid", True, date(2024, 1, 3)),
        (4, 99.0, None, True, date(2024, 1, 4)),
        (5, 500.0, TRICKY, None, date(2024, 1, 5)),
    ]
]
FAILING = [
    ({"not_null": "id"}, 0),
    ({"not_null": ["total", "status"]}, 2),
    ({"unique": "id"}, 2),
    ({"unique": "status"}, 0),
    ({"unique": {"columns": ["id", "day"]}}, 0),
    ({"unique": "paid", "where": "id > 1"}, 2),
    ({"range": {"column": "total", "min": 0, "max": 99}}, 2),
    ({"range": {"column": "id", "min": 1.5}}, 1),
    ({"range": {"column": "day", "min": date(2024, 1, 3)}}, 2),
    ({"accepted_values": {"column": "status", "values": ["new", "paid"]}}, 2),
    ({"accepted_values": {"column": "id", "values": [1, "2"]}}, 2),
    ({"accepted_values": {"column": "paid", "values": [True]}}, 1),
    ({"pattern": {"column": "status", "regex": r"[a-z]{3}|\d"}}, 3),
    ({"pattern": {"column": "status", "regex": "(?i)^new$"}}, 2),
    ({"pattern": {"column": "id", "regex": "[12]"}}, 2),
    ({"row_count": {"min": 5, "max": 5}}, 0),
    ({"row_count": {"min": 5}, "where": "paid"}, 1),
    ({"freshness": {"column": "day", "max_age": "1d"}}, 1),
    ({"schema": {"columns": {"id": "number", "day": "date", "paid": "boolean"}}}, 0),
    ({"schema": {"columns": {"id": "text", "nope": "text"}}}, 2),
    ({"schema": {"columns": ["id", "total"], "exact": True}}, 3),
    ({"sql": "SELECT id FROM source WHERE total > 50 AND id % 2 = 1;"}, 1),
    ({"sql": "WITH big AS (SELECT * FROM source WHERE total > 50) SELECT * FROM big"}, 2),
]


def run(source, *checks, where=None, **arguments):
    return validate(source, {}, [Check.parse(check) for check in checks], arguments, where)


def test_every_kind_of_source_gives_the_same_verdicts(store, kind):
    report = run(store(kind, ROWS), *(check for check, _ in FAILING))
    assert [(check, result.failing) for (check, _), result in zip(FAILING, report.results, strict=True)] == FAILING
    assert not [result for result in report.results if "cannot" in result.message]
    assert (report.passed, report.row_count) == (False, 5)
    assert [row["id"] for row in report.results[2].samples] == [2, 2]
    assert {row["day"] for row in report.results[8].samples} == {"2024-01-01", "2024-01-02"}
    assert report.results[6].message == "2 rows have total below 0 or above 99."
    assert json.loads(json.dumps(report.dump(), allow_nan=False))["results"][0]["passed"]


@pytest.mark.parametrize("kind", ["csv", *DATABASES])
def test_arguments_are_values_wherever_they_land(store, kind):
    source, counted = store(kind, ROWS), {"row_count": {"min": 1}}
    for where in ("status = {{ text }}", "status = '{{ text }}' /* {{ text }} */"):
        assert run(source, counted, where=where, text=TRICKY).row_count == 1
    assert run(source, counted, where="status LIKE '{{ start }}%'", start="pa").row_count == 1
    assert run(source, counted, where="id IN ({{ ids }}) AND day > {{ d }}", ids=[1, 2], d="2024-01-01").row_count == 2
    report = run(
        source,
        {"range": {"column": "total", "max": "{{ most }}"}},
        {"accepted_values": {"column": "status", "values": "{{ allowed }}"}},
        {"sql": "SELECT * FROM source WHERE total < {{ most }}"},
        {"row_count": {"max": "{{ most }}"}},
        most=50,
        allowed=[TRICKY],
    )
    assert [result.failing for result in report.results] == [2, 3, 2, 0]


def test_freshness_goes_by_the_newest_row(store, kind):
    now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    source = store(kind, [{"at": now - timedelta(hours=hours), "day": now.date()} for hours in (2, 50)])
    limits = [("at", "3h"), ("at", "1h"), ("day", "1h")]
    report = run(source, *({"freshness": {"column": column, "max_age": age}} for column, age in limits))
    assert [result.passed for result in report.results] == [True, False, True]


def test_a_time_in_the_future_is_not_fresh(store, kind):
    now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    hours = {"stale": (-100, 50), "fresh": (-1, 50), "skewed": (-100, 0.05)}
    rows = [{name: now + timedelta(hours=pair[row]) for name, pair in hours.items()} for row in (0, 1)]
    source = store(kind, [row | {"day": row["stale"].date()} for row in rows])
    report = run(source, *({"freshness": {"column": column, "max_age": "2h"}} for column in [*hours, "day"]))
    assert [result.passed for result in report.results] == [False, True, True, False]
    assert report.results[0].message.endswith("in the future, and none is from the last 2h.")


def test_a_check_that_does_not_fit_fails_and_the_others_run(store):
    report = run(
        store("csv", ROWS),
        {"not_null": "totl"},
        {"range": {"column": "status", "min": 0}},
        {"range": {"column": "total", "min": "{{ least }}"}},
        {"not_null": "id", "name": "has an id"},
        least="0 OR 1",
    )
    assert [result.message for result in report.results] == [
        "The not_null check cannot be made: there is no column 'totl'; did you mean 'total'?",
        "The range check cannot be made: it needs numbers or dates, but status is text.",
        "The range check cannot be made: '0 OR 1' is not a number.",
        "No row has a missing id.",
    ]
    assert [(result.name, result.passed) for result in report.results[2:]] == [("range", False), ("has an id", True)]


def test_no_rows_pass_row_checks_but_are_not_fresh(store, kind):
    checks = [FAILING[place][0] for place in (1, 2, 6, 8, 9, 12, 17)]
    report = run(store(kind, ROWS, where="id < 0"), *checks)
    assert [result.passed for result in report.results] == [True] * 6 + [False]


def test_a_placeholder_needs_an_argument_and_cannot_be_a_name(store):
    with pytest.raises(SourceError, match="no argument for"):
        run(store("csv", ROWS), {"not_null": "id"}, where="id = {{ id }}")
    with pytest.raises(SourceError, match="can only be a value"):
        run(store("csv", ROWS), {"not_null": "id"}, where='"{{ column }}" = 1', column="id")


def test_passing_checks_share_one_statement_and_a_failed_one_keeps_its_rows(store, monkeypatch):
    source = store("parquet", [{"n": number} for number in range(50)])
    statements, query = [], Table.query
    monkeypatch.setattr(Table, "query", lambda table, sql: statements.append(sql) or query(table, sql))
    assert run(source, {"not_null": "n"}, {"range": {"column": "n", "min": 0}}, {"row_count": {"min": 1}}).passed
    assert sum("AS source" in sql for sql in statements) == 1
    (result,) = run(source, {"range": {"column": "n", "max": 9}}).results
    assert (result.failing, len(result.samples)) == (40, 40)


def test_limits_and_ids_keep_their_column_s_precision(tmp_path, postgres):
    select = "SELECT 0.1::REAL AS x, (10000000000000000000 + n)::DECIMAL(20, 0) AS id FROM (VALUES (1), (2)) t(n)"
    duckdb.connect().sql(select).write_parquet(str(tmp_path / "a.parquet"))
    for source in (file_source(tmp_path / "a.parquet"), SourceSettings(url=postgres.url(), query=select)):
        assert run(source, {"range": {"column": "x", "min": 0.1, "max": 0.1}}, {"unique": "id"}).passed


def test_a_sql_check_may_select_any_type(store):
    (result,) = run(store("csv", ROWS), {"sql": "SELECT TIMESTAMPTZ '2024-01-01 02:00:00+02' AS t, 1.50 AS n"}).results
    assert result.samples == [{"t": "2024-01-01T00:00:00Z", "n": 1.5}]


def test_a_sqlite_table_may_be_called_source(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.execute("CREATE TABLE source AS SELECT 1 AS n")
    source = SourceSettings(url=f"sqlite:///{tmp_path}/a.db", table="source")
    assert run(source, {"sql": "SELECT * FROM source"}).results[0].samples == [{"n": 1}]
