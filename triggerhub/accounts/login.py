"""The one page on which people sign in, for the dashboard, the admin and the API's documentation."""

import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.core import signing
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.urls import reverse

from triggerhub.accounts.throttle import Throttle

BROWSER_COOKIE = "known_browser"
BROWSER_KNOWN_FOR = timedelta(days=365)


class ThrottledForm(AuthenticationForm):
    error_messages = {"invalid_login": "The user name or the password is wrong."}
    wait = 0

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        username = self.cleaned_data["username"]
        throttle = Throttle(username, self.request.META.get("REMOTE_ADDR", ""), self._known_browser(username))
        self.wait = throttle.take()
        if self.wait:
            raise ValidationError(f"Too many wrong passwords. Try again in {self.wait} s.")
        data = super().clean()
        throttle.give_back()
        return data

    def _known_browser(self, username: str) -> str | None:
        assert self.request
        try:
            return _signer(username).unsign(self.request.COOKIES.get(BROWSER_COOKIE, ""), BROWSER_KNOWN_FOR)
        except signing.BadSignature:
            return None


def _signer(username: str) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"triggerhub browser of {username!a}")


class Login(LoginView):
    template_name = "dashboard/login.html"
    form_class = ThrottledForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        query = {"next": target} if (target := self.get_redirect_url()) else None
        return super().get_context_data(oidc_url=settings.HUB_OIDC_ISSUER and reverse("oidc", query=query), **context)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        response.set_cookie(
            BROWSER_COOKIE,
            _signer(form.cleaned_data["username"]).sign(secrets.token_urlsafe(12)),
            max_age=BROWSER_KNOWN_FOR,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Strict",
        )
        return response

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.wait:
            response.status_code, response["Retry-After"] = 429, form.wait
        return response
