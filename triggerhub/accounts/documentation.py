"""The API's browsable documentation is a page for people, unlike the rest of the API."""

from collections.abc import Callable
from functools import wraps

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override


def browsable(view: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    @csp_override(settings.SECURE_CSP | {"img-src": [CSP.SELF, "data:"]})  # Swagger UI's style sheet holds its icons.
    @wraps(view)
    def page(request: HttpRequest) -> HttpResponse:
        response = view(request)
        if response.status_code == 401 and "Authorization" not in request.headers:
            return redirect_to_login(request.get_full_path())
        return response

    return page
