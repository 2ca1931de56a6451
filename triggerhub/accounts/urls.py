from django.conf import settings
from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path

from triggerhub.accounts.login import Login

urlpatterns: list[URLPattern | URLResolver] = [
    path("login/", Login.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
]
if settings.HUB_OIDC_ISSUER:
    urlpatterns.append(path("", include("triggerhub.accounts.oidc")))
