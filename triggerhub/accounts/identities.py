"""The user behind a provider's ID token."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User

from triggerhub.engine.store import audit
from triggerhub.engine.store.transactions import changing_definitions
from triggerhub.models import Grant, Identity
from triggerhub.values.errors import Forbidden
from triggerhub.values.group_roles import GroupRole, highest


def user_for(claims: Mapping[str, Any]) -> User:
    """Find or create the user by issuer and subject. Names and addresses are not used: people can choose them."""
    key = {"issuer": claims["iss"], "subject": claims["sub"]}
    with changing_definitions():  # The lock serializes first sign-ins, and tokens pick up their owner's new roles.
        known = Identity.objects.filter(**key).first()
        user = (known or Identity.objects.create(**key, user=_new_user(claims))).user
        if settings.HUB_OIDC_GROUPS:
            _follow_groups(user, groups_in(claims) or [])
    if "groups" in claims.get("_claim_names", {}) and settings.HUB_OIDC_GROUPS and groups_in(claims) is None:
        raise Forbidden("You are in too many groups for the provider to list; it has to send only the hub's.")
    if not user.is_active:
        raise Forbidden(f"The user '{user}' is not active.")
    return user


def groups_in(claims: Mapping[str, Any]) -> list[Any] | None:
    """The claim's name may be a dotted path, such as Keycloak's realm_access.roles."""
    name = settings.HUB_OIDC_GROUPS_CLAIM
    found: Any = claims
    for key in [name] if name in claims else name.split("."):
        found = found.get(key) if isinstance(found, Mapping) else None
    return found if isinstance(found, list | None) else [found]


def _follow_groups(user: User, groups: list[Any]) -> None:
    everyone = [GroupRole("", settings.HUB_OIDC_ROLE, settings.HUB_OIDC_NAMESPACE)] if settings.HUB_OIDC_ROLE else []
    roles = highest([*everyone, *(one for one in settings.HUB_OIDC_GROUPS if one.group in groups)])
    if roles != dict(user.grants.values_list("namespace", "role")):
        old = sorted(map(str, user.grants.all()))
        user.grants.all().delete()
        new = Grant.objects.bulk_create(Grant(user=user, namespace=name, role=role) for name, role in roles.items())
        audit.note_hub(
            "single sign-on", "update", "user", user.username, roles={"old": old, "new": sorted(map(str, new))}
        )


def _new_user(claims: Mapping[str, Any]) -> User:
    given = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    wanted = User.normalize_username(re.sub(r"[^\w.@+-]", "-", str(given)))[:140]
    names = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
    name = next(name for name in names if not User.objects.filter(username__iexact=name).exists())
    user = User.objects.create_user(name, str(claims.get("email") or "")[:254])
    if settings.HUB_OIDC_ROLE:
        Grant.objects.create(user=user, role=settings.HUB_OIDC_ROLE, namespace=settings.HUB_OIDC_NAMESPACE)
    audit.note_hub("single sign-on", "create", "user", name, roles=list(map(str, user.grants.all())))
    return user
