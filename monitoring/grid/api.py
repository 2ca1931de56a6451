from uuid import UUID

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response

from monitoring.grid.table import GridRequest, grid_of
from triggerhub.api.base import Endpoint, documented
from triggerhub.ledger.records import Record
from triggerhub.models import clock
from triggerhub.values.docstrings import help_texts


class GridCell(Record):
    state: str
    """success, failed, running, waiting or never_run."""
    execution_id: UUID | None
    note: str
    """Why it failed, or what it waits for."""
    trigger_id: int | None
    """Where an event waits, if one does."""


class GridRow(Record):
    job: str
    job_id: int
    optional: bool
    """It runs only on a failure or past a filter, so a column is complete without it."""
    cells: list[GridCell]
    """One for each column."""


class GridColumn(Record):
    value: str
    state: str
    """complete, running, failed, waiting, incomplete, never_run or not_due."""


class GridRecord(Record):
    argument: str
    columns: list[GridColumn]
    rows: list[GridRow]
    left_out: list[str]
    """Jobs of the pipeline that do not take the argument."""


class PipelineGrid(Endpoint):
    @documented(
        gives=GridRecord,
        parameters=[
            OpenApiParameter(name, str, required=name == "job", description=help_texts(GridRequest)[name])
            for name in GridRequest.model_fields
        ],
    )
    def get(self, request: Request) -> Response:
        """A pipeline's jobs by the values of one argument."""
        return Response(grid_of(self.access, GridRequest.parse(request.query_params.dict()), clock.now()).dump())
