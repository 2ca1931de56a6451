"""The API's browsable documentation is a page for people, unlike the rest of the API."""

from functools import wraps

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse

from triggerhub.accounts.policy import HEADER, STRICT, Handler


def browsable(view: Handler) -> Handler:
    @wraps(view)
    def page(request: HttpRequest) -> HttpResponse:
        response = view(request)
        if response.status_code == 401 and "Authorization" not in request.headers:
            return redirect_to_login(request.get_full_path())
        response[HEADER] = f"{STRICT}; img-src 'self' data:"  # Swagger UI's style sheet holds its icons.
        return response

    return page
