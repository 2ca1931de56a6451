import subprocess
import sys
from pathlib import Path

import pytest

from triggerhub.sources.checks import Check
from triggerhub.sources.settings import SourceSettings, Thresholds
from triggerhub.values.errors import Invalid


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        (SourceSettings, {}, "path: give either"),
        (SourceSettings, {"url": "sqlite:///a.db"}, "table: a url needs"),
        (SourceSettings, {"path": "a.csv", "query": "SELECT 1"}, "query: needs a url"),
        (SourceSettings, {"url": "postgresql://me:hunter2@db/shop", "table": "t"}, "url: holds a password"),
        (SourceSettings, {"url": "postgresql://db/shop?password=hunter2", "table": "t"}, "url: holds a password"),
        (SourceSettings, {"url": "postgresql://{{ host }}/shop", "table": "t"}, "url: 'host' is unknown"),
        (SourceSettings, {"url": "sqlite:///a.db", "table": "t", "sheet": "x"}, "sheet: applies only to files"),
        (SourceSettings, {"path": "a.csv", "encoding": "klingon"}, "encoding: 'klingon' is not"),
        (SourceSettings, {"path": "a.csv", "sample": 5}, "sample: must be a number of rows"),
        (Thresholds, {"row_count": True}, "row_count: must be a number from 0 up, or false"),
        (Thresholds, {"nul_rate": 1}, "did you mean 'null_rate'"),
        (Check, {"not_null": "a", "unique": "a"}, "exactly one of"),
        (Check, {"notnull": "a"}, "did you mean 'not_null'"),
        (Check, {"range": {"column": "a"}}, "range: needs a min"),
        (Check, {"range": {"column": "a", "min": 2, "max": 1}}, "range.min: is above max"),
        (Check, {"pattern": {"column": "a", "regex": "("}}, "pattern.regex: not a regular"),
        (Check, {"freshness": {"column": "a", "max_age": "soon"}}, "freshness.max_age: must be a duration"),
    ],
)
def test_mistakes_are_refused_at_their_place(settings, data, message):
    with pytest.raises(Invalid, match=message) as caught:
        settings.parse(data)
    assert "hunter2" not in str(caught.value)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("settings", "data"),
    [
        (SourceSettings, {"url": "postgresql://me:{{ secrets.pw }}@db:5432/shop", "table": "t", "sample": 0.5}),
        (Thresholds, {"schema": False, "row_count": False, "null_rate": 0}),
        (Check, {"schema": {"columns": ["a"]}}),
        (Check, {"freshness": {"column": "a", "max_age": "6h"}}),
        (Check, {"freshness": {"column": "a", "max_age": "{{ age }}"}}),
        (Check, {"accepted_values": {"column": "a", "values": [1, "1", True]}}),
    ],
)
def test_settings_dump_as_they_were_given(settings, data):
    assert settings.parse(data).dump() == data
    assert settings.model_json_schema()["properties"].keys() >= data.keys()


@pytest.mark.parametrize(
    ("key", "given", "anchored"),
    [
        ("path", "data/*.csv", "/project/data/*.csv"),
        ("path", "/data/a.csv", "/data/a.csv"),
        ("url", "sqlite:///a.db", "sqlite:////project/a.db"),
        ("url", "sqlite:////data/a.db", "sqlite:////data/a.db"),
        ("url", "{{ secrets.db }}", "{{ secrets.db }}"),
    ],
)
def test_relative_places_start_at_the_folder(key, given, anchored):
    rest = {"table": "t"} if key == "url" else {}
    assert SourceSettings.parse({key: given} | rest).anchored(Path("/project")).dump() == {key: anchored} | rest


def test_heavy_libraries_load_on_first_use():
    script = "import sys, triggerhub.sources.access, triggerhub.sources.comparison; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"duckdb", "sqlalchemy", "psycopg", "python_calamine", "django"}.intersection(loaded)
