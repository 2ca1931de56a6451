import io
import logging
from collections.abc import Callable

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from triggerhub.api.answers import answer
from triggerhub.api.bodies import BadBody, read_body
from triggerhub.api.errors import STATUSES
from triggerhub.engine.intake import unavailable
from triggerhub.engine.store.transactions import OUTAGE

logger = logging.getLogger(__name__)
PREFIX = "/api/v1/"
type Handler = Callable[[HttpRequest], HttpResponse]


def optional_final_slash(handle: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith(PREFIX) and request.path_info != PREFIX:
            request.path_info = request.path_info.removesuffix("/")
        return handle(request)

    return middleware


def whole_forms(handle: Handler) -> Handler:
    """Read form bodies in full, because Django treats a cut-off or chunked one as empty. The API reads its own."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method == "POST" and not request.path_info.startswith(PREFIX):
            try:
                body = read_body(request, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
            except BadBody as error:
                return HttpResponse(str(error), "text/plain", STATUSES[error.reason])
            assert isinstance(request, WSGIRequest)
            whole = {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
            # In place, because the handler keeps a reference to this request.
            type(request).__init__(request, request.environ | whole)
        return handle(request)

    return middleware


class Outage(MiddlewareMixin):
    """A database that is down is a 503, not a 500."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OUTAGE):
            return None
        logger.warning("A request is refused: the database cannot be reached (%s)", error)
        connection.close()
        if request.path_info.startswith(PREFIX):
            return answer(unavailable())
        return HttpResponse("The database cannot be reached.", "text/plain", 503, headers={"Retry-After": "5"})
