import random
from dataclasses import replace

import duckdb
import pytest

from tests.sources.stores import file_source
from triggerhub.sources.access import profile
from triggerhub.sources.comparison import compare
from triggerhub.sources.errors import SourceError
from triggerhub.sources.profiles import Column, Profile
from triggerhub.sources.settings import Thresholds

UNIFORM = "((hash(i * 1000 + {seed}) % 1000003 + 0.5) / 1000003)"
NORMAL = f"sqrt(-2 * ln({UNIFORM})) * cos(2 * pi() * (hash(-i * 1000 - {{seed}} - 1) % 1000003) / 1000003)"
SHAPES = {
    "normal": NORMAL,
    "counts": f"floor(-3 * ln({UNIFORM}))::INTEGER",
    "words": f"'w' || floor(-8 * ln({UNIFORM}))",
    "many words": f"'w' || floor(300 * {UNIFORM})",
}


@pytest.fixture
def samples(tmp_path):
    """Profiles of one column `x`, each from its own seeded draw."""

    def samples(expression, rows, count):
        draws = ", ".join(f"{expression.format(seed=seed)} AS x{seed}" for seed in range(count))
        duckdb.connect().sql(f"SELECT {draws} FROM range({rows}) t(i)").write_parquet(str(tmp_path / "x.parquet"))
        columns = profile(file_source(tmp_path / "x.parquet"), {}).columns
        return [Profile(rows, [replace(column, name="x")], "") for column in columns]

    return samples


def fired(baseline, present, columns=None, **thresholds):
    measures = compare(baseline, present, Thresholds.parse(thresholds), columns)
    return [(measure.metric, measure.column) for measure in measures if measure.exceeded]


def table(rows, **columns):
    return Profile(rows, [Column(name, *facts) for name, facts in columns.items()], "")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "count"), [(50, 60), (1000, 40), (100_000, 6)])
def test_two_samples_of_one_distribution_hardly_ever_fire(samples, shape, rows, count):
    drawn = samples(SHAPES[shape], rows, count)
    alarms = [bool(fired(first, second)) for place, first in enumerate(drawn) for second in drawn[:place]]
    assert sum(alarms) < 0.01 * len(alarms)


def test_a_small_sample_against_a_large_baseline_hardly_ever_fires(samples):
    baseline, *_ = samples(NORMAL, 50_000, 1)
    assert sum(bool(fired(baseline, present, row_count=False)) for present in samples(NORMAL, 50, 150)) <= 1


@pytest.mark.parametrize("shift", ["+ 1", "- 1", "* 3"])
def test_a_shift_of_one_deviation_always_fires(samples, shift):
    baselines, shifted = samples(NORMAL, 1000, 20), samples(f"{NORMAL} {shift}", 1000, 20)
    assert all(fired(baseline, present) == [("distribution", "x")] for baseline in baselines for present in shifted)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("5", "4"),
        ("i % 2 * 10", "i % 2 * 5"),
        ("i % 2 = 0", "i % 10 = 0"),
        ("'a' || i % 5", "'b' || i % 5"),
        ("'u' || i", "CASE WHEN i % 2 = 0 THEN 'unknown' ELSE 'u' || i END"),
    ],
)
def test_moves_among_few_values_fire(samples, before, after):
    assert fired(*samples(before, 1000, 1), *samples(after, 1000, 1)) == [("distribution", "x")]


def test_the_index_is_the_textbook_one(samples):
    before, after = samples("i % 10 < 5", 10_000, 1) + samples("i % 10 < 8", 10_000, 1)
    assert compare(before, after, Thresholds())[-1].value == pytest.approx(0.4159, abs=0.001)


def test_growing_ids_and_times_count_only_when_listed(store):
    def window(start):
        chance = random.Random(start)
        rows = [
            {
                "n": number,
                "customerId": start + chance.randrange(50),
                "invoice_no": number * 17,
                "created_at": 1_700_000_000 + number // 2 * 60,
                "seen": f"{2000 + start // 500}-01-{number % 28 + 1:02}",
                "paid": start + chance.randrange(50),
            }
            for number in range(start, start + 500)
        ]
        return profile(store("csv", rows), {})

    before, after = window(0), window(500)
    assert fired(before, after) == [("distribution", "paid")]
    assert fired(before, after, ["n", "seen"]) == [("distribution", "n"), ("distribution", "seen")]


@pytest.mark.parametrize(
    ("before", "after", "fires"),
    [(100, 105, False), (100, 106, True), (100, 94, True), (0, 1, True), (9, 0, True), (0, 0, False)],
)
def test_row_count(before, after, fires):
    assert bool(fired(table(before), table(after))) == fires
    assert not fired(table(before), table(after), row_count=False)


def test_null_rate_is_absolute_and_only_for_watched_columns():
    before, after = table(100, a=("text", 15), b=("text", 0)), table(100, a=("text", 20), b=("text", 6))
    assert fired(before, after) == [("null_rate", "b")]
    assert fired(before, after, null_rate=0) == [("null_rate", "a"), ("null_rate", "b")]
    assert fired(before, after, ["a"]) == fired(before, after, null_rate=False) == []
    with pytest.raises(SourceError, match="'bb' is not in the source; did you mean 'b'"):
        fired(before, after, ["bb"])


def test_schema_changes_are_named():
    before = table(1, gone=("text", 0), kept=("integer", 0), empty=("unknown", 0))
    after = table(1, empty=("date", 0), kept=("text", 0), new=("text", 0))
    assert [measure.message for measure in compare(before, after, Thresholds()) if measure.exceeded] == [
        "Column gone was removed.",
        "Column kept went from integer to text.",
        "Column new was added.",
    ]
    assert not fired(before, after, schema=False)
