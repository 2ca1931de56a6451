"""Lets a change apply only to the state of a definition that its author has seen."""

import hashlib
import json
from collections.abc import Callable

from triggerhub.config.editing import shape_of
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import writing
from triggerhub.models import Calendar, DefinitionsVersion, Job, Pool, Secret, Source, Trigger
from triggerhub.values.errors import Conflict


class Stale(Conflict):
    reason = "stale"


def revision_of(row: Calendar | Job | Pool | Secret | Source | Trigger) -> str:
    """Differs whenever the definition does, a trigger's `enabled` and a secret's value included."""
    state = [row.pk, shape_of(row), row.changed_at.timestamp() if isinstance(row, Secret) else None]
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:16]


@restartable
def with_current[N: (Calendar, Job, Pool, Secret, Source, Trigger), R](
    row: N, change: Callable[[N], R], seen: object = None
) -> R:
    """Call `change` with the current row, under the lock. Refuses if `seen` is not the current revision."""
    with writing():
        DefinitionsVersion.lock()
        current = type(row).objects.find(row.pk)
        if seen is not None and seen != revision_of(current):
            raise Stale(f"The {row._meta.verbose_name} '{row}' has changed since you read it, so nothing was done.")
        return change(current)
