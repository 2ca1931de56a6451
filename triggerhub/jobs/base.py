"""What every kind of job has."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from triggerhub.jobs.run import Context, Outcome
from triggerhub.triggers.base import Period
from triggerhub.values.errors import suggest
from triggerhub.values.headings import Heading
from triggerhub.values.limits import Limits, Retry
from triggerhub.values.names import Name, Reference
from triggerhub.values.parameters import ArgumentError, Parameter
from triggerhub.values.placeholders import names_in, secrets_in
from triggerhub.values.settings import Misplaced, Settings, policy

DEFAULT_QUEUE = "default"
# Bounds one job's share of the workers' line, so that a flood of it cannot starve the others.
DEFAULT_CONCURRENCY = 100
MOST_WAITING = 10_000


class JobSettings(Settings):
    templated: ClassVar[tuple[str, ...]] = ()
    """The keys in which placeholders are filled in."""
    urgent: ClassVar[bool] = False
    """It is an alert: it runs ahead of other work and on a full ledger, and its end starts no further alert."""
    startable: ClassVar[bool] = True
    """False if another system runs it and only reports the result."""
    decided_by_people: ClassVar[bool] = False
    """Its result is a decision: only those who may decide give it, and a rerun asks for it again."""
    reads_source: ClassVar[bool] = False
    """Its context gets the source's settings and secrets."""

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
    source: Annotated[Reference | None, Heading.DATA] = None
    """The data set that it works on."""
    expect_every: Annotated[Period | None, Heading.FAILURES] = None
    """The job is overdue when no execution has succeeded for this long."""

    def run(self, context: Context) -> Outcome:
        raise NotImplementedError

    def cancel(self, context: Context) -> None:
        """Called in place of `run` when an execution that is waiting is stopped."""

    def check_arguments(self, arguments: dict[str, Any]) -> None:
        """Raise ArgumentError for a value that would not stay text where it lands."""

    def check_some_arguments(self, values: dict[str, Any]) -> None:
        self.check_arguments(dict.fromkeys(self.parameters, "harmless") | values)

    def anchored(self, folder: Path) -> Self:
        """With relative paths starting at this folder."""
        return self

    def extra_placeholders(self, key: str) -> set[str]:
        return set()

    @property
    def waits(self) -> bool:
        """Whether its executions spend most of their time holding no worker."""
        return False

    @property
    def waits_for(self) -> str:
        """Completes "It waits for ..." for an execution that has given its worker back."""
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
        """What a downstream may map: the settings, less whatever holds a secret."""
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
