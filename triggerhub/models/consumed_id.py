from collections.abc import Collection
from typing import Self

from django.db import connection, models
from pydantic_core import to_json

from triggerhub.models.base import LOOSE
from triggerhub.models.decision import Decision
from triggerhub.models.execution import Execution

# One search of the primary key for each pair. Given a list of scopes and a list of ids, PostgreSQL reads all the ids of
# a scope that its statistics do not know yet.
WITH_KEYS = {
    "postgresql": """
        SELECT used.* FROM json_array_elements(%s) AS pair, LATERAL (
            SELECT * FROM triggerhub_consumedid WHERE scope = pair ->> 0 AND event_id = pair ->> 1 LIMIT 1
        ) AS used""",
    "sqlite": """
        SELECT used.* FROM json_each(%s) AS pair CROSS JOIN triggerhub_consumedid AS used
        WHERE scope = json_extract(pair.value, '$[0]') AND event_id = json_extract(pair.value, '$[1]')""",
}


class ConsumedId(models.Model):
    """A caller's event id, kept for ever."""

    pk = models.CompositePrimaryKey("scope", "event_id")
    scope = models.CharField(max_length=30)
    event_id = models.CharField(max_length=600)
    fingerprint = models.CharField(max_length=64)
    decision = models.ForeignKey(Decision, **LOOSE)
    execution = models.ForeignKey(Execution, null=True, **LOOSE)  # For a held event, filled in when it is archived.

    def __str__(self) -> str:
        return self.event_id

    @staticmethod
    def scope_of(trigger_id: int | None, job_id: int | None) -> str:
        return f"trigger {trigger_id}" if trigger_id else f"job {job_id}"

    @classmethod
    def with_keys(cls, keys: Collection[tuple[str, str]]) -> list[Self]:
        """The rows that have one of these pairs of scope and event id."""
        return list(cls.objects.raw(WITH_KEYS[connection.vendor], [to_json(keys).decode()]))
