"""Builds a profile inside the back end: one scan for totals, one for histograms, one for categories."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from triggerhub.sources.profiles import CATEGORICAL, NUMERIC, TEMPORAL, Bin, Column, Profile
from triggerhub.sources.tables import Row, Table, chunks, plain

EXACT_ROWS = 100_000
SAMPLE_ROWS = 25_000
QUANTILES = 50
CATEGORIES = 100
LARGEST = 1e300  # Stands in for infinity, which JSON lacks.

# Rows become (column number, value) pairs, so that one scan serves every column.
COUNTS = """
    SELECT k, v, count(*) AS n FROM (
        SELECT positions.triggerhub_k AS k, CASE positions.triggerhub_k {values} END AS v, {whole} AS whole
        FROM {sample} AS source CROSS JOIN ({positions}) AS positions
    ) AS pairs WHERE v IS NOT NULL GROUP BY k, v, whole"""

# Values share a bin if they start and end in the same quantile. A value that spans two gets its own bin.
HISTOGRAMS = f"""
    SELECT k, sum(n), count(*), sum(CASE WHEN n = 1 THEN 1 ELSE 0 END), min(v), max(v) FROM (
        SELECT k, v, n, {QUANTILES} * sum(n) OVER (PARTITION BY k ORDER BY v ROWS UNBOUNDED PRECEDING) AS reach,
            sum(n) OVER (PARTITION BY k) AS total
        FROM ({{counts}}) AS counts
    ) AS ranked
    GROUP BY k, reach - {QUANTILES} * n - (reach - {QUANTILES} * n) % total, reach - 1 - (reach - 1) % total
    ORDER BY k, min(v), max(v)"""

TOP_CATEGORIES = f"""
    SELECT k, total, kinds, singles, v, n FROM (
        SELECT k, v, n, row_number() OVER (PARTITION BY k ORDER BY n DESC, v) AS place,
            sum(n) OVER (PARTITION BY k) AS total, count(*) OVER (PARTITION BY k) AS kinds,
            sum(CASE WHEN n = 1 THEN 1 ELSE 0 END) OVER (PARTITION BY k) AS singles
        FROM ({{counts}}) AS counts
    ) AS ranked WHERE place <= {CATEGORIES} ORDER BY k, place"""


def build_profile(table: Table, sample: float | None) -> Profile:
    (row_count,) = table.aggregate(["count(*)"])
    share = _share_to_examine(row_count, sample)
    ordered = [name for name, kind in table.types.items() if kind in NUMERIC + TEMPORAL]
    totals = [f"count({table.value(name)})" for name in table.types]
    totals += [f"{end}({table.comparable(name)})" for name in ordered for end in ("min", "max")]
    if not sample or share == 1:
        totals += _checksums(table)
    if share < 1:
        values, examined = table.aggregate_and_sample(totals, share)
    else:
        values, examined = table.aggregate(totals), table.relation

    results = iter(values)
    filled = {name: next(results) for name in table.types}
    fields: dict[str, dict[str, Any]] = {
        name: {"nulls": row_count - count, "distinct": None if count else 0} for name, count in filled.items()
    }
    for name in ordered:
        fields[name] |= {end: _limit(next(results), table.types[name]) for end in ("min", "max")}
    for name, rows in _summarise(table, examined, ordered, HISTOGRAMS).items():
        fields[name] |= _histogram(rows, filled[name])
    categorical = [name for name, kind in table.types.items() if kind in CATEGORICAL]
    for name, rows in _summarise(table, examined, categorical, TOP_CATEGORIES).items():
        fields[name] |= _categories(rows, filled[name])

    columns = [Column(name, kind, **fields[name]) for name, kind in table.types.items()]
    digest = hashlib.sha256(repr((row_count, table.types, [plain(value) for value in values])).encode()).hexdigest()
    return Profile(row_count, columns, digest, share < 1, table.notes)


def _share_to_examine(row_count: int, sample: float | None) -> float:
    if not sample:
        return 1 if row_count <= EXACT_ROWS else SAMPLE_ROWS / row_count
    return sample if sample < 1 else min(1, sample / max(row_count, 1))


def _checksums(table: Table) -> list[str]:
    items = [table.dialect.checksum_item.format(table.dialect.quote(name)) for name in table.types]
    return [table.dialect.checksum.format(", ".join(part)) for part in chunks(items, 100)]  # SQLite's argument limit.


def _summarise(table: Table, sample: str, columns: list[str], statement: str) -> dict[str, list[Row]]:
    summaries: dict[str, list[Row]] = defaultdict(list)
    for names in chunks(columns, 100):
        for position, *row in table.rows(statement.replace("{counts}", _counts(table, sample, names))):
            summaries[names[position]].append(row)
    return summaries


def _counts(table: Table, sample: str, names: list[str]) -> str:
    values, wholes = [], []
    for position, name in enumerate(names):
        kind, value = table.types[name], table.comparable(name)
        values.append(f"WHEN {position} THEN {table.dialect.double.format(value) if kind in NUMERIC else value}")
        if kind == "integer":  # Long ids differ in digits that a double lacks.
            wholes.append(f"WHEN {position} THEN {value}")
    return COUNTS.format(
        values=" ".join(values),
        whole=f"CASE positions.triggerhub_k {' '.join(wholes)} END" if wholes else "0",
        sample=sample,
        positions=" UNION ALL ".join(f"SELECT {position} AS triggerhub_k" for position in range(len(names))),
    )


def _histogram(rows: Sequence[Row], filled: int) -> dict[str, Any]:
    examined, kinds, singles = (int(sum(row[place] for row in rows)) for place in range(3))
    bins = [Bin(_finite(low), _finite(high), int(count)) for count, _, _, low, high in rows]
    return {"examined": examined, "distinct": _distinct(examined, kinds, singles, filled), "histogram": bins}


def _categories(rows: Sequence[Row], filled: int) -> dict[str, Any]:
    examined, kinds, singles = map(int, rows[0][:3])
    counts: Counter[str] = Counter()
    for *_, value, count in rows:
        counts[plain(value)] += count  # Long values are cut, and may then coincide.
    return {"examined": examined, "distinct": _distinct(examined, kinds, singles, filled), "categories": dict(counts)}


def _distinct(examined: int, kinds: int, singles: int, filled: int) -> int:
    """Haas and Stokes's estimate, from how many values were seen only once. Exact if all were examined."""
    return round(examined * kinds / (examined - singles + singles * examined / max(filled, examined)))


def _finite(value: float) -> float:
    return max(-LARGEST, min(LARGEST, float(value)))


def _limit(value: Any, kind: str) -> Any:
    if value is None or kind in NUMERIC:
        return plain(value)
    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(value))
    except OverflowError:
        return "infinity" if value > 0 else "-infinity"
    return plain(moment.date() if kind == "date" else moment)
