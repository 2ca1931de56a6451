from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from triggerhub.config import tokens
from triggerhub.models import Token, access_of
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.roles import Access

digests_that_worked: set[str] = set()


def bearer_token(request: HttpRequest) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def digest_in(request: HttpRequest) -> str:
    return Token.digest_of(bearer_token(request) or "")


@prepared
def _tokens() -> QuerySet[Token]:
    """Read for each request, so that a revoked token stops working at once."""
    return Token.objects.filter(digest=Param("digest"))


def access_for(digest: str) -> Access | None:
    for token in _tokens()(digest=digest):
        if tokens.works(token):
            digests_that_worked.add(digest)
            return token.access
    digests_that_worked.discard(digest)
    return None


class Bearer(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Access] | None:
        if bearer_token(request) is None:
            return None
        if access := access_for(digest := digest_in(request)):
            return AnonymousUser(), access
        if _tokens()(digest=digest):
            raise AuthenticationFailed("This token's owner is no longer an admin. Another admin can take it over.")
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
