import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta

import duckdb
import pytest

from tests.sources.stores import DATABASES, file_source
from triggerhub.sources.access import profile
from triggerhub.sources.comparison import compare
from triggerhub.sources.profiles import Profile
from triggerhub.sources.settings import Thresholds


def orders(count=300):
    chance = random.Random(1)
    return [
        {
            "id": number,
            "total": None if number % 10 == 0 else round(chance.gauss(100, 15), 2),
            "country": ["NA", "de", "DE", "Ü", None][number % 5],
            "paid": number % 3 == 0,
            "day": date(2024, 1, 1) + timedelta(days=number % 40),
            "at": datetime.fromisoformat("2024-01-01 00:00:01") + timedelta(minutes=number),
            'odd "name" `:x` {k}': number % 4,
        }
        for number in range(count)
    ]


def test_a_profile_holds_counts_ranges_and_shapes(store):
    found = profile(store("csv", orders()), {})
    columns = found.by_name
    assert (found.row_count, found.sampled) == (300, False)
    assert " ".join(column.type for column in found.columns) == "integer number text boolean date timestamp integer"
    assert (columns["id"].min, columns["id"].max, columns["id"].distinct) == (0, 299, 300)
    assert (columns["day"].min, columns["day"].max, columns["day"].distinct) == ("2024-01-01", "2024-02-09", 40)
    assert columns["at"].max == "2024-01-01T04:59:01Z"
    assert (columns["total"].nulls, sum(item.rows for item in columns["total"].histogram)) == (30, 270)
    assert columns["country"].categories == {"NA": 60, "de": 60, "DE": 60, "Ü": 60}
    assert columns["paid"].categories == {"true": 100, "false": 200}
    assert Profile.load(json.loads(json.dumps(found.dump(), allow_nan=False))) == found


def test_every_kind_of_source_gives_the_same_profile(store, kind):
    assert profile(store(kind, orders()), {}).columns == profile(store("csv", orders()), {}).columns


def test_the_digest_ignores_the_order_of_rows_but_no_value(store, kind):
    rows = orders(60)
    first = profile(store(kind, rows), {})
    assert profile(store(kind, random.Random(2).sample(rows, len(rows))), {}) == first
    rows[1]["country"], rows[2]["country"] = rows[2]["country"], rows[1]["country"]
    assert profile(store(kind, rows), {}).digest != first.digest


def test_where_narrows_the_rows_even_to_none(store, kind):
    assert profile(store(kind, orders(50), where="country LIKE 'N%' -- Namibia :x ?"), {}).row_count == 10
    full, emptied = (profile(store(kind, orders(50), where=where), {}) for where in (None, "id < 0"))
    assert [measure.metric for measure in compare(full, emptied, Thresholds()) if measure.exceeded] == ["row_count"]


@pytest.mark.parametrize("kind", ["parquet", *DATABASES])
def test_a_sample_keeps_counts_exact_and_the_digest_steady(store, kind):
    source = store(kind, orders(2000), sample=500)
    first, second = profile(source, {}), profile(source, {})
    assert (first.row_count, first.by_name["total"].nulls, first.by_name["id"].max) == (2000, 200, 1999)
    assert first.sampled
    assert 350 < first.by_name["id"].examined < 650
    assert (first.by_name["id"].distinct, first.by_name["country"].distinct) == (2000, 4)
    assert first.digest == second.digest


def test_a_large_file_gives_a_small_profile_that_sees_its_last_column(tmp_path):
    def numbers(name, order, shift):
        select = f"SELECT i AS id, 'u' || i AS who, i % 1000 + {shift} AS last FROM range(300000) t(i) ORDER BY {order}"
        duckdb.connect().sql(select).write_parquet(str(tmp_path / name))
        return profile(file_source(tmp_path / name), {})

    first, sorted_again = numbers("a.parquet", "id", 0), numbers("b.parquet", "last", 0)
    assert len(json.dumps(first.dump())) < 10_000
    assert first.digest == sorted_again.digest
    assert not any(measure.exceeded for measure in compare(first, sorted_again, Thresholds()))
    moved = compare(first, numbers("c.parquet", "id", 300), Thresholds())
    assert [measure.column for measure in moved if measure.exceeded] == ["last"]


def test_parquet_types_that_json_lacks(tmp_path):
    duckdb.connect().sql("""
        SELECT x::DOUBLE AS x, 1.5::DECIMAL(4, 2) AS price, TIMESTAMPTZ '2024-01-01 02:00:00+02' AS zoned, [1] AS list,
            uuid() AS key, 9007199254740992 + n AS long
        FROM (VALUES ('nan', 0), ('inf', 1), ('1', 2)) t(x, n)""").write_parquet(str(tmp_path / "a[1].parquet"))
    found = profile(file_source(tmp_path / "a[1].parquet"), {})
    x, price, zoned, nested, key, long = found.columns
    assert (x.nulls, x.min, x.max, price.max, zoned.min) == (1, 1, "inf", 1.5, "2024-01-01T00:00:00Z")
    assert (nested.type, key.distinct, long.distinct) == ("other", 3, 3)
    json.dumps([found.dump(), [measure.dump() for measure in compare(found, found, Thresholds())]], allow_nan=False)


@pytest.mark.parametrize("kind", ["parquet", "sqlite", "postgresql"])
def test_a_very_wide_table(store, kind):
    found = profile(store(kind, [{f"c{place}": place + row for place in range(600)} for row in (5, 6)]), {})
    assert (len(found.columns), found.columns[-1].max, found.columns[-1].distinct) == (600, 605, 2)


def test_threads_share_nothing(store):
    sources = [store(kind, orders(count)) for count, kind in enumerate(["csv", "sqlite", "parquet", "jsonl"], 10)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda source: profile(source, {}).row_count, sources * 2)) == [10, 11, 12, 13] * 2


@pytest.mark.parametrize("kind", ["csv", "parquet", *DATABASES])
def test_columns_may_share_names_with_the_profile_s_own_sql(store, kind):
    names = ["source", "k", "v", "n", "whole", "picked", "item", "positions", "cells", "c1", "c0"]
    rows = [{name: place + row % 2 for place, name in enumerate(names)} for row in range(400)]
    found = profile(store(kind, rows, sample=200), {})
    assert [(column.max, column.histogram[-1].high) for column in found.columns] == [(n, n) for n in range(1, 12)]
