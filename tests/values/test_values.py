from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triggerhub.jobs.log import KEPT, Log
from triggerhub.values.data import load_json
from triggerhub.values.durations import format_duration, parse_duration
from triggerhub.values.ids import new_id
from triggerhub.values.limits import back_off
from triggerhub.values.masking import Masker
from triggerhub.values.parameters import Parameter
from triggerhub.values.paths import MISSING, find, matches
from triggerhub.values.placeholders import fill, fill_data
from triggerhub.values.window import Window


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("1h30m", 5400),
        ("1d", 86400),
        (45, 45),
        ("45", 45),
        ("every 6h", 21600),
        ("2 Hours", 7200),
        ("250ms", 0.25),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text).total_seconds() == seconds


@pytest.mark.parametrize("text", ["", "5x", "h", "-5m", -1, True, None, "1h30", "1e400", float("nan"), "99999d"])
def test_wrong_durations(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)


@given(st.integers(0, 10**11))
def test_a_duration_reads_back(milliseconds):
    duration = timedelta(milliseconds=milliseconds)
    assert parse_duration(format_duration(duration)) == duration


@given(st.integers(0, 10**5), st.integers(1, 10**4), st.integers(0, 10**6))
def test_back_off_doubles_between_its_bounds(first, failures, longest):
    expected = max(first, min(first * 2 ** (failures - 1), longest))
    assert back_off(timedelta(seconds=first), failures, timedelta(seconds=longest)).total_seconds() == expected


@pytest.mark.parametrize(
    ("now", "opens"),
    [
        ("2027-03-01T12:00Z", "2027-03-01T21:00Z"),
        ("2027-03-01T23:00Z", "2027-03-01T23:00Z"),
        ("2027-03-02T04:59Z", "2027-03-02T04:59Z"),  # Tuesday morning still belongs to Monday's window.
        ("2027-03-02T05:00Z", "2027-03-08T21:00Z"),
        ("2027-03-28T12:00Z", "2027-03-29T20:00Z"),  # Summer time.
    ],
)
def test_a_window_over_midnight(now, opens):
    window = Window.parse({"from": "22:00", "to": "6:00", "days": ["Monday"], "timezone": "Europe/Berlin"})
    assert window.next_open(datetime.fromisoformat(now)) == datetime.fromisoformat(opens)


@pytest.mark.parametrize(
    ("type", "text", "value"),
    [
        ("integer", "007", 7),
        ("number", "1.5", 1.5),
        ("boolean", "Yes", True),
        ("array", "[1]", [1]),
        ("array", "one", ["one"]),
        ("object", '{"a": 1}', {"a": 1}),
        ("string", "12", "12"),
    ],
)
def test_text_is_converted_to_the_declared_type(type, text, value):
    assert Parameter(type=type).accept(text, from_text=True) == value


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ({"type": "integer"}, True),
        ({"type": "integer"}, "5"),
        ({"type": "integer"}, 1.5),
        ({"type": "number"}, float("inf")),
        ({"type": "string"}, None),
        ({"type": "string"}, "a\0b"),
        ({"type": "object"}, {"\ud800": 1}),
        ({"enum": ["a"]}, "b"),
        ({"pattern": "[a-z]+"}, "abc\n"),
    ],
)
def test_values_that_a_parameter_refuses(declared, value):
    with pytest.raises(ValueError, match=r"must|holds"):
        Parameter.parse(declared).accept(value)


def test_paths_and_filters():
    payload = {"ref": "main", "n": 2, "items": [{"id": 1}, {"id": 2}], "text": '{"a": 1}'}
    assert find("$.items[*].id", payload) == [1, 2]
    assert find("$.items[0].id", payload) == 1
    assert find("$.text.a", payload) is MISSING
    assert find("$.a", '{"a": 1}') is MISSING
    assert matches("$.ref == 'main' && $.n > 1", payload)
    assert matches("match($.ref, 'ma.*')", payload)
    assert not matches("$.ref == 'dev' || $.gone", payload)
    assert not matches("$.ref == 'main'", None)


def test_placeholders_are_filled_once_and_other_braces_stay():
    values = {"a": "{{ b }}", "b": 2}
    assert fill("{{ a }} {{.Names}} {{b}}", values) == "{{ b }} {{.Names}} 2"
    assert fill_data({"whole": "{{ b }}", "part": ["n={{ b }}"]}, values) == {"whole": 2, "part": ["n=2"]}


@pytest.mark.parametrize("raw", [b"{", b"\xff", b"NaN", b"[" * 65 + b"]" * 65, b"[" * 100_000, b"1" * 5000])
def test_json_that_is_refused(raw):
    with pytest.raises(ValueError, match=r"JSON|UTF-8"):
        load_json(raw)


@given(st.lists(st.sampled_from(["s3cr3t-é", "s3c", "r3t", "x", "\n", "s"]), max_size=12), st.integers(1, 9))
def test_a_secret_is_masked_however_the_output_is_cut(pieces, size):
    text, masker = "".join(pieces), Masker(["s3cr3t-é"])
    log, data = Log(masker), text.encode()
    for start in range(0, len(data), size):
        log.write(data[start : start + size])
        assert text.replace("s3cr3t-é", "***").startswith(log.text())
    log.close()
    assert log.text() == text.replace("s3cr3t-é", "***")


def test_a_long_log_keeps_both_ends():
    log = Log(Masker([]))
    log.write(b"first\0" + b"x" * (3 * KEPT) + b"last")
    assert log.text().startswith("first\ufffd")
    assert log.text().endswith("last")
    assert f"[{KEPT + 10:,} characters left out]" in log.text()


def test_ids_rise_within_one_instant():
    now = datetime.now(UTC)
    ids = [new_id(now) for _ in range(5000)]
    assert ids == sorted(set(ids))
    assert {id.version for id in ids} == {7}


@pytest.mark.parametrize(
    ("secret", "shown"),
    [
        ("short\n", "short"),
        ("a/b", r"a\/b"),
        ("pä\"'", r"""p\xc3\xa4"\'"""),
        ("postgresql://me:hunter2@db/x", "hunter2"),
    ],
)
def test_a_secret_is_masked_in_its_other_spellings(secret, shown):
    assert Masker([secret]).mask(f"[{shown}]") == "[***]"
