"""Files as people and spreadsheets write them give the clean file's profile, or a message that names the fix."""

import gzip
from compression import zstd

import openpyxl
import pytest

from tests.sources.stores import file_source
from triggerhub.sources.access import profile
from triggerhub.sources.errors import SourceError

CLEAN = "name,total,day\nZoë,1234.5,2024-01-31\nNA,,2024-02-01\nAnn,-0.25,2024-02-03\n"


def dated(*days):
    return CLEAN.replace("2024-01-31", days[0]).replace("2024-02-01", days[1]).replace("2024-02-03", days[2])


def full_width(text):
    return "".join(chr(ord(sign) + 0xFEE0) for sign in text)


SAME = {
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"), {}),
    "thousands": (CLEAN.replace("1234.5", '"1,234.5"'), {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "spaces after commas": (CLEAN.replace(",", ", "), {}),
    "byte-order mark": ("\ufeff" + CLEAN, {}),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 2), {}),
    "cp1252": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "utf-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "gzip": (gzip.compress(CLEAN.encode()), {"name": "data.csv.gz"}),
    "zstd": (zstd.compress(CLEAN.encode()), {"name": "data.CSV.ZST"}),
    **{word: (CLEAN.replace(",,", f",{word},"), {}) for word in ("NA", "N/A", "NULL", "#DIV/0!")},
    "own word for missing": (CLEAN.replace(",,", ",?,"), {"null_values": ["?"]}),
    "blank rows": ("\n" + CLEAN.replace("\n", "\n\n,,\n  \n"), {}),
    "title": ("Orders, by day\n\n" + CLEAN, {"header_row": 3}),
    "padded title": ("Orders,,\nExported 2024-02-04,,\n,,\n" + CLEAN, {}),
    "final delimiters": (CLEAN.replace("\n", ",\n"), {}),
    "repeated header": (CLEAN.replace("Ann", "name,total,day\nAnn"), {}),
    "units": (CLEAN.replace("day\n", "day\n,EUR,\n"), {"unit_rows": 1}),
    "units in an untidy file": (CLEAN.replace("day\n", "day\n\n,EUR\n\n"), {"unit_rows": 1}),
    "full-width number": (CLEAN.replace("1234.5", full_width("1,234.5")), {}),
    "full-width date": (CLEAN.replace("2024-02-01", full_width("2024/2/1")), {}),
    "date serials": (dated("45322", "45323", "45325.0"), {"types": {"day": "date"}}),
    "footer": (CLEAN + "3 rows\n\n", {"footer_rows": 1}),
    "day first": (dated("31/01/2024", "01/02/2024", "3/2/24"), {}),
    "month first": (dated("1/31/2024", "2/1/2024", "2/3/2024"), {}),
    "dotted": (dated("31.01.2024", "1.2.2024", "03.02.24"), {}),
    "named months": (dated("31-Jan-24", '"February 1, 2024"', "3 Feb 2024"), {}),
    "own date format": (dated("20240131", "20240201", "20240203"), {"date_format": "%Y%m%d"}),
    "wrapped json": (
        '{"count": 3, "data": [{"name": "Zoë", "total": 1234.5, "day": "2024-01-31"},'
        '{"name": "NA", "day": "2024-02-01"}, {"name": "Ann", "total": -0.25, "day": "2024-02-03"}]}',
        {"name": "data.json"},
    ),
}


@pytest.mark.parametrize("variant", SAME)
def test_gives_the_clean_result(read, variant):
    content, keys = SAME[variant]
    found, clean = read(content, **keys), read(CLEAN)
    assert (found.row_count, found.by_name, found.digest) == (3, clean.by_name, clean.digest)
    assert [(column.type, column.nulls) for column in clean.columns] == [("text", 0), ("number", 1), ("date", 0)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not utf-8 text; set the source's encoding"),
        ("a,b\n1,2\n".encode("utf-16-le"), "set the source's encoding"),
        ("id,day\n1,01/02/2024\n", "'01/02/2024' in column day .* date_order"),
        ("id;total\n1;1.234\n", r"'1\.234' in column total .* decimal"),
        ('id,total\n1,"1,234"\n', "'1,234' in column total .* decimal"),
        (CLEAN + "Lee, Bo,1,2024-01-01\n", "line 5 .* has 4 values where the header"),
        (CLEAN + "Bo,1", "line 5 .* pad_short_rows"),
        (CLEAN + '"Bo,1,2024-01-01\n' + CLEAN, "line 5 .* quote"),
        (CLEAN + "Total,1234.25,\n\n", "line 5 .* totals.* footer_rows"),
        (CLEAN.replace("day\n", "day\n,EUR,\n"), "line 2 .* units, as it has 'EUR' .* unit_rows"),
        (CLEAN.replace("day\n", "day\n,-,\n"), "line 2 .* unit_rows"),
        ("Log\nplace,area,speed\ntext,m2,m/s\nOslo,5,1.5\n", "line 3 .* unit_rows"),
        ("1,Ann\n2,Bo\n", "line 1 .* header_row"),
        ("Orders, by day\n" + CLEAN, "header_row"),
    ],
)
def test_names_the_ambiguity(read, content, message):
    with pytest.raises(SourceError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "keys", "kind", "greatest"),
    [
        ("id,x\n1,01/02/2024\n", {"date_order": "mdy"}, "date", "2024-01-02"),
        ("a,x\n13/02/2024,01/02/2024\n", {}, "date", "2024-02-01"),
        ("id,x\n1,1/31/2024 3:04 PM\n", {}, "timestamp", "2024-01-31T15:04:00Z"),
        ("id,x\n1,2024-01-01T10:00+02:00\n2,2024-01-01 10:30:00 +0200\n", {}, "timestamp", "2024-01-01T08:30:00Z"),
        ("id;x\n1;1.234\n", {"decimal": ","}, "integer", 1234),
        ("a;x\n1,5;1.234\n", {}, "integer", 1234),
        ("id,x\n1,1.234\n", {}, "number", 1.234),
        ("id,x\n1,007\n2,12\n", {}, "text", None),
        ("id,x\n1,007\n2,12\n", {"types": {"x": "integer"}}, "integer", 12),
        ("id,x\n1,12\n", {"types": {"x": "text"}}, "text", None),
        ("id,x\n1,12345678901234567890123\n", {}, "text", None),
        ("id,x\n1,+4915112345678\n", {}, "text", None),
        ("id,x\n1, +5\N{NO-BREAK SPACE}\n", {}, "integer", 5),
        ("id,x\n1,4/23/58\n", {}, "date", "1958-04-23"),
        ("id,x\n1,4/23/30\n", {}, "date", "2030-04-23"),
        ("id,x\n1,4/23/2058\n", {}, "date", "2058-04-23"),
        ("id,x\n1,23 April 58\n", {}, "date", "1958-04-23"),
        ("id,x\n1,23.04.58 10:00\n", {}, "timestamp", "1958-04-23T10:00:00Z"),
        ("id,x\n1,580423\n", {"date_format": "%y%m%d"}, "date", "1958-04-23"),
        ("id,x\n1,4/23/30\n", {"latest_year": 2029}, "date", "1930-04-23"),
        ("id,x\n1,4/23/75\n", {"latest_year": 2075}, "date", "2075-04-23"),
        ('id,x\n1,"$1,200"\n', {"types": {"x": "integer"}}, "integer", 1200),
        (f"id,x\n1,{full_width('12.5%')}\n", {"types": {"x": "number"}}, "number", 0.125),
        (f"id,x\n1,{full_width('007')}\n", {}, "text", None),
        ("id;x\n1;45322,4375\n", {"types": {"x": "timestamp"}}, "timestamp", "2024-01-31T10:30:00Z"),
        ("id,x\n,kg\n1,5\n", {"unit_rows": 0}, "text", None),
        ("name,x\nAnn,-\nBo,5\n", {}, "integer", 5),
        ("name,x\nAnn,unknown\nBo,5\n", {}, "text", None),
        ("id,x\nNA,NA\n1,5\n", {}, "integer", 5),
        ("id,x\n1,1.2.10\n", {}, "text", None),
        ("id,x\n1,5\n2\n", {"pad_short_rows": True}, "integer", 5),
        ("id,x\nTotal,5\n", {"footer_rows": 0}, "integer", 5),
        ("id,x\na\0,5\n", {}, "integer", 5),
        ("id,x\n1,\n", {}, "unknown", None),
        ("1,5\n2,6\n", {"header_row": 0}, "integer", 6),
        ('{"x": "12"}\n', {"name": "a.jsonl"}, "text", None),
        ('{"x": 12}\n{"x": "N/A"}\n', {"name": "a.jsonl"}, "integer", 12),
    ],
)
def test_the_values_or_the_source_settle_a_type(read, content, keys, kind, greatest):
    column = read(content, **keys).columns[-1]
    assert (column.type, column.max) == (kind, greatest)


def test_a_type_that_changes_late_loses_no_row(read):
    numbers = "a,b\n" + "1,2\n" * 30_000 + "1.5,oops\n"
    found = read(numbers)
    assert (found.row_count, found.columns[0].max, found.columns[1].categories["oops"]) == (30_001, 1.5, 1)
    assert found.notes == ["Column b is text because it holds 'oops'."]
    with pytest.raises(SourceError, match="'oops' in column b is not of type integer"):
        read(numbers, types={"b": "integer"})


def test_what_is_left_out_is_noted(read):
    assert read("Orders\n" + CLEAN + ",,\n").notes == [
        "Left out 1 line above the header in data.csv.",
        "Left out 1 line that held nothing in data.csv.",
    ]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "xlsx"])
def test_numbers_that_may_be_a_spreadsheets_dates_are_noted(store, kind):
    rows = [{"salary": 45322, "order_date": 45322}]
    (note,) = profile(store(kind, rows), {}).notes
    assert note.startswith("Column order_date holds numbers like 45322. If they are a spreadsheet's dates")
    declared = profile(store(kind, rows, types={"order_date": "date"}), {})
    assert ([column.max for column in declared.columns], declared.notes) == ([45322, "2024-01-31"], [])


def test_a_workbook_may_have_a_row_of_units(store):
    rows = [{"name": None, "mass": "kg"}, {"name": "Ann", "mass": 5}]
    with pytest.raises(SourceError, match=r"line 2 .* unit_rows"):
        profile(store("xlsx", rows), {})
    found = profile(store("xlsx", rows, unit_rows=1), {})
    assert (found.row_count, found.columns[1].max) == (1, 5)
    assert found.notes[0].startswith("Left out 1 line of units")


def test_numbers_in_json_strings_are_noted(read):
    assert "x is text because its numbers are in quotes" in read('{"x": "12"}', "a.jsonl").notes[0]


def test_the_century_of_two_digit_years_is_noted(read):
    assert "two-digit years of x as 19" in read("id,x\n1,4/23/58\n").notes[0]
    assert read("id,x\n1,4/23/1958\n").notes == []


@pytest.mark.parametrize("kind", ["csv", "jsonl", "xlsx", "parquet"])
def test_text_is_kept_as_written(store, kind):
    texts = [
        " a ",
        "a\nb",
        'a, "b"',
        "a\tb",
        "NA",
        "e\N{COMBINING ACUTE ACCENT}",
        "a\N{LINE SEPARATOR}b",
        "\\n",
    ]
    texts += ["a\r\nb", "a\rb"] if kind != "xlsx" else []  # A workbook's XML has only one line end.
    found = profile(store(kind, [{"id": 1, "x": text} for text in texts]), {})
    assert found.columns[1].categories == dict.fromkeys(texts, 1)


def test_commas_inside_quotes_do_not_cost_values_their_spaces(read):
    prose = ", ".join("abcdefghijklmnopqrstuvwxyz")
    assert read(f'a,b\n"{prose}", x\n').columns[1].categories == {" x": 1}


@pytest.mark.parametrize(("encoding", "content"), [("cp1252", b"a\n\x81"), ("UTF16", b"a,b"), ("utf-8-sig", b"\xe9")])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_the_encoding_that_is_set_is_not_suggested(read, name, encoding, content):
    with pytest.raises(SourceError, match=f"{name} is not {encoding} text") as error:
        read(content, name, encoding=encoding)
    advice = str(error.value).partition("such as")[2].replace("-", "")
    assert advice.count(" for ") == 2
    assert encoding.lower().removesuffix("-sig").replace("-", "") not in advice


def test_odd_column_names(read):
    found = read(',select,"a ""b"", c",A,a, 5% $p0 ,2024\n1,2,3,4,5,6,7\n')
    assert list(found.by_name) == ["column_1", "select", 'a "b", c', "A", "a_2", "5% $p0", "2024"]
    assert [column.max for column in found.columns] == [1, 2, 3, 4, 5, 6, 7]


def test_a_blank_line_in_a_lone_column_is_a_null(read):
    found = read("x\n1\n\n3\n")
    assert (found.row_count, found.columns[0].nulls) == (3, 1)


@pytest.mark.parametrize(("name", "content"), [("a.csv", ""), ("a.csv", "a,b\n"), ("a.json", "[]"), ("a.jsonl", "")])
def test_an_empty_file_has_no_rows(read, name, content):
    assert read(content, name).row_count == 0


def test_a_workbook_with_two_tables_needs_a_choice(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me"
    sheet = book.create_sheet("Orders")
    for cells in ([None, "Orders"], [], [None, "id", "zip"], [None, 1, "01234"]):
        sheet.append(cells)
    book.save(path := tmp_path / "a.xlsx")
    assert "Read only the sheet 'Orders' of a.xlsx." in profile(file_source(path), {}).notes
    book.active["B1"] = "a second table"
    book.save(path)
    with pytest.raises(SourceError, match="'Sheet', 'Orders'; set the source's sheet"):
        profile(file_source(path), {})
    found = profile(file_source(path, sheet="Orders"), {})
    assert (found.row_count, list(found.by_name), found.columns[1].categories) == (1, ["id", "zip"], {"01234": 1})
