"""Sign-in by OpenID Connect: the authorization code flow with PKCE. It is loaded only when an issuer is set."""

import logging
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.contrib import auth
from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import path, reverse
from requests import RequestException

from triggerhub.accounts.identities import groups_in, user_for
from triggerhub.accounts.login import Login
from triggerhub.models.links import link
from triggerhub.values.errors import Forbidden, HubError

logger = logging.getLogger(__name__)
# A cookie rather than a session, or anyone could fill the database by starting to sign in.
HANDSHAKE = "oidc_handshake"
PATIENCE = timedelta(minutes=10)


@cache
def _provider(issuer: str) -> Any:
    scope = " ".join(["openid profile email", *settings.HUB_OIDC_SCOPES.replace(",", " ").split()])
    return OAuth().register(
        "provider",
        client_id=settings.HUB_OIDC_CLIENT_ID,
        client_secret=settings.HUB_OIDC_CLIENT_SECRET or None,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": scope, "code_challenge_method": "S256", "default_timeout": 10},
    )


class SingleSignOn(Login):
    """When a step fails, the login page says why."""

    def step(self, request: HttpRequest, provider: Any) -> HttpResponse:
        raise NotImplementedError

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return self.step(request, _provider(settings.HUB_OIDC_ISSUER))
        except (AuthlibBaseError, HubError) as error:
            cause, status = str(error), 403
        except RequestException as error:
            logger.warning("The OpenID Connect provider cannot be used: %s", error)
            cause, status = "The provider cannot be reached, or gave no proper answer.", 502
        context = self.get_context_data(messages=[f"Single sign-on failed. {cause}"])
        return self.render_to_response(context, status=status)


class Start(SingleSignOn):
    def step(self, request: HttpRequest, provider: Any) -> HttpResponse:
        handshake = provider.create_authorization_url(_callback_url())
        response = HttpResponseRedirect(handshake.pop("url"))
        response.set_cookie(
            HANDSHAKE,
            signing.dumps(handshake | {"next": self.get_success_url()}, salt=HANDSHAKE),
            max_age=PATIENCE,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
        return response


class Finish(SingleSignOn):
    def step(self, request: HttpRequest, provider: Any) -> HttpResponse:
        handshake = _handshake_of(request)
        if "code" not in request.GET:
            raise Forbidden(f"The provider refused: {request.GET.get('error', 'no reason given')[:100]}.")
        token = provider.fetch_access_token(
            _callback_url(), code=request.GET["code"], code_verifier=handshake["code_verifier"]
        )
        claims = provider.parse_id_token(token, handshake["nonce"])
        if claims is None:
            raise Forbidden("The provider sent no ID token.")
        lacks_name = not claims.keys() & {"preferred_username", "email"}
        lacks_groups = settings.HUB_OIDC_GROUPS and groups_in(claims) is None
        if (lacks_name or lacks_groups) and "userinfo_endpoint" in provider.server_metadata:
            # The standard lets a provider keep the profile out of the ID token. Authlib checks that `sub` is the same.
            claims = provider.userinfo(token=token | {"userinfo": claims}) | claims
        auth.login(request, user_for(claims))
        response = HttpResponseRedirect(handshake["next"])
        response.delete_cookie(HANDSHAKE)
        return response


def _callback_url() -> str:
    return link(reverse("oidc-callback").lstrip("/"))


def _handshake_of(request: HttpRequest) -> dict[str, str]:
    with suppress(signing.BadSignature):
        handshake: dict[str, str] = signing.loads(request.COOKIES.get(HANDSHAKE, ""), salt=HANDSHAKE, max_age=PATIENCE)
        if handshake["state"] == request.GET.get("state"):
            return handshake
    raise Forbidden(f"It took too long, or was not started in this browser at {link('login/')}.")


urlpatterns = [
    path("login/oidc/", Start.as_view(), name="oidc"),
    path("login/oidc/callback/", Finish.as_view(), name="oidc-callback"),
]
