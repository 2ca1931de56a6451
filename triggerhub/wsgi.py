"""For any WSGI server. `triggerhub web` also makes the first user and announces its address."""

import os
from typing import Any

from django.core.exceptions import BadRequest
from django.core.handlers.wsgi import WSGIRequest
from django.core.wsgi import get_wsgi_application


class Request(WSGIRequest):
    def __init__(self, environ: dict[str, Any]) -> None:
        try:
            super().__init__(environ)
        except BadRequest, LookupError, ValueError:  # A malformed Content-Type, met before any middleware runs.
            super().__init__(environ | {"CONTENT_TYPE": "invalid"})


os.environ["DJANGO_SETTINGS_MODULE"] = "triggerhub.settings"
application = get_wsgi_application()
application.request_class = Request

from triggerhub.runtime.home import prepare  # noqa: E402  Needs Django set up.

prepare()
