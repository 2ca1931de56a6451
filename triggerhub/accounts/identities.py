"""The user behind a provider's ID token."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User

from triggerhub.engine.store import audit
from triggerhub.engine.store.transactions import writing
from triggerhub.models import DefinitionsVersion, Grant, Identity
from triggerhub.values.errors import Forbidden


def user_for(claims: Mapping[str, Any]) -> User:
    """By issuer and subject alone. People can often choose their name or address, and could choose someone else's."""
    key = {"issuer": claims["iss"], "subject": claims["sub"]}
    with writing():
        DefinitionsVersion.lock()  # Two first sign-ins take turns.
        known = Identity.objects.filter(**key).first()
        user = (known or Identity.objects.create(**key, user=_new_user(claims))).user
    if not user.is_active:
        raise Forbidden(f"The user '{user}' is not active.")
    return user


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
