"""Runs checks: one statement for all their counts, then the rows at fault for each that failed."""

import json
from bisect import bisect
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from triggerhub.sources.checks import Check
from triggerhub.sources.errors import SourceError
from triggerhub.sources.probes import Probe, Probes
from triggerhub.sources.reports import FEWEST_SAMPLES, MOST_SAMPLES, SAMPLE_BYTES, Report, Result
from triggerhub.sources.tables import Table
from triggerhub.values.placeholders import names_in


def run_checks(table: Table, checks: list[Check], arguments: Mapping[str, Any], where: str | None) -> Report:
    for name in names_in([where, *(check.dump() for check in checks)]):
        if name not in arguments:
            raise SourceError(f"there is no argument for {{{{ {name} }}}}")
    table.relation = table.filtered(where and table.bind_placeholders(where, arguments))
    probes = [_probe(table, check, arguments) for check in checks]
    row_count, *values = table.aggregate(["count(*)", *(probe.aggregate for probe in probes)])
    findings = [probe.judge(value) for probe, value in zip(probes, values, strict=True)]
    room = SAMPLE_BYTES // max(1, sum(bool(failing) for failing, _ in findings))
    results = [_result(table, *parts, room) for parts in zip(checks, probes, findings, strict=True)]
    return Report(row_count, results, table.notes)


def _probe(table: Table, check: Check, arguments: Mapping[str, Any]) -> Probe:
    """A check that does not fit the data fails, and the others still run."""
    try:
        probe: Probe = getattr(Probes(table, check, arguments), check.kind)(check.rule)
    except (SourceError, ValueError) as error:
        message = f"The {check.kind} check cannot be made: {error}"
        return Probe(lambda _: (1, message if message.endswith("?") else f"{message}."))
    return probe


def _result(table: Table, check: Check, probe: Probe, finding: tuple[int, str], room: int) -> Result:
    failing, message = finding
    rows = table.records(f"{probe.offenders} LIMIT {MOST_SAMPLES}") if failing and probe.offenders else []
    fitting = bisect(list(accumulate(len(json.dumps(row)) for row in rows)), room)
    samples, columns = rows[: max(fitting, FEWEST_SAMPLES)], list(rows[0]) if rows else []
    column = ", ".join(check.columns) or None
    return Result(check.name or check.kind, check.kind, column, not failing, failing, message, samples, columns)
