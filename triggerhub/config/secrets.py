"""Storing, generating and rotating secrets."""

import secrets
from datetime import datetime, timedelta

from triggerhub.config.definitions import Change, Report, SecretSettings
from triggerhub.config.references import stored, users_of
from triggerhub.engine.store import audit
from triggerhub.engine.store.transactions import changing_definitions
from triggerhub.models import Secret, Trigger, bulk, clock
from triggerhub.models.secret import as_meant, encrypt
from triggerhub.values.durations import format_duration
from triggerhub.values.errors import Conflict, Invalid
from triggerhub.values.names import Address
from triggerhub.values.roles import ADMIN, Access

OVERLAP = timedelta(days=1)  # How long a rotated token is still accepted, unless the admin says otherwise.
MOST_PREVIOUS = 10  # Each one costs a check of every delivery that it does not fit.


def save_secrets(wanted: dict[Address, SecretSettings], access: Access, report: Report, now: datetime) -> None:
    existing = stored(Secret, wanted)
    for address, settings in wanted.items():
        access.require(ADMIN, address.namespace)
        secret = existing.get(address) or Secret(**address._asdict(), created_at=now)
        if settings.file:
            _save_file(secret, settings.file, access, report, now)
            continue
        if settings.env and settings.env != secret.env and not access.allows(ADMIN):
            cause = "would hide that variable from the jobs of every namespace; give only `value`"
            raise Invalid({f"secrets.{address}.env": cause})
        value = as_meant(settings.value or "")
        if not value and (not secret.pk or (secret.file and settings.env)):
            cause = (
                f"the environment variable {settings.env} is not set"
                if settings.env
                else "give `env`, `file` or `value`"
            )
            raise Invalid({f"secrets.{address}": cause})
        if value and (secret.file or not (secret.readable and secret.reveal() == value)):
            if not access.allows(ADMIN) and any(not isinstance(user, Trigger) for user in users_of(secret)):
                access.require(ADMIN)  # It can decide where a job connects, or what it runs.
            report.changes.append(Change("update" if secret.pk else "create", "secret", address))
            set_value(secret, value, now, settings.overlap)
            if "\n" not in value and value != value.strip():
                report.warnings.append(f"secrets.{address}: Its value starts or ends with a space, which is kept.")
        secret.env = settings.env or secret.env
        secret.save()


def _save_file(secret: Secret, file: str, access: Access, report: Report, now: datetime) -> None:
    if file != secret.file:
        access.require(ADMIN)  # It could be any file of the hub's, such as its key.
        fields = {"file": (secret.file or None, file)} if secret.pk else {}
        report.changes.append(Change("update" if secret.pk else "create", "secret", secret.address, fields))
        set_value(secret, file, now)
        secret.file, secret.env = file, ""
        secret.save()


def set_value(secret: Secret, value: str, now: datetime, overlap: timedelta | None = None) -> None:
    """Older values keep what is left of their overlaps, so that a repeated rotation locks no sender out."""
    if overlap and secret.readable and not secret.file:
        end = (now + overlap).timestamp()
        older = [[ciphertext, min(until, end)] for ciphertext, until in secret.previous if until > now.timestamp()]
        secret.previous = [*older, [secret.ciphertext, end]][-MOST_PREVIOUS:]
    else:
        secret.previous = []
    secret.file = ""
    secret.ciphertext, secret.changed_at = encrypt(value), now


def new_token() -> str:
    return f"thw_{secrets.token_urlsafe(32)}"


def rotate_token(access: Access, trigger: Trigger, overlap: timedelta, replaces: str | None = None) -> str:
    """Generate a new token; the old one works during the overlap. Refuses if `replaces` is not its revision."""
    access.require(ADMIN, trigger.namespace)
    with changing_definitions():
        secret = _generated_secret(trigger)
        if replaces not in (None, _revision(secret)):
            when = f"{secret.changed_at:%H:%M:%S} UTC on {secret.changed_at:%Y-%m-%d}"
            raise Conflict(f"The token of '{trigger}' was already replaced, at {when}. It was not replaced again.")
        set_value(secret, token := new_token(), clock.now(), overlap)
        secret.save()
        audit.note_now(access.name, "rotate token", trigger, overlap=format_duration(overlap))
    return token


def token_revision(trigger: Trigger) -> str | None:
    """The revision of the trigger's generated token, if it has one."""
    name = trigger.settings.generated_secret(trigger.name)
    secret = Secret.objects.filter(namespace=trigger.namespace, name=name).first() if name else None
    return _revision(secret) if secret else None


def _revision(secret: Secret) -> str:
    return str(secret.changed_at.timestamp())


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
        bulk.update(rows, ("ciphertext", "previous"))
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
    """Generate a secret for each trigger that needs one and has none."""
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
