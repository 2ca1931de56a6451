"""For any WSGI server. `triggerhub web` also makes the first user and announces its address."""

import os
from typing import Any

from django.core.handlers.wsgi import WSGIRequest
from django.core.wsgi import get_wsgi_application


class Request(WSGIRequest):
    def __init__(self, environ: dict[str, Any]) -> None:
        try:
            super().__init__(environ)
        except ValueError, LookupError:  # Django raises, before any middleware, on an encoding that is none.
            super().__init__(environ | {"CONTENT_TYPE": "invalid"})


os.environ["DJANGO_SETTINGS_MODULE"] = "triggerhub.settings"
application = get_wsgi_application()
application.request_class = Request

from triggerhub.runtime.home import prepare  # noqa: E402  Needs Django set up.

prepare()
