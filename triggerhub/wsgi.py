"""For any WSGI server. `triggerhub web` also makes the first user and announces its address."""

import os

from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "triggerhub.settings"
application = get_wsgi_application()

from triggerhub.runtime.home import prepare  # noqa: E402  Needs Django set up.

prepare()
