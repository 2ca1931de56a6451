import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triggerhub.values.cron import check_cron, clock_change_effects, describe, slot_after, slot_before, uneven_steps

# Computed from a model of Debian's documented rules, not taken from a running cron.
CASES = [json.loads(line) for line in Path(__file__).with_name("cron_cases.jsonl").read_text().splitlines()]
ZONES = ["America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kolkata"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['cron']} {case['timezone']} {case['after']}")
def test_slots_follow_debians_rules(case):
    if not case["next"]:
        with pytest.raises(ValueError, match="never fires"):
            check_cron(case["cron"])
        return
    slots = [datetime.fromisoformat(case["after"])]
    for _ in case["next"]:
        slots.append(slot_after(check_cron(case["cron"]), case["timezone"], slots[-1]))
    assert slots[1:] == [datetime.fromisoformat(slot) for slot in case["next"]]
    assert [slot_before(case["cron"], case["timezone"], slot) for slot in slots[2:]] == slots[1:-1]


@given(
    st.sampled_from(ZONES), st.integers(0, 3), st.sampled_from([0, 15, 30]), st.sampled_from([65, 85, 240, 270, 300])
)
def test_a_daily_time_fires_once_on_each_day_around_clock_changes(zone, hour, minute, day):
    slots = [datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=day)]
    for _ in range(15):
        slots.append(slot_after(f"{minute} {hour} * * *", zone, slots[-1]))
    days = [slot.astimezone(ZoneInfo(zone)).date().toordinal() for slot in slots[1:]]
    assert days == list(range(days[0], days[0] + 15))


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("61 * * * *", "'61' is not a valid minute"),
        ("0 24 * * *", "'24' is not a valid hour"),
        ("0 0 * * funday", "'funday' is not a valid day of week"),
        ("*/0 * * * *", "not a valid minute"),
        ("* * * *", "has 4 fields"),
        ("* * * * * * *", "has 7 fields"),
        ("@reboot", "unknown macro"),
        ("R * * * *", "use jitter"),
        ("0 0 31 4 *", "never fires"),
    ],
)
def test_a_wrong_expression_is_refused_with_its_cause(expression, cause):
    with pytest.raises(ValueError, match=cause):
        check_cron(expression)


@pytest.mark.parametrize(
    ("expression", "expected"), [("5-5/2 * * * *", "2027-01-02T12:05Z"), ("0 0 * * 5L", "2027-01-29T00:00Z")]
)
def test_spellings_that_croniter_misreads(expression, expected):
    assert slot_after(expression, "UTC", datetime(2027, 1, 2, 12, tzinfo=UTC)) == datetime.fromisoformat(expected)


def test_the_description_says_that_either_day_field_fires():
    assert describe("30 4 1,15 * 5") == "At 04:30, on day 1 and 15 of the month, and on Friday"


def test_clock_changes_that_touch_a_schedule_are_named():
    assert clock_change_effects("30 2 * * *", "Europe/Berlin", date(2027, 1, 1)) == (
        "On 2027-03-28 the clocks in Europe/Berlin skip 02:30; it runs at 03:00.",
        "On 2027-10-31 the clocks in Europe/Berlin repeat 02:30; it runs once, the first time.",
    )
    assert not clock_change_effects("30 2 * * mon", "Europe/Berlin", date(2027, 1, 1))
    assert not clock_change_effects("30 2 * * *", "UTC", date(2027, 1, 1))


@pytest.mark.parametrize(
    ("expression", "words", "warns"),
    [
        ("*/90 * * * *", "Every hour", True),
        ("*/45 * * * *", "At 0 and 45 minutes past the hour", True),
        ("10/25 * * * *", "At 10 and 35 minutes past the hour", True),
        ("0 */5 * * *", "At 00:00, 05:00, 10:00, 15:00 and 20:00", True),
        ("0 */36 * * *", "At 00:00", True),
        ("0 0 */10 * *", "At 00:00, on day 1, 11, 21, and 31 of the month", True),
        ("0 0 1 */5 *", "At 00:00, on day 1 of the month, only in January, June, and November", True),
        ("0 0 * * */3", "At 00:00, only on Sunday, Wednesday, and Saturday", False),
        ("*/15 * * * *", "Every 15 minutes", False),
        ("0 */6 * * *", "Every 6 hours", False),
        ("0-30/5 * * * *", "Every 5 minutes, minutes 0 through 30 past the hour", False),
    ],
)
def test_a_step_is_called_an_interval_only_if_it_is_one(expression, words, warns):
    assert (describe(expression), bool(uneven_steps(expression))) == (words, warns)


@pytest.mark.parametrize(
    ("weekdays", "words"),
    [("mon", "Monday"), ("mon-fri", "Monday through Friday"), ("sat,sun", "Saturday and Sunday")],
)
def test_a_description_says_that_either_day_field_fires(weekdays, words):
    assert describe(f"0 4 25 * {weekdays}") == f"At 04:00, on day 25 of the month, and on {words}"
    assert "and on" not in describe(f"0 4 * * {weekdays}")
