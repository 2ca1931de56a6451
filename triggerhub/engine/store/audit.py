"""The record of who did what."""

from datetime import datetime
from typing import Any

from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import AuditEntry, Execution, Token, clock
from triggerhub.models.base import Named

Subject = Named | Execution | Token


def note(unit: UnitOfWork, actor: str, action: str, subject: Subject, **details: Any) -> None:
    unit.lock()
    unit.add(_entry(actor, action, subject, details, unit.now))


def note_now(actor: str, action: str, subject: Subject, **details: Any) -> None:
    _entry(actor, action, subject, details, clock.now()).save()


def note_hub(actor: str, action: str, kind: str, name: str, namespace: str = "", **details: Any) -> None:
    """Record an action on something that is not a definition, execution or token, such as a user."""
    AuditEntry.objects.create(
        at=clock.now(), actor=actor, action=action, kind=kind, namespace=namespace, name=name, details=details
    )


def _entry(actor: str, action: str, subject: Subject, details: dict[str, Any], at: datetime) -> AuditEntry:
    return AuditEntry(
        at=at,
        actor=actor,
        action=action,
        kind=str(subject._meta.verbose_name),
        namespace=subject.namespace,
        name=str(subject.id) if isinstance(subject, Execution) else subject.name,
        details=details,
    )
