"""Decisions and executions as the API, the command line and archives show them."""

from datetime import datetime
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from triggerhub.values.docstrings import describe_properties

OrNone = Annotated[str | None, BeforeValidator(lambda text: text or None)]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, json_schema_extra=describe_properties)

    @classmethod
    def of(cls, row: object) -> Self:
        return cls.model_validate(row, from_attributes=True)

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class DecisionRecord(Record):
    id: UUID
    namespace: str
    trigger: OrNone = Field(validation_alias="trigger_name")
    """The trigger that the event came to; none when a job was run directly."""
    trigger_id: int | None
    job_id: int
    kind: str
    event_id: str
    status: str
    reason: OrNone
    message: str
    until: datetime | None
    arguments: dict[str, Any]
    execution_id: UUID | None
    caused_by: UUID | None = Field(validation_alias="caused_by_id")
    details: dict[str, Any] = Field(validation_alias="shown_details")
    created_at: datetime
    decided_at: datetime


class ExecutionRecord(Record):
    id: UUID
    namespace: str
    job: str = Field(validation_alias="job_name")
    job_id: int
    trigger: OrNone = Field(validation_alias="trigger_name")
    trigger_id: int | None
    trigger_type: str
    event_id: str
    decision_id: UUID | None
    status: str = Field(validation_alias="shown_status")
    waiting_for: str | None
    """What a running execution waits for, if it holds no worker."""
    arguments: dict[str, Any]
    outputs: dict[str, Any]
    attempts: int
    dead_letter: bool
    overdue: bool
    """It lasted far longer than its job usually takes."""
    caused_by: UUID | None = Field(validation_alias="caused_by_id")
    """The execution whose end started this one, or that this one redrives."""
    group_id: UUID | None
    """For an item of a `for_each`: the execution that stands for all of them."""
    item: int | None
    """Its index in the list."""
    items: dict[str, int] | None = Field(validation_alias="item_counts")
    """For a group: how many items it has in `total`, and how many have `ended`, with `success` or `failed`."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    duration_ms: int | None
    details: dict[str, Any] = Field(validation_alias="shown_details")
    """`error` holds the cause of a failure."""


class UnheardRecord(Record):
    type: str
    namespace: OrNone
    """Where its sender is an operator; none for everywhere."""
    count: int
    last_at: datetime
    event_id: OrNone
    """Of the latest, as is `actor`."""
    actor: str


class MaintenanceRecord(Record):
    namespace: OrNone
    """None for the whole hub."""
    reason: str
    actor: str
    started_at: datetime
    until: datetime | None
    """None if it lasts until it is released."""
    sentence: str
