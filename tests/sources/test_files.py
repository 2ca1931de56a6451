import os

import pytest

from tests.sources.stores import file_source, write_parquet
from triggerhub.sources import access
from triggerhub.sources.checks import Check
from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import NotReady, SourceError


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.csv").write_text("id,name\n1,x\n")
    return tmp_path / "a.csv"


def test_a_glob_joins_files_by_column_name(path):
    path.with_name("b.csv").write_text('name;extra;id\n"y\nz";5;2\n')
    found = access.profile(file_source(path.with_name("*.csv")), {})
    assert [(column.name, column.nulls, column.max) for column in found.columns] == [
        ("id", 0, 2),
        ("name", 0, None),
        ("extra", 1, 5),
    ]


def test_the_fingerprint_follows_files_and_reading_settings(path):
    source = file_source(path.with_name("*.csv"))
    seen = [access.fingerprint(source), access.fingerprint(file_source(source.path, delimiter=";"))]
    assert access.fingerprint(file_source(source.path, description="Orders")) == seen[0]
    path.write_text("id,name\n1,xy\n")
    seen.append(access.fingerprint(source))
    path.with_name("b.csv").touch()
    assert len({*seen, access.fingerprint(source)}) == 4


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.csv", None, "there is no file"),
        ("*.parquet", None, "no file matches"),
        (".", None, "is a folder"),
        ("a.dat", "x", "set format"),
        ("a.parquet", "a,b", "not a Parquet file"),
        ("a.xlsx", "a,b", "cannot read"),
        ("a.csv.gz", "a,b", "cannot read"),
        ("a.jsonl.zst", "{}", "cannot read"),
        ("a.jsonl", '{"a": 1}\n{"a": ', "line 2 of .*a.jsonl is not valid JSON"),
        ("a.json", '{"a": {"0": 1, "1": 2}, "b": [3, 4]}', "a list of objects"),
        ("a.json", "[1, 2]", "must be a JSON object"),
        ("a.json", '{"a": [{"x": 1}], "b": [{"x": 1}]}', "set records"),
    ],
)
def test_what_cannot_be_read_has_a_cause(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_text(content)
    with pytest.raises(SourceError, match=cause):
        access.profile(file_source(tmp_path / name), {})


def test_a_file_that_grows_while_it_settles_is_not_ready(path, monkeypatch):
    monkeypatch.setattr(Deadline, "sleep", lambda *_: path.write_text("id,name\n1,x\n2,y\n"))
    with pytest.raises(NotReady):
        access.profile(file_source(path, settle="1m"), {})


def test_a_file_that_grows_while_it_is_read_is_not_ready(path, monkeypatch):
    monkeypatch.setattr(access, "build_profile", lambda *_: path.write_text("id,name\n1,x\n2,y\n"))
    with pytest.raises(NotReady):
        access.profile(file_source(path), {})


def test_parquet_without_its_footer_is_not_ready_and_later_broken(tmp_path):
    write_parquet(path := tmp_path / "a.parquet", [{"a": 1}])
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(NotReady):
        access.profile(file_source(path), {})
    os.utime(path, (0, 0))
    with pytest.raises(SourceError, match="cut short"):
        access.profile(file_source(path), {})


def test_the_timeout_ends_a_query_on_a_file(path):
    endless = Check.parse({"sql": "SELECT * FROM range(1000000000000000) AS t(i) WHERE hash(i) = 1"})
    with pytest.raises(SourceError, match="timed out"):
        access.validate(file_source(path, timeout="300ms"), {}, [endless], {})
