"""Money and percentages are numbers to their users."""

import pytest

from tests.sources.stores import FILES
from triggerhub.sources.access import profile, validate
from triggerhub.sources.checks import Check
from triggerhub.sources.errors import SourceError

ROWS = [{"share": "12.5%", "amount": "$1,200"}, {"share": "7%", "amount": "($85.50)"}]


def ranges(source, *rules):
    return validate(source, {}, [Check.parse({"range": rule}) for rule in rules], {}).results


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("types", [{}, {"share": "number", "amount": "number"}])
def test_a_range_check_reads_them_as_numbers(store, kind, types):
    results = ranges(
        store(kind, ROWS, types=types),
        {"column": "share", "min": 0.07, "max": "12.5%"},
        {"column": "share", "max": "12%"},
        {"column": "amount", "min": -85.5, "max": 1200},
        {"column": "amount", "min": 0, "max": 1199},
    )
    assert [result.message for result in results] == [
        "No row has share below 0.07 or above 12.5%.",
        "1 row has share above 12%.",
        "No row has amount below -85.5 or above 1200.",
        "2 rows have amount below 0 or above 1199.",
    ]


@pytest.mark.parametrize(
    ("values", "least", "greatest"),
    [
        (["-$5", "$-7", "$1,200.50", "N/A", "3"], -7, 1200.5),
        ([" $ (1,200.00)", " $ -   ", " $ 5.00 "], -1200, 5),
        (["1.200,50 €", "-85,5\N{NO-BREAK SPACE}€"], -85.5, 1200.5),
        (["CHF 1'200.50", "CHF 3"], 3, 1200.5),
        (["₹1,20,000", "₹5"], 5, 120_000),
        (["12,5 %", "-3 %", "0"], -0.03, 0.125),
        (["(1,200.00)", "15.25-", "7"], -1200, 7),
    ],
)
def test_spellings_of_amounts(store, values, least, greatest):
    column = profile(store("csv", [{"id": 1, "x": value} for value in values], types={"x": "number"}), {}).columns[1]
    assert (column.min, column.max) == (least, greatest)


@pytest.mark.parametrize("values", [["$5", "$6", "€7"], ["5%", "6%", "40"], ["$5", "$6", "free"]])
def test_a_value_of_another_unit_is_named(store, values):
    rows, fault = [{"id": 1, "x": value} for value in values], f"'{values[2]}' in column x is not of type number"
    (result,) = ranges(store("csv", rows), {"column": "x", "min": 0})
    assert not result.passed
    assert fault in result.message
    with pytest.raises(SourceError, match=f"line 4 .*{fault}"):
        profile(store("csv", rows, types={"x": "number"}), {})


def test_an_amount_may_be_typed_in_full_width_digits(store):
    rows = [{"price": "\N{FULLWIDTH YEN SIGN}" + digits} for digits in ("5", "\N{FULLWIDTH DIGIT SEVEN}")]
    assert profile(store("csv", rows, types={"price": "integer"}), {}).columns[0].max == 7


def test_a_negative_in_brackets_may_come_late(store):
    (result,) = ranges(store("csv", [{"id": 1, "x": x} for x in ["1.50"] * 30 + ["(2.00)"]]), {"column": "x", "min": 0})
    assert result.message == "1 row has x below 0."


def test_without_types_they_stay_text_and_a_note_says_so(store):
    found = profile(store("csv", ROWS), {})
    assert found.columns[0].categories == {"12.5%": 1, "7%": 1}
    assert found.notes[0].startswith("Column share is text because it holds amounts like '12.5%'.")
