"""Types and layout are guessed from a file's first rows. Whatever comes after them must count all the same."""

import json
import random

import pytest

from tests.sources.stores import WRITERS, file_source
from triggerhub.sources.access import profile, validate
from triggerhub.sources.checks import Check
from triggerhub.sources.errors import SourceError
from triggerhub.sources.files import documents, grids
from triggerhub.sources.files.regular import IrregularError
from triggerhub.sources.files.staging import HEAD_ROWS

MANY = HEAD_ROWS + 10
CSV = "name,x\n" + "Ann,1\n" * MANY
JSONL = '{"name": "Ann", "x": 1}\n' * MANY


@pytest.mark.parametrize(
    ("usual", "late"),
    [
        *[("1", late) for late in ("007", "1_000", "0x1F", "1e3", "1.5", "-0", " 5", "NA", "1,234.5", "9" * 19)],
        *[("1.5", late) for late in ("00.5", "1_0.5", "-1_0", "NaN", "inf", "9" * 19, "9" * 19 + ".5", "1,234.5")],
        *[("2024-01-31", late) for late in ("2024-02-30", "2024-1-5", "2024-01-31 10:00", "epoch")],
        *[("2024-01-31 10:00:00", late) for late in ("2024-01-31 10:00:00+02", "2024-01-31x10:00:00")],
        *[("true", late) for late in ("TRUE", "t", "1")],
        ("01/02/2024", "13/02/2024"),
        ("1.234", "1.234,5"),
        ("1", "\N{FULLWIDTH DIGIT TWO}"),
        ("1.5", "-0"),
        ("1.5", "1e18"),
        ("", "5"),
    ],
)
def test_a_value_means_the_same_in_the_last_row_as_in_the_first(read, usual, late):
    rows = [f'a,"{value}"\n' for value in [usual] * MANY + [late]]
    last, first = (read("name,x\n" + "".join(order)) for order in (rows, reversed(rows)))
    assert (last.columns, last.digest) == (first.columns, first.digest)


@pytest.mark.parametrize(
    "late",
    [
        *[f'{{"name": "Bo", "x": {value}}}' for value in ("1.5", "1e-7", "true", '"007"', '"12"', '"NA"', "[1]")],
        '{"name": 5, "x": 1}',
        '{"name": "Bo", "x": 1, "y": 2}',
        '{"name": "Bo", "x": 1, "x": 1}',
        '{"name": "Bo"}',
        "{}",
    ],
)
def test_an_object_means_the_same_in_the_last_line_as_in_the_first(read, late):
    last, first = read(JSONL + late, "a.jsonl"), read(f"{late}\n{JSONL}", "a.jsonl")
    assert (last.row_count, last.columns, last.digest) == (MANY + 1, first.columns, first.digest)


@pytest.mark.parametrize("late", ["NaN", "Infinity", "9" * 20, "1e30", "-0", "true", '"007"', '"1_0"', '"1.5"'])
def test_a_json_number_means_the_same_in_the_last_line_as_in_the_first(read, late):
    usual, late = '{"x": 1.5}\n' * MANY, f'{{"x": {late}}}\n'
    last, first = read(usual + late, "a.jsonl"), read(late + usual, "a.jsonl")
    assert (last.columns, last.digest) == (first.columns, first.digest)


def test_a_late_row_may_be_megabytes_long(read):
    found = read(JSONL + json.dumps({"name": "a" * 5_000_000, "x": 2}), "a.jsonl")
    assert (found.row_count, found.by_name["x"].max) == (MANY + 1, 2)


@pytest.mark.parametrize("width", [2, 6, 60])
def test_many_columns_may_change_their_type_late(read, width):
    lines = [[f"q{place}" for place in range(width)], *[["1"] * width] * MANY, ["1.5"] * (width - 1) + ["2"]]
    found = read("".join(",".join(line) + "\n" for line in lines))
    assert [column.max for column in found.columns] == [1.5] * (width - 1) + [2]


def test_a_later_file_may_add_a_key_late(read, tmp_path):
    read(JSONL, "a.jsonl")
    read(JSONL + '{"y": 2}', "b.jsonl")
    found = profile(file_source(tmp_path / "*.jsonl"), {})
    assert (found.row_count, found.by_name["y"].max) == (2 * MANY + 1, 2)


def test_duckdb_and_the_line_by_line_reader_agree(read, monkeypatch):
    def outcome(content):
        try:
            return read(content)
        except SourceError as error:
            return str(error)

    def refuse(*_):
        raise IrregularError

    lines = ["", " ", ",", '"",', "name,x", "Total,5", "Bo", "Bo,1,", "Bo,1,2", ' "Bo",1', 'Bo, "1"', '"B" "o",1']
    lines += ['"Bo" ,1', '"B"o,1', 'B"o,1', '"Bo,1', '"B\n\no",1', '"B\r\no",1', "Bo,1\r", "\N{NO-BREAK SPACE},"]
    chance = random.Random(1)
    for line in lines:
        content = ("name,x\n" + "Ann,1\n" * 120 + line + chance.choice(["", "\n", "\n\n", "\nCy,2\n"])).encode()
        direct = outcome(content)
        with monkeypatch.context() as patch:
            patch.setattr(grids, "regular_rows", refuse)
            assert direct == outcome(content), line


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV + '"two\nlines",NA\n\n'),
        ("a.csv", "Orders\n\n" + CSV.replace("\n", "\r\n") + "Bo,2"),
        ("a[1].jsonl", JSONL + '{"name": "Bo", "x": null}'),
        ("a.jsonl", '{"it\'s": "optional", "x": 2}\n' + JSONL),
    ],
    ids=["csv", "title", "jsonl", "optional keys"],
)
def test_an_ordinary_file_is_left_to_duckdb(read, monkeypatch, name, content):
    monkeypatch.delattr(grids.Grids, "tidied")
    monkeypatch.delattr(documents, "_any_rows")
    assert read(content, name).row_count == MANY + 1


@pytest.mark.parametrize(
    ("name", "content", "keys", "fault"),
    [
        ("b.csv", CSV + '"B\no",1\n\nCy\n', {}, "has 1 value"),
        ("b.csv", (CSV + "\n\n\nZoë,1\n").encode("cp1252"), {}, "is not utf-8 text"),
        ("b.csv", CSV + "\n\n\nBo,oops\n", {"types": {"x": "integer"}}, "'oops' in column x is not of type"),
        ("b.csv", CSV + '\n\n\nBo,"1,234"\n', {}, "'1,234' in column x can be read in two ways"),
        ("b.jsonl", JSONL + '\n\n\n\n{"x": \n{}\n', {}, "is not valid JSON"),
        ("b.jsonl", JSONL + "\n\n\n\nnull\n", {}, "must be a JSON object"),
        ("b.jsonl", (JSONL + '\n\n\n\n{"name": "Zoë"}').encode("cp1252"), {}, "is not utf-8 text"),
        ("b.jsonl", JSONL + '\n\n\n\n{"x": "öps"}', {"types": {"x": "integer"}}, "'öps' in column x"),
        ("b.json", "\n\n\n[\n" + JSONL.replace("}", "},") + "{x: 1}]", {}, "is not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_an_error_names_the_file_of_a_glob_and_its_line(read, tmp_path, name, content, keys, fault):
    read(CSV if name == "b.csv" else JSONL, name.replace("b", "a"))
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(SourceError, match=rf"^line {MANY + 5} of {tmp_path / name}\b.* {fault}"):
        profile(file_source(tmp_path / name.replace("b", "*"), **keys), {})


@pytest.mark.parametrize(("kind", "rows"), [("csv", 5), ("jsonl", 5), ("xlsx", 2), ("csv", MANY), ("jsonl", MANY)])
def test_two_thousand_columns(tmp_path, kind, rows):
    values = [7, 1.5, "word", "31/01/2024", "2024-01-31 10:00:00", True, None, "NA"]
    WRITERS[kind](path := tmp_path / f"a.{kind}", [{f"q{place}": values[place % 8] for place in range(2000)}] * rows)
    types = {"q1992": "integer", "q1993": "number", "q1995": "date", "q1996": "timestamp", "q1997": "boolean"}
    checks = [{"schema": {"columns": types}}, {"row_count": {"min": rows}}, {"range": {"column": "q1993", "max": 1}}]
    report = validate(file_source(path), {}, [Check.parse(check) for check in checks], {})
    assert [result.failing for result in report.results] == [0, 0, rows]


def test_a_file_that_is_too_wide_is_refused(read):
    names = [f"q{place}" for place in range(5001)]
    for name, content in {"a.csv": ",".join(names), "a.jsonl": json.dumps(dict.fromkeys(names))}.items():
        with pytest.raises(SourceError, match="over 5,000 columns"):
            read(content, name)
