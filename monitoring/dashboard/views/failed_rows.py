"""The rows that failed one check of a validation."""

from typing import Any

from django.http import HttpResponse

from monitoring.dashboard.paging import numbered_list
from monitoring.dashboard.visit import Visit, page
from triggerhub.ledger.spreadsheet import csv_header, csv_lines
from triggerhub.models import Execution
from triggerhub.sources.reports import MOST_SAMPLES, SAMPLE_BYTES
from triggerhub.values.errors import NotFound


def checks_of(execution: Execution) -> list[dict[str, Any]]:
    """Each result of its validation, with its samples as `columns` and `rows`."""
    checks = []
    for result in execution.details.get("validation", {}).get("results", ()):
        columns = result.get("sample_columns") or list(next(iter(result["samples"]), ()))
        rows = [[sample.get(column) for column in columns] for sample in result["samples"]]
        checks.append(result | {"columns": columns, "rows": rows})
    return checks


def _check(execution: Execution, number: int) -> dict[str, Any]:
    checks = checks_of(execution)
    if not 1 <= number <= len(checks) or not checks[number - 1]["rows"]:
        raise NotFound(f"The execution has no failed rows for check {number}.")
    return checks[number - 1]


@page
def failed_rows(visit: Visit, id: str, number: int) -> HttpResponse:
    execution = visit.executions.find(id)
    check = _check(execution, number)
    return visit.render(
        "failed_rows",
        execution=execution,
        number=number,
        check=check,
        sheet=numbered_list(visit, check["rows"]),
        most_rows=MOST_SAMPLES,
        most_kib=SAMPLE_BYTES // 1024,
    )


@page
def download(visit: Visit, id: str, number: int) -> HttpResponse:
    execution = visit.executions.find(id)
    check = _check(execution, number)
    headers = {"Content-Disposition": f'attachment; filename="{execution.job_name}-check-{number}.csv"'}
    return HttpResponse(
        csv_header(check["columns"]) + csv_lines(check["rows"]), "text/csv; charset=utf-8", headers=headers
    )
