"""Holding a namespace or the whole hub, and releasing it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BeforeValidator, StringConstraints

from triggerhub.config.namespaces import in_use
from triggerhub.engine.admission import maintenance
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import audit
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses, writing
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import DefinitionsVersion, Maintenance
from triggerhub.models.maintenance import UNTIL_RELEASED
from triggerhub.values.clock import rfc3339
from triggerhub.values.data import storable_text
from triggerhub.values.durations import LONGEST, parse_duration
from triggerhub.values.errors import Conflict, Invalid, suggest
from triggerhub.values.names import Name
from triggerhub.values.roles import EVERYWHERE, OPERATOR, Access
from triggerhub.values.settings import Settings


class Release(Settings):
    namespace: Name | None = None
    """Left out, the whole hub."""


class Hold(Release):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
    """Shown in a banner on every page."""
    until: Annotated[str, BeforeValidator(str)] | None = None
    """A duration such as 2h, or a time, in UTC unless it has an offset. Left out, until it is released."""


@contextmanager
def _changing(access: Access, namespace: str) -> Iterator[UnitOfWork]:
    access.require(OPERATOR, namespace)
    with writing():
        DefinitionsVersion.lock()
        with unit_of_work() as unit:
            allow_pauses(60)
            maintenance.lock(unit, namespace)
            Maintenance.objects.filter(ends_at__lte=unit.now).delete()
            yield unit
            maintenance.changed(unit)


@restartable
def hold(access: Access, request: Hold) -> Maintenance:
    """Start maintenance, replacing any earlier hold on the same namespace."""
    namespace = request.namespace or EVERYWHERE
    with _changing(access, namespace) as unit:
        if namespace and namespace not in (known := in_use(access)):
            raise Invalid({"namespace": f"nothing is in '{namespace}'{suggest(namespace, known)}"})
        end = _end(request.until, unit.now) if request.until else UNTIL_RELEASED
        columns = {"reason": storable_text(request.reason), "actor": access.name, "ends_at": end}
        row, _ = Maintenance.objects.update_or_create(columns, columns | {"started_at": unit.now}, namespace=namespace)
        _note(access, "hold", row, reason=row.reason, until=rfc3339(end) if row.until else None)
    return row


@restartable
def release(access: Access, request: Release) -> str:
    """End maintenance. Returns a sentence that also names the holds that remain."""
    namespace = request.namespace or EVERYWHERE
    with _changing(access, namespace):
        row = Maintenance.objects.filter(namespace=namespace).first()
        if row:
            row.delete()
            _note(access, "release", row)
        others = Maintenance.objects.visible_to(access)
        still = [other.sentence for other in (others.covering(namespace) if namespace else others)]
        if row is None:
            raise Conflict(" ".join([f"{Maintenance(namespace=namespace)} has no hold of its own to release.", *still]))
    return " ".join([f"{row} is released.", *still])


def _note(access: Access, action: str, row: Maintenance, **details: str | None) -> None:
    audit.note_hub(access.name, action, "maintenance", row.namespace or "hub", row.namespace, **details)


def _end(text: str, now: datetime) -> datetime:
    end = None
    with suppress(ValueError):
        end = datetime.fromisoformat(text.strip())
    try:
        end = end.replace(tzinfo=end.tzinfo or UTC) if end else now + parse_duration(text)
    except ValueError:
        raise Invalid({"until": "must be a duration such as 2h, or a time such as 2027-01-31T06:00Z"}) from None
    if not now < end <= now + LONGEST:
        raise Invalid({"until": "must be in the future, and within ten years"})
    return end.astimezone(UTC)
