import base64
import hashlib
from collections.abc import Collection
from functools import cache
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db import models

from triggerhub.models.base import Addressed, Named
from triggerhub.values.errors import HubError

MAX_FILE_BYTES = 1024 * 1024


class WrongKey(HubError):
    reason = "wrong_key"


class UnreadableFile(WrongKey):
    """Subclasses WrongKey because callers get the same answer: the fault is the hub's, so try again."""


class Secret(Named):
    ciphertext = models.TextField()
    file = models.TextField(blank=True, default="")  # With a file, the ciphertext is only used to check the key.
    env = models.CharField(max_length=200, blank=True)  # The variable it was read from, which jobs do not inherit.
    generated = models.BooleanField(default=False)
    previous = models.JSONField(default=list)  # [ciphertext, timestamp until which it is accepted], oldest first.
    changed_at = models.DateTimeField()

    objects = Addressed["Secret"].as_manager()

    def reveal(self) -> str:
        return read_file(self.file, self.name) if self.file else self._decrypt(self.ciphertext)

    @property
    def readable(self) -> bool:
        try:
            return bool(self._decrypt(self.ciphertext))
        except WrongKey:
            return False

    def reencrypt(self) -> None:
        self.ciphertext = encrypt(self._decrypt(self.ciphertext))
        self.previous = [[encrypt(value), until] for value, until in self.reveal_previous()]

    def reveal_previous(self) -> list[tuple[str, float]]:
        return [(self._decrypt(ciphertext), until) for ciphertext, until in self.previous]

    def _decrypt(self, ciphertext: str) -> str:
        return decrypt(ciphertext, f"Secret '{self}'")


def read_file(path: str, name: str) -> str:
    """Read a secret's file. It is not cached, because secret managers rotate a secret by replacing its file."""
    try:
        if not Path(path).is_file():  # A pipe would block.
            raise UnreadableFile(f"Secret '{name}' cannot be read: {path} is missing, or not a regular file.")
        with Path(path).open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
        value = as_meant(raw.decode("utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", "It is not UTF-8 text")
        raise UnreadableFile(f"Secret '{name}' cannot be read from {path}: {cause}.") from None
    if not value or "\0" in value or len(raw) > MAX_FILE_BYTES:
        raise UnreadableFile(f"Secret '{name}' cannot be read: {path} is empty, not text, or larger than 1 MiB.")
    return value


def as_meant(value: str) -> str:
    """Strip the line breaks that pasting or `echo` adds around one line. A value of several lines is unchanged."""
    line = value.strip("\r\n")
    return value if "\n" in line else line


def secret_values(namespace: str, names: Collection[str]) -> dict[str, str]:
    return {secret.name: secret.reveal() for secret in Secret.objects.filter(namespace=namespace, name__in=names)}


def encrypt(value: str) -> str:
    return cipher().encrypt(value.encode()).decode()


def decrypt(ciphertext: str, what: str) -> str:
    try:
        return cipher().decrypt(ciphertext).decode()
    except InvalidToken:
        raise WrongKey(f"{what} was stored under another TRIGGERHUB_SECRET_KEY.") from None


def cipher() -> MultiFernet:
    return _cipher(settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)


@cache
def _cipher(*keys: str) -> MultiFernet:
    derived = (hashlib.sha256(f"triggerhub secrets {key}".encode()).digest() for key in keys)
    return MultiFernet(Fernet(base64.urlsafe_b64encode(key)) for key in derived)
