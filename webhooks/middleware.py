from django.http import HttpRequest, HttpResponse

from triggerhub.accounts.policy import Handler
from triggerhub.api.bodies import discard_rest
from triggerhub.engine.transaction import release_connection
from webhooks.urls import urlpatterns


def webhook_lane(handle: Handler) -> Handler:
    """Webhooks have no use for sessions, cookies or redirects, so they skip the middleware after this one."""

    def middleware(request: HttpRequest) -> HttpResponse:
        for pattern in urlpatterns:
            if match := pattern.resolve(request.path_info[1:]):
                response: HttpResponse = match.func(request, **match.kwargs)
                if response.status_code >= 400:
                    release_connection()
                    discard_rest(request, response)
                return response
        return handle(request)

    return middleware
