"""Django OAuth Toolkit as an OpenID Connect provider. It shares no protocol code with the hub, which uses Authlib.

Run it with a port and a redirect address, in a folder for its database.
"""

import sys

import django
from django.conf import settings
from django.core.management import call_command
from jwcrypto.jwk import JWK

USER, PASSWORD, EMAIL = "person", "the provider's password", "person@example.com"
CLIENT_SECRET = "the-clients-secret"
LOGIN_PAGE = (
    '<form method="post">{{ form }}<input type="hidden" name="next" value="{{ next }}">{% csrf_token %}<button>Go'
)
urlpatterns = []


def configure(port):
    loaders = [
        ("django.template.loaders.locmem.Loader", {"registration/login.html": LOGIN_PAGE}),
        ("django.template.loaders.locmem.Loader", {"oauth2_provider/base.html": "{% block content %}{% endblock %}"}),
        "django.template.loaders.app_directories.Loader",
    ]
    settings.configure(
        SECRET_KEY="only for this provider",
        ALLOWED_HOSTS=["localhost"],
        ROOT_URLCONF=__name__,
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "provider.sqlite3"}},
        INSTALLED_APPS=[*(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")), "oauth2_provider"],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "OPTIONS": {"loaders": loaders}}],
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        OAUTH2_PROVIDER={
            "OIDC_ENABLED": True,
            "OIDC_ISS_ENDPOINT": f"http://localhost:{port}/o",
            "OIDC_RSA_PRIVATE_KEY": JWK.generate(kty="RSA", size=2048).export_to_pem(True, None).decode(),
            "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Validator",
            "SCOPES": {scope: scope for scope in ("openid", "profile", "email")},
        },
    )
    django.setup()


if __name__ == "__main__":
    port, redirect_uri = sys.argv[1:]
    configure(port)

    from django.contrib.auth.models import User
    from django.contrib.auth.views import LoginView
    from django.http import HttpResponse
    from django.urls import include, path
    from oauth2_provider.models import Application
    from oauth2_provider.oauth2_validators import OAuth2Validator

    class Validator(OAuth2Validator):
        """The profile is only at the userinfo endpoint, where the standard puts it for this flow."""

        def get_userinfo_claims(self, request):
            profile = {"preferred_username": request.user.username, "email": request.user.email}
            return super().get_userinfo_claims(request) | profile

    urlpatterns += [
        path("accounts/login/", LoginView.as_view()),
        path("o/", include("oauth2_provider.urls")),
        path("favicon.ico", lambda request: HttpResponse()),
    ]
    call_command("migrate", verbosity=0)
    User.objects.create_user(USER, EMAIL, PASSWORD)
    for client_type in ("confidential", "public"):
        Application.objects.create(
            client_id=client_type,
            client_type=client_type,
            client_secret=CLIENT_SECRET,
            redirect_uris=redirect_uri,
            authorization_grant_type="authorization-code",
            algorithm="RS256",
        )
    call_command("runserver", f"127.0.0.1:{port}", "--noreload", "--skip-checks")
