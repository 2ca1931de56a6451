from django.urls import include, path, re_path

from triggerhub.api.errors import no_such_path

urlpatterns = [
    path("", include("webhooks.urls")),
    path("api/v1/", include("monitoring.api")),
    path("api/v1/", include("triggerhub.api.urls")),
    re_path(r"^api/", no_such_path),
    path("", include("triggerhub.accounts.urls")),
    path("", include("monitoring.admin")),
    path("", include("monitoring.probes")),
    path("", include("monitoring.dashboard.urls")),
]
