"""Storing, generating and rotating secrets."""

import secrets
from datetime import datetime, timedelta

from triggerhub.config.definitions import Change, Report, SecretSettings
from triggerhub.config.references import stored, users_of
from triggerhub.engine.store import audit
from triggerhub.engine.store.transactions import changing_definitions
from triggerhub.models import Secret, Trigger, bulk, clock
from triggerhub.models.secret import encrypt
from triggerhub.values.durations import format_duration
from triggerhub.values.errors import Conflict, Invalid
from triggerhub.values.names import Address
from triggerhub.values.roles import ADMIN, Access

OVERLAP = timedelta(days=1)  # How long a rotated token is still accepted, unless the admin says otherwise.


def save_secrets(wanted: dict[Address, SecretSettings], access: Access, report: Report, now: datetime) -> None:
    existing = stored(Secret, wanted)
    for address, settings in wanted.items():
        access.require(ADMIN, address.namespace)
        secret = existing.get(address) or Secret(**address._asdict(), created_at=now)
        if settings.env and settings.env != secret.env and not access.allows(ADMIN):
            cause = "would hide that variable from the jobs of every namespace; give only `value`"
            raise Invalid({f"secrets.{address}.env": cause})
        if not settings.value and not secret.pk:
            cause = f"the environment variable {settings.env} is not set" if settings.env else "give `env` or `value`"
            raise Invalid({f"secrets.{address}": cause})
        if settings.value and not (secret.readable and secret.reveal() == settings.value):
            if not access.allows(ADMIN) and any(not isinstance(user, Trigger) for user in users_of(secret)):
                access.require(ADMIN)  # It can decide where a job connects, or what it runs.
            report.changes.append(Change("update" if secret.pk else "create", "secret", address))
            set_value(secret, settings.value, now, settings.overlap)
        secret.env = settings.env or secret.env
        secret.save()


def set_value(secret: Secret, value: str, now: datetime, overlap: timedelta | None = None) -> None:
    secret.previous_ciphertext = secret.ciphertext if overlap else ""
    secret.previous_until = now + overlap if overlap and secret.ciphertext else None
    secret.ciphertext, secret.changed_at = encrypt(value), now


def new_token() -> str:
    return f"thw_{secrets.token_urlsafe(32)}"


def rotate_token(access: Access, trigger: Trigger, overlap: timedelta) -> str:
    """A new generated token. The old one is still accepted during the overlap."""
    access.require(ADMIN, trigger.namespace)
    with changing_definitions():
        secret = _generated_secret(trigger)
        set_value(secret, token := new_token(), clock.now(), overlap)
        secret.save()
        audit.note_now(access.name, "rotate token", trigger, overlap=format_duration(overlap))
    return token


def _generated_secret(trigger: Trigger) -> Secret:
    name = trigger.settings.generated_secret(trigger.name)
    if name is None:
        raise Conflict(
            f"Trigger '{trigger}' has no generated token. To rotate a secret of yours, save it with `overlap`."
        )
    return Secret.objects.get(namespace=trigger.namespace, name=name)


def reencrypt() -> int:
    """Put every secret under the newest key."""
    with changing_definitions():
        rows = list(Secret.objects.all())
        for secret in rows:
            secret.reencrypt()
        bulk.update(rows, ("ciphertext", "previous_ciphertext"))
    return len(rows)


def forget_unreadable() -> Report:
    """After a lost key: remove the secrets that no key opens, and make new tokens for the triggers that had one."""
    report = Report()
    with changing_definitions():
        for secret in Secret.objects.all():
            if not secret.readable:
                report.changes.append(Change("delete", "secret", secret.address))
                secret.delete()
        generate_secrets(list(Trigger.objects.all()), report, clock.now())
    return report


def generate_secrets(triggers: list[Trigger], report: Report, now: datetime) -> None:
    """For those that need one and have none."""
    needs = {
        Address(trigger.namespace, name): trigger
        for trigger in triggers
        if (name := trigger.settings.generated_secret(trigger.name))
    }
    generated = []
    for address in sorted(needs.keys() - stored(Secret, needs).keys()):
        generated.append(Secret(**address._asdict(), generated=True, created_at=now))
        set_value(generated[-1], report.tokens.setdefault(needs[address].address, new_token()), now)
    Secret.objects.bulk_create(generated)
