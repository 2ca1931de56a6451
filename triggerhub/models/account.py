"""Roles of people and of API tokens, and the record of what they did."""

import hashlib
import secrets
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from triggerhub.models.base import Scoped
from triggerhub.values.roles import ADMIN, EVERYWHERE, ROLES, Access


class Role(models.Model):
    role = models.CharField(
        max_length=10,
        choices=[(role, role) for role in ROLES],
        help_text="A viewer reads. An operator also fires, stops, pauses and resets. An admin also configures.",
    )
    namespace = models.CharField(max_length=100, blank=True, help_text="Leave empty for all namespaces.")

    class Meta:
        abstract = True


class Grant(Role):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="grants")

    class Meta:
        verbose_name = "role"
        constraints = [models.UniqueConstraint(fields=["user", "namespace"], name="one_role_per_namespace")]

    def __str__(self) -> str:
        return f"{self.role} in {self.namespace or 'all namespaces'}"


class Identity(models.Model):
    """A user's id at a sign-in provider. Matching by name would let the provider's "admin" log in as ours."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=300)
    subject = models.CharField(max_length=255)

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_identity")]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


def access_of(user: Any) -> Access:
    if not user.is_active:
        return Access("nobody", {})
    roles = {EVERYWHERE: ADMIN} if user.is_superuser else dict(user.grants.values_list("namespace", "role"))
    return Access(user.get_username(), roles)


class Token(Role):
    name = models.CharField(max_length=100, unique=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    # None for a token that was created on the command line.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, editable=False, related_name="tokens"
    )

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def digest_of(token: str) -> str:
        return hashlib.sha256(token.encode(errors="replace")).hexdigest()  # Tokens are random, so no salt is needed.

    def generate(self) -> str:
        """Make a new token and return it. Only its digest is stored."""
        token = f"th_{secrets.token_urlsafe(32)}"
        self.digest = self.digest_of(token)
        return token

    @property
    def access(self) -> Access:
        return Access(f"token {self.name}", {self.namespace: self.role})


class AuditEntry(models.Model):
    at = models.DateTimeField()
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=30)
    kind = models.CharField(max_length=20)
    namespace = models.CharField(max_length=100)
    name = models.CharField(max_length=620)
    details = models.JSONField(default=dict)

    objects = Scoped["AuditEntry"].as_manager()

    class Meta:
        verbose_name_plural = "audit trail"
        # The trail's filters, newest first.
        indexes = [models.Index(fields=[key, "id"], name=f"audit_{key}") for key in ("namespace", "name", "actor")]

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.kind} {self.name}"


class LoginAllowance(models.Model):
    """Limits the guessing of passwords for some users, addresses or browsers."""

    name = models.CharField(max_length=50, primary_key=True)
    forgiven_at = models.BigIntegerField(default=0)  # The Unix time at which the tries so far stop counting.

    def __str__(self) -> str:
        return self.name
