import base64
import hashlib
from collections.abc import Collection
from functools import cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db import models

from triggerhub.models.base import Addressed, Named
from triggerhub.values.errors import HubError


class WrongKey(HubError):
    reason = "wrong_key"


class Secret(Named):
    ciphertext = models.TextField()
    env = models.CharField(max_length=200, blank=True)  # The variable it was read from, which jobs do not inherit.
    generated = models.BooleanField(default=False)
    previous_ciphertext = models.TextField(blank=True)
    previous_until = models.DateTimeField(null=True)
    changed_at = models.DateTimeField()

    objects = Addressed["Secret"].as_manager()

    def reveal(self) -> str:
        return self._decrypt(self.ciphertext)

    @property
    def readable(self) -> bool:
        try:
            return bool(self.reveal())
        except WrongKey:
            return False

    def reencrypt(self) -> None:
        self.ciphertext = encrypt(self.reveal())
        self.previous_ciphertext = self.previous_ciphertext and encrypt(self.reveal_previous())

    def reveal_previous(self) -> str:
        return self._decrypt(self.previous_ciphertext)

    def _decrypt(self, ciphertext: str) -> str:
        return decrypt(ciphertext, f"Secret '{self}'")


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
