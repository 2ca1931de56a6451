from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field

from triggerhub.jobs.base import JobSettings
from triggerhub.jobs.run import Context, JobError, Outcome
from triggerhub.sources.checks import Check
from triggerhub.sources.errors import NotReady, SourceError
from triggerhub.values.names import Reference
from triggerhub.values.placeholders import fill
from triggerhub.values.statuses import Status
lazy from triggerhub.sources.access import validate


class ValidationJob(JobSettings):
    templated = ("checks", "where", "file")
    reads_source = True

    kind: Literal["validation"] = "validation"
    source: Reference
    """The data set to check."""
    checks: Annotated[list[Check], Field(min_length=1)]
    """What must hold. Values may be {{ parameters }}."""
    where: str | None = None
    """An SQL condition on the rows to check. Parameters in it are bound as values."""
    file: str | None = None
    """Check only this one of the source's files, such as {{ file }} from a file trigger. Empty, it is all of them."""

    @property
    def waits_for(self) -> str:
        return "its file to be complete"

    def run(self, context: Context) -> Outcome:
        if context.source is None:
            raise JobError(f"Source '{self.source}' has been removed.")
        timed = context
        if context.resume is not None and context.seconds_left(context.source.timeout) <= 0:
            timed = context.with_at_least(timedelta.max)  # The file may have become complete while the hub was down.
        left = timedelta(seconds=max(0.001, timed.seconds_left(context.source.timeout)))
        source = context.source.model_copy(update={"timeout": left}) if context.timeout else context.source
        try:
            if file := fill(self.file or "", context.values):
                source = source.narrowed(file)
            report = validate(source, context.source_secrets, self.checks, context.arguments, self.where, context.stop)
        except NotReady as error:
            context.check(context.source.timeout)
            context.log.line(str(error))
            return context.wait({}, every=timedelta(seconds=1))
        except SourceError as error:
            timed.check()
            raise JobError(str(error)) from None
        for result in report.results:
            context.log.line(f"{'passed' if result.passed else 'FAILED'}  {result.message}")
        failed = sum(not result.passed for result in report.results)
        return Outcome(
            Status.SUCCESS if report.passed else Status.FAILED,
            {"passed": report.passed, "row_count": report.row_count, "failed_checks": failed},
            error="" if report.passed else report.message,
            details={"validation": report.dump()},
            events={"validation.passed" if report.passed else "validation.failed": report.message},
            conclusive=True,
        )
