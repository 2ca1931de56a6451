"""What every kind of job has."""

from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from triggerhub.jobs.deadline import Deadline
from triggerhub.jobs.run import Context, Outcome
from triggerhub.values.durations import Period
from triggerhub.values.errors import suggest
from triggerhub.values.headings import Heading
from triggerhub.values.limits import Limits, Retry
from triggerhub.values.names import Name, Reference
from triggerhub.values.parameters import MAX_ARGUMENT_BYTES, ArgumentError, Parameter
from triggerhub.values.placeholders import names_in, secrets_in
from triggerhub.values.settings import Misplaced, Settings, policy

DEFAULT_QUEUE = "default"
# Limits one job's share of the workers' queue, so that a flood of its executions cannot starve other jobs.
DEFAULT_CONCURRENCY = 100
MOST_WAITING = 10_000


class JobSettings(Settings):
    templated: ClassVar[tuple[str, ...]] = ()
    """The keys in which placeholders are filled in."""
    urgent: ClassVar[bool] = False
    """True for an alert: it runs ahead of other work, even on a full ledger, and its end starts no further alert."""
    startable: ClassVar[bool] = True
    """False if another system runs it and only reports the result."""
    decided_by_people: ClassVar[bool] = False
    """True if a person decides the result. Only those allowed to can give it, and a rerun asks again."""
    reads_source: ClassVar[bool] = False
    """Its context gets the source's settings and secrets."""
    most_argument_bytes: ClassVar[int] = MAX_ARGUMENT_BYTES
    """Arguments up to this size always fit it."""

    kind: str
    description: str = ""
    """What it does."""
    parameters: dict[Name, Parameter] = {}
    """The arguments that it takes."""
    limits: Annotated[Limits, Heading.LIMITS] = Field(default_factory=Limits)
    """A trigger may narrow these."""
    retry: Annotated[Retry, Heading.FAILURES] = Field(default_factory=Retry)
    """How a failed attempt is repeated."""
    idempotent: Annotated[bool, Heading.FAILURES] = False
    """Safe to run twice, so it is run again when its worker vanishes."""
    queue: Annotated[Name, Heading.LIMITS] = DEFAULT_QUEUE
    """Only workers that serve this queue run it."""
    pool: Annotated[Reference | None, Heading.LIMITS] = None
    """Each attempt takes a place in this pool, which other jobs may share."""
    source: Annotated[Reference | None, Heading.DATA] = None
    """The data set that it works on."""
    expect_every: Annotated[Period | None, Heading.FAILURES] = None
    """The job is overdue when no execution has succeeded for this long."""
    expect_by: Annotated[Deadline | None, Heading.FAILURES] = None
    """The job is overdue at a deadline if no execution has succeeded since the one before."""

    @property
    def calendar_names(self) -> list[str]:
        return self.expect_by.calendars if self.expect_by else []

    def overdue_at(self, now: datetime, last_success: datetime | None) -> datetime | None:
        """When the job becomes overdue, unless an execution succeeds before then."""
        if self.expect_by:
            return self.expect_by.first_unmet(now, last_success)
        return now + self.expect_every if self.expect_every else None

    def run(self, context: Context) -> Outcome:
        raise NotImplementedError

    def cancel(self, context: Context) -> None:
        """Called in place of `run` when an execution that is waiting is stopped."""

    def check_arguments(self, arguments: dict[str, Any]) -> None:
        """Raise ArgumentError for a value that could be read as something other than text, such as an option."""

    def check_some_arguments(self, values: dict[str, Any]) -> None:
        self.check_arguments(dict.fromkeys(self.parameters, "harmless") | values)

    def anchored(self, folder: Path) -> Self:
        """A copy whose relative paths are resolved from this folder."""
        return self

    def extra_placeholders(self, key: str) -> set[str]:
        return set()

    @property
    def waits(self) -> bool:
        """Whether its executions spend most of their time waiting, without a worker thread."""
        return False

    @property
    def waits_for(self) -> str:
        """The end of the sentence "It waits for ...", for a waiting execution."""
        return "its result"

    @property
    def worker_queue(self) -> str:
        return self.queue

    @property
    def concurrency(self) -> int:
        return self.limits.max_concurrency or (MOST_WAITING if self.waits else DEFAULT_CONCURRENCY)

    @property
    def limits_in_force(self) -> Limits:
        return self.limits.model_copy(update={"max_concurrency": self.concurrency})

    @cached_property
    def templates(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, include=set(self.templated))

    @cached_property
    def secret_names(self) -> set[str]:
        return secrets_in(self.templates)

    @cached_property
    def public_config(self) -> dict[str, Any]:
        """The settings that a downstream trigger may map: all except those that contain a secret."""
        config: dict[str, Any] = _without_secrets(self.dump())
        return config

    def complete_arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        """Accepted values as an execution's arguments, with defaults for those that are missing."""
        arguments = {}
        for name, parameter in self.parameters.items():
            if name not in values and parameter.required:
                raise ArgumentError(f"Argument '{name}' is missing.", "missing_argument")
            arguments[name] = values.get(name, parameter.default)
        self.check_arguments(arguments)
        return arguments

    def free_text_in(self, template: Any) -> list[str]:
        """The parameters in a template whose values a caller can choose freely."""
        parameters = ((name, self.parameters.get(name)) for name in names_in(template))
        return [name for name, parameter in parameters if parameter and parameter.enum is None]

    @model_validator(mode="after")
    @policy
    def _check_pool(self) -> Self:
        if self.pool and not self.startable:
            raise Misplaced("pool", "cannot limit a job that another system starts")
        return self

    @model_validator(mode="after")
    @policy
    def _check_one_expectation(self) -> Self:
        if self.expect_by and self.expect_every:
            raise Misplaced("expect_by", "give either this or expect_every")
        return self

    @model_validator(mode="after")
    @policy
    def _check_placeholders(self) -> Self:
        for key, template in self.templates.items():
            known = {*self.parameters, "execution.id", "execution.url", *self.extra_placeholders(key)}
            for name in names_in(template):
                if name not in known and not name.startswith("secrets."):
                    raise Misplaced(key, f"unknown placeholder '{name}'{suggest(name, known)}")
        return self


def _without_secrets(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    kept = {key: _without_secrets(item) for key, item in value.items()}
    return {key: item for key, item in kept.items() if not secrets_in(item)}
