from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from triggerhub.config import tokens
from triggerhub.models import Token, access_of
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.roles import Access


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


@prepared
def _tokens() -> QuerySet[Token]:
    """Read for each request, so that a revoked token stops working at once."""
    return Token.objects.filter(digest=Param("digest"))


class Bearer(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Access] | None:
        given = bearer_token(request)
        if given is None:
            return None
        for token in _tokens()(digest=Token.digest_of(given)):
            if not tokens.works(token):
                raise AuthenticationFailed("This token's owner is no longer an admin. Another admin can take it over.")
            return AnonymousUser(), token.access
        raise AuthenticationFailed("This token is not known.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class Login(SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Access] | None:
        found = super().authenticate(request)
        return found and (found[0], access_of(found[0]))

    def enforce_csrf(self, request: Request) -> None:
        super().enforce_csrf(request._request)  # type: ignore[arg-type]  # DRF's own would read the body.


class HasAccount(BasePermission):
    message = "This account has no role."

    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, Access) and bool(request.auth.roles)
