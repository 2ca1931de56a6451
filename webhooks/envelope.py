"""The body of a request to the shared endpoint."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictInt, ValidationError

from triggerhub.api.bodies import BadBody
from triggerhub.values.events import EventId
from webhooks.payloads import read_json

Reference = Annotated[str, Field(min_length=1, max_length=1000)] | StrictInt
SHAPE = 'The body must be {"trigger_id" or "source_id", "payload"}'


class Envelope(BaseModel, defer_build=True):
    trigger_id: Reference | None = Field(None, description="A webhook trigger's id or name.")
    source_id: Reference | None = Field(None, description="Or a source's, to reach each of its webhook triggers.")
    event_id: EventId | None = Field(None, description="The same as the X-Event-Id header.")
    payload: Any = Field({}, description="What `map` and `when` read.")

    @classmethod
    def read(cls, body: bytes) -> Envelope:
        try:
            envelope = cls.model_validate(read_json(body))
        except ValidationError as error:
            place = error.errors()[0]["loc"]
            raise BadBody(
                "invalid_payload", f"{SHAPE}; its {place[0]} is not valid." if place else f"{SHAPE}."
            ) from None
        if envelope.trigger_id is None and envelope.source_id is None:
            raise BadBody("invalid_payload", f"{SHAPE}.")
        return envelope
